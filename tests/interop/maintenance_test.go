package interop

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestACordonedHostOutlastsAHealthCheckAndIsThenEvacuated(t *testing.T) {
	f := newFleet(t, "maintenance", 3)
	before := f.provision(1, true)
	name := slices.Collect(maps.Keys(before.workers()))[0]
	serviced := before[name]
	// Without a remediation template, a health check has the Machine deleted at once.
	f.apply("health-check.yaml", nil)
	f.patch(healthChecks, "workers", `{"spec":{"remediation":null}}`)
	expecting := func(count string) func() error {
		return func() error { return f.get(healthChecks, "workers").expect("status.expectedMachines", count) }
	}
	f.await("the health check to see the Machine", expecting("1"))

	f.ferrule("hosts", "cordon", serviced.Host, "--reason", "new DIMM")
	f.await("the health check to skip the Machine", expecting("0"))
	f.setReady(serviced, "False")
	f.await("the Machine to show its Node", func() error {
		return differ("a ready Node", false, f.get(machines, name).holds("NodeReady") == nil)
	})
	f.must(differ("the Machines", before, f.awaitRunning(1, firstImage)))

	said := f.ferrule("hosts", "evacuate", serviced.Host)
	f.await("the MachineSet to delete the Machine", func() error { return f.get(machines, name).expect("metadata.uid", "") })
	if next := f.awaitRunning(1, firstImage).workers().hosts()[0]; !strings.Contains(said, "would go to host "+next) {
		t.Errorf("the replacement is on %s, after:\n%s", next, said)
	}
	f.check()
}

func TestAKubernetesUpgradeKeepsTheHostsAndTheirDisks(t *testing.T) {
	f := newFleet(t, "keep-disks", 6)
	before := f.provision(2, false).workers()
	// The commands of docs/how-to/upgrade-keeping-disks.md.
	f.apply("machine-template.yaml", values{"Name": "upgraded", "NodeReuse": false, "Image": secondImage})
	plan := func(wiped string) error {
		said := f.ferrule("plan", "upgraded", "--deployment", f.workers(), "--rollout")
		return differ(said, true, strings.Contains(said, "would delete 2 machines, and wipe "+wiped))
	}
	f.must(plan("2 hosts"))
	f.patch(m3Templates, "upgraded", `{"spec":{"template":{"spec":{"keepDisks":"WithinGroup"}}}}`)
	f.must(plan("0 hosts"))

	f.patch(deployments, f.workers(), `{"spec":{"template":{"spec":{"version":"v1.34.4","infrastructureRef":{"name":"upgraded"}}}}}`)
	after := f.awaitRunning(2, secondImage).workers()
	f.must(differ("the workers' hosts", before.hosts(), after.hosts()))
	for name, server := range after {
		f.must(errors.Join(
			f.get(machines, name).expect("spec.version", "v1.34.4"),
			differ("what was done to "+server.Host, "on provisioned off deprovisioning provisioned on", f.cleaningOf(server.Host)),
		))
	}
	f.check()
}

// cleaningOf lists when a host's cleaning was switched off and on, among the states that matter to it.
func (f *fleet) cleaningOf(host string) string {
	var steps []string
	for _, w := range f.writes() {
		for step, text := range map[string]string{
			"off":            `"automatedCleaningMode":"disabled"`,
			"on":             `"automatedCleaningMode":"metadata"`,
			"deprovisioning": `"state":"deprovisioning"`,
			"provisioned":    `"state":"provisioned"`,
		} {
			if w.on("baremetalhosts", host) && w.has(text) {
				steps = append(steps, step)
			}
		}
	}
	return strings.Join(steps, " ")
}

// ferrule runs a command on the fleet's namespace, and returns what it prints.
func (f *fleet) ferrule(args ...string) string {
	f.Helper()
	args = append(args, "--kubeconfig", f.kubeconfig(), "-n", f.namespace)
	said, err := exec.CommandContext(f.Context(), os.Getenv("FERRULE"), args...).CombinedOutput()
	if err != nil {
		f.must(fmt.Errorf("ferrule %s: %w\n%s", strings.Join(args, " "), err, said))
	}
	return string(said)
}
