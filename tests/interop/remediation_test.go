package interop

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestAHealthCheckHasAMachineRebootedAndThenReplaced(t *testing.T) {
	f := newFleet(t, "remediation", 3)
	before := f.provision(1, false)
	name := slices.Collect(maps.Keys(before.workers()))[0]
	sick := before[name]
	f.apply("health-check.yaml", nil)

	// The first time, a power cycle helps.
	f.setReady(sick, "False")
	f.awaitPowerCycles(name, sick, 1)
	f.setReady(sick, "True")
	f.await("the health check to end the remediation", func() error {
		return errors.Join(
			f.get(healthChecks, "workers").expect("status.currentHealthy", "1"),
			differ("remediations", 0, len(f.list(remediations))),
		)
	})
	f.must(differ("the Machines", before, f.awaitRunning(1, firstImage)))
	f.must(differ("the host's unhealthy mark", "", f.unhealthyMark(sick)))

	// The second time, none does. A retry limit of one allows two more.
	f.setReady(sick, "False")
	for cycles := 2; cycles <= 3; cycles++ {
		f.awaitPowerCycles(name, sick, cycles)
		f.must(f.get(machines, name).expect("status.phase", "Running"))
		longAgo := time.Now().Add(-time.Hour).UTC().Format(time.RFC3339)
		f.patchStatus(remediations, name, fmt.Sprintf(`{"lastRemediated":%q}`, longAgo))
	}

	f.await("the Machine and its remediation to go", func() error {
		return errors.Join(
			f.get(machines, name).expect("metadata.uid", ""),
			differ("remediations", 0, len(f.list(remediations))),
		)
	})
	if replacement := f.awaitRunning(1, firstImage).workers().hosts()[0]; replacement == sick.Host {
		t.Errorf("the replacement took the unhealthy host %s", replacement)
	}
	f.must(differ("the host's unhealthy mark", "capm3/UnhealthyNode", f.unhealthyMark(sick)))
	f.must(f.get(hosts, sick.Host).expect("spec.consumerRef", ""))
	f.check()
}

func (f *fleet) setReady(s server, status string) {
	f.Helper()
	since := time.Now().Add(-time.Minute).UTC().Format(time.RFC3339)
	patch := fmt.Appendf(nil, `{"status":{"conditions":[{"type":"Ready","status":%q,"lastTransitionTime":%q}]}}`, status, since)
	f.must(f.client.Status().Patch(f.Context(), f.named(nodes, s.Node).Unstructured, client.RawPatch(types.StrategicMergePatchType, patch)))
}

func (f *fleet) unhealthyMark(s server) string {
	return f.get(hosts, s.Host).GetAnnotations()["capm3.metal3.io/unhealthy"]
}

// awaitPowerCycles waits until the audit log shows so many, each fenced only while the power was off.
func (f *fleet) awaitPowerCycles(machine string, s server, count int) {
	f.Helper()
	want := strings.Repeat("hold off fence let-go on unfence ", count)
	f.await(fmt.Sprintf("power cycle %d", count), func() error {
		if err := f.get(remediations, machine).expect("status.phase", "Waiting", "metadata.finalizers", ""); err != nil {
			return err
		}
		got, isFenced := "", false
		for _, w := range f.writes() {
			onHost, onNode := w.on("baremetalhosts", s.Host), w.on("nodes", s.Node)
			switch {
			case onHost && w.byFerrule() && w.has("reboot.metal3.io/metal3-remediation-") && w.has("hard"):
				got += "hold "
			case got == "":
			case onHost && w.byFerrule() && w.has("reboot.metal3.io/metal3-remediation-"):
				got += "let-go "
			case onHost && w.has(`"poweredOn":false`):
				got += "off "
			case onHost && w.has(`"poweredOn":true`):
				got += "on "
			case onNode && w.has(`"taints"`) && w.has("node.kubernetes.io/out-of-service") != isFenced:
				isFenced = !isFenced
				got += map[bool]string{true: "fence ", false: "unfence "}[isFenced]
			}
		}
		return differ("the steps", want, got)
	})
}
