//go:build capm3

package interop

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"
)

// Every command under "Switching to Ferrule" and "Switching back" is read from docs/how-to/migrate.md and
// run as written, with two limits. `clusterctl move --to-directory` goes through clusterctl's library,
// not its binary. And no Pod runs: `kubectl scale` stops or starts a process through converge, and
// `kubectl wait` sees a status that converge wrote.
func TestRealCAPM3HandsAFleetOverAndTakesItBack(t *testing.T) {
	c := newCAPM3Cluster(t, "migration")
	installation := c.installation()
	c.addSite(5)
	c.addCluster(3)
	c.awaitMachines(4)
	// This leaves a host that CAPM3 has reserved for reuse.
	byCAPM3 := c.retire(c.holdings(), c.workersOf(c.holdings())[0])
	c.onlyWriters("capm3-manager", 0)

	earlier := len(c.writes())
	c.follow("Switching to Ferrule")
	c.await("Ferrule to take the hosts up", func() error {
		return differ("hosts that block a move", len(byCAPM3), len(c.blockingHosts()))
	})
	c.check()
	c.must(differ("what the Machines hold", byCAPM3, c.holdings()))
	c.must(harmless(c.writes()[earlier:]))

	earlier = len(c.writes())
	mixed := c.grow(byCAPM3, 2)
	// This leaves one that Ferrule has reserved, and the only free one.
	mixed = c.retire(mixed, c.workersOf(byCAPM3)[0])
	// As a template may be that is written for Ferrule.
	c.patch(m3DataTemplates, "nodes", `{"spec":{"clusterName":null}}`)
	c.check()
	c.onlyWriters("ferrule-reconciler", earlier)
	c.nothingDisplaced()

	earlier = len(c.writes())
	c.follow("Switching back")
	c.must(differ("CAPM3's installation", installation, c.installation()))
	c.must(differ("hosts that block a move", nil, c.blockingHosts()))
	c.must(differ("what the Machines hold", mixed, c.holdings()))
	c.must(harmless(c.writes()[earlier:]))

	earlier = len(c.writes())
	byFerrule := slices.DeleteFunc(c.workersOf(mixed), func(name string) bool { return byCAPM3[name] != nil })
	c.retire(c.grow(mixed, 1), byFerrule[0])
	c.check()
	// No finalizer of Ferrule's may be left for CAPM3 to wait on.
	c.must(c.client.Delete(c.Context(), c.named(clusters, c.namespace).Unstructured))
	c.await("the cluster to be gone", func() error {
		var errs []error
		for _, kind := range []kind{clusters, m3Clusters, m3Machines, m3DataClaims, m3Data} {
			errs = append(errs, differ(kind.Kind, 0, len(c.list(kind))))
		}
		for _, host := range c.list(hosts) {
			errs = append(errs, host.expect("status.provisioning.state", "available", "spec.consumerRef", ""))
		}
		return errors.Join(append(errs, differ("leases", []string{"IPAddressClaim own", "IPClaim own"}, slices.Sorted(maps.Keys(c.leases()))))...)
	})
	c.onlyWriters("capm3-manager", earlier)
}

// nothingDisplaced checks that Ferrule keeps none of the dangling references that CAPM3 leaves on a
// host that it releases.
func (c *capm3Cluster) nothingDisplaced() {
	c.Helper()
	for _, host := range c.list(hosts) {
		if displaced, ok := host.GetAnnotations()["ferrule.io/displaced"]; ok {
			c.Errorf("host %s keeps %s", host.GetName(), displaced)
		}
	}
}

// holdings are, by Machine, all that must not change while it runs.
type holdings map[string]map[string]string

func (c *capm3Cluster) holdings() holdings {
	c.Helper()
	all := holdings{}
	for _, machine := range c.list(machines) {
		m3Machine := c.get(m3Machines, machine.text("spec.infrastructureRef.name"))
		host := c.get(hosts, strings.TrimPrefix(m3Machine.GetAnnotations()["metal3.io/BareMetalHost"], c.namespace+"/"))
		data := c.get(m3Data, m3Machine.text("status.renderedData.name"))
		held := map[string]string{}
		// A UID shows an object that was made anew, and a generation a change that was undone.
		note := func(o object, paths ...string) {
			for _, path := range append(paths, "metadata.uid") {
				key := o.GetKind() + " " + o.GetName() + " " + path
				if held[key] = o.text(path); held[key] == "" {
					c.Fatalf("Machine %s: there is no %s", machine.GetName(), key)
				}
			}
		}
		note(machine, "spec.providerID")
		note(m3Machine, "spec.providerID")
		note(c.get(nodes, machine.text("status.nodeRef.name")), "spec.providerID")
		note(host, "spec", "metadata.generation", "status.provisioning.state")
		note(data, "spec.index")
		for _, field := range []string{"userData", "metaData", "networkData"} {
			note(c.get(secrets, host.text("spec."+field+".name")), "data")
		}
		for _, pool := range []string{"nodes", "storage"} {
			note(c.get(ipAddresses, c.get(ipClaims, data.GetName()+"-"+pool).text("status.address.name")), "spec")
		}
		note(c.get(ipAddresses, c.get(ipClaims, "own").text("status.address.name")), "spec")
		note(c.get(capiAddresses, c.get(capiClaims, "own").text("status.addressRef.name")), "spec")
		all[machine.GetName()] = held
	}
	return all
}

func (c *capm3Cluster) workersOf(held holdings) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(held)), func(name string) bool { return !strings.HasPrefix(name, c.workers()) })
}

// grow adds workers, and sees that the other Machines keep what they hold and that no address is held twice.
func (c *capm3Cluster) grow(before holdings, by int) holdings {
	c.Helper()
	c.scale(len(c.workersOf(before)) + by)
	c.awaitMachines(len(before) + by)
	after, leases := c.holdings(), c.leases()
	for name, held := range before {
		c.must(differ("what "+name+" holds", held, after[name]))
	}
	c.must(differ("distinct addresses", len(leases), len(slices.Compact(slices.Sorted(maps.Values(leases))))))
	return after
}

// retire scales one worker away, and sees that the other Machines keep what they hold.
func (c *capm3Cluster) retire(before holdings, worker string) holdings {
	c.Helper()
	rest := maps.Clone(before)
	delete(rest, worker)
	c.patch(machines, worker, fmt.Sprintf(`{"metadata":{"annotations":{%q:"yes"}}}`, clusterv1.DeleteMachineAnnotation))
	c.scale(len(c.workersOf(rest)))
	c.awaitMachines(len(rest))
	c.must(differ("what the Machines hold", rest, c.holdings()))
	return rest
}

func (c *capm3Cluster) blockingHosts() []string {
	var names []string
	for _, host := range c.list(hosts) {
		if _, ok := host.GetAnnotations()[clusterctlv1.BlockMoveAnnotation]; ok {
			names = append(names, host.GetName())
		}
	}
	return names
}

// onlyWriters sees that one provider's service account, and not the other's, wrote to hosts after so many writes.
func (c *capm3Cluster) onlyWriters(account string, earlier int) {
	c.Helper()
	found := map[string]bool{}
	for _, w := range c.writes()[earlier:] {
		if user := strings.Split(w.User.Username, ":"); w.ObjectRef.Resource == "baremetalhosts" && len(user) == 4 {
			found[user[3]] = true
		}
	}
	c.must(differ("who wrote to hosts", map[string]bool{account: true}, found))
}

// installation returns the providers' CRDs, webhook configurations and records.
func (c *capm3Cluster) installation() map[string]any {
	all := map[string]any{}
	for _, o := range c.listAll(crdKind, mutatingKind, validatingKind, clusterctlv1.GroupVersion.WithKind("Provider")) {
		all[o.GetKind()+" "+o.GetName()] = []any{
			o.GetLabels(), o.GetAnnotations()["cert-manager.io/inject-ca-from"], o.field("spec"), o.field("webhooks"), o.field("version"),
		}
	}
	return all
}
