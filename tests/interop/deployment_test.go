package interop

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"testing"
)

func TestADeploymentScalesAndRollsOntoTheSameHosts(t *testing.T) {
	f := newFleet(t, "deployment", 7)
	// The machines start on the last hosts, so that no order of choice leads back to them.
	spare := f.list(hosts)[:4]
	for _, host := range spare {
		f.patch(hosts, host.GetName(), `{"metadata":{"annotations":{"capm3.metal3.io/unhealthy":"not yet"}}}`)
	}
	small := f.provision(1, true)

	f.scale(2)
	large := f.awaitRunning(2, firstImage)
	for name, server := range small {
		f.must(differ("a Machine after scaling up", server, large[name]))
	}

	for _, host := range spare {
		f.patch(hosts, host.GetName(), `{"metadata":{"annotations":{"capm3.metal3.io/unhealthy":null}}}`)
	}
	f.apply("machine-template.yaml", values{"Name": "upgraded", "NodeReuse": false, "Image": secondImage})
	f.patch(deployments, f.workers(), `{"spec":{"template":{"spec":{"infrastructureRef":{"name":"upgraded"}}}}}`)
	rolled := f.awaitRunning(2, secondImage)
	f.must(differ("the workers' hosts", large.workers().hosts(), rolled.workers().hosts()))
	for _, w := range f.writes() {
		if w.byFerrule() && slices.ContainsFunc(spare, func(host object) bool { return w.on("baremetalhosts", host.GetName()) }) {
			t.Errorf("a spare host was touched: %s", w)
		}
	}
	f.await("the deployment to count its machines", func() error {
		return f.get(deployments, f.workers()).expect("status.availableReplicas", "2", "status.upToDateReplicas", "2")
	})

	// The new template has no node reuse, so this host is free for anyone.
	f.scale(1)
	left := f.awaitRunning(1, secondImage)
	for name, server := range rolled {
		if kept, ok := left[name]; ok {
			f.must(differ("a Machine after scaling down", server, kept))
			continue
		}
		f.must(f.get(hosts, server.Host).expect("spec.consumerRef", "", "spec.image", "", "spec.online", "false"))
		f.must(f.get(nodes, server.Node).expect("metadata.uid", ""))
	}
	f.await("the addresses to be released", func() error { return differ("addresses", 2*len(left), len(f.list(ipAddresses))) })
	f.check()
}

func TestScalingDownWaitsForAProtectedHost(t *testing.T) {
	f := newFleet(t, "protected", 3)
	before := f.provision(2, false)
	workers := slices.Sorted(maps.Keys(before.workers()))
	kept, other := workers[0], workers[1]
	const first = `{"metadata":{"annotations":{"cluster.x-k8s.io/delete-machine":%s}}}`
	f.patch(hosts, before[kept].Host, protect)
	f.patch(machines, kept, fmt.Sprintf(first, `"yes"`))

	f.scale(1)
	f.await("the MachineSet to be refused", func() error {
		return differ("a refusal", true, slices.ContainsFunc(f.attempts(), func(w write) bool {
			return w.Verb == "delete" && w.on("machines", kept) && w.ResponseStatus.Code == http.StatusForbidden
		}))
	})
	f.must(differ("the Machines", before, f.awaitRunning(2, firstImage)))

	// The manual's way on.
	f.patch(machines, other, fmt.Sprintf(first, `"yes"`))
	f.patch(machines, kept, fmt.Sprintf(first, "null"))
	delete(before, other)
	f.must(differ("the Machines", before, f.awaitRunning(1, firstImage)))
	f.check()
}
