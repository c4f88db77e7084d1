package interop

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clusterctl "sigs.k8s.io/cluster-api/cmd/clusterctl/client"
	"sigs.k8s.io/cluster-api/cmd/clusterctl/client/config"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	hostPaused = "baremetalhost.metal3.io/paused"
	protect    = `{"metadata":{"annotations":{"ferrule.io/protected":""}}}`
)

func TestAMoveKeepsHostsIndexesAddressesAndProviderIDs(t *testing.T) {
	f := newFleet(t, "move", 3)
	// Each machine has an address from this pool, and one from a pool that names no Cluster.
	f.patch(pools, "storage", fmt.Sprintf(`{"spec":{"clusterName":%q}}`, f.namespace))
	f.provisionWithGap()
	before, leases := f.awaitRunning(1, firstImage), f.leases()
	// Nothing owns the templates among these.
	f.apply("health-check.yaml", nil)
	f.apply("machine-template.yaml", values{"Name": "next", "NodeReuse": false})
	f.apply("cluster-template.yaml", nil)
	f.await("the health check to start", func() error {
		return f.get(healthChecks, "workers").expect("status.currentHealthy", "1")
	})
	for _, host := range f.list(hosts) {
		f.patch(hosts, host.GetName(), protect)
	}
	f.refusesToDelete(before)

	target, earlier := f.move()
	target.refusesToDelete(before)
	f.must(differ("the Machines", before, target.awaitRunning(1, firstImage)))
	f.await("the hosts to be unpaused", func() error {
		for _, host := range target.list(hosts) {
			if _, ok := host.GetAnnotations()[hostPaused]; ok {
				return fmt.Errorf("host %s is paused", host.GetName())
			}
		}
		return nil
	})
	for _, writes := range [][]write{f.writes()[earlier:], target.writes()} {
		f.must(harmless(writes))
		if !slices.ContainsFunc(writes, func(w write) bool { return w.byFerrule() && w.has(hostPaused) }) {
			t.Error("an audit log does not show Ferrule pausing or unpausing a host")
		}
	}

	// The new machine's Node registers with the target, not with the workload cluster, so it is
	// followed only as far as its host.
	target.scale(2)
	f.await("a new machine to be provisioned", func() error {
		provisioned := slices.DeleteFunc(target.list(hosts), func(host object) bool {
			return host.text("status.provisioning.state") != "provisioned"
		})
		return differ("provisioned hosts", len(before)+1, len(provisioned))
	})
	grown := target.leases()
	f.must(differ("distinct addresses", len(leases)+2, len(slices.Compact(slices.Sorted(maps.Values(grown))))))
	for claim, address := range leases {
		f.must(differ("the address of "+claim, address, grown[claim]))
	}
	f.check()
	target.check()
}

func TestAMoveKeepsTheAddressesOfAUsersOwnClaims(t *testing.T) {
	f := newFleet(t, "claims", 0)
	f.must(f.client.Delete(f.Context(), f.named(secrets, f.namespace+"-kubeconfig").Unstructured))
	for _, name := range []string{"gap", "kept"} {
		f.apply("own-claims.yaml", values{"Name": name})
		f.await("the claims to be bound", func() error {
			return errors.Join(f.get(ipClaims, name).holds("Ready"), f.get(capiClaims, name).holds("Ready"))
		})
	}
	for _, kind := range []kind{ipClaims, capiClaims} {
		f.must(f.client.Delete(f.Context(), f.named(kind, "gap").Unstructured))
	}
	f.await("the lowest addresses to be free", func() error { return differ("leases", 2, len(f.leases())) })

	target, earlier := f.move()
	f.must(harmless(f.writes()[earlier:]))
	f.must(harmless(target.writes()))
	f.check()
	target.check()
}

// refusesToDelete tries to delete each Machine and its host.
func (f *fleet) refusesToDelete(protected servers) {
	f.Helper()
	for name, server := range protected {
		for _, o := range []object{f.named(machines, name), f.named(hosts, server.Host)} {
			if err := f.client.Delete(f.Context(), o.Unstructured, client.DryRunAll); !apierrors.IsForbidden(err) {
				f.Errorf("deleting %s %s: %v", o.GetKind(), o.GetName(), err)
			}
		}
	}
}

// provisionWithGap frees an index and an address below ones in use, so that a target that assigned
// them afresh could not come to the same result. It also leaves a released host.
func (f *fleet) provisionWithGap() {
	f.Helper()
	first := f.provision(1, false).workers()
	f.scale(2)
	f.awaitRunning(2, firstImage)
	for name := range first {
		f.patch(machines, name, `{"metadata":{"annotations":{"cluster.x-k8s.io/delete-machine":"yes"}}}`)
	}
	f.scale(1)
	f.awaitRunning(1, firstImage)
	f.await("the addresses to be released", func() error { return differ("addresses", 4, len(f.list(ipAddresses))) })
}

// move runs clusterctl, and sees that everything arrives and nothing stays. It also returns how many
// writes the source had before.
func (f *fleet) move() (*fleet, int) {
	f.Helper()
	target := &fleet{f.T, away, f.namespace}
	f.check()
	objects, leases, contents, earlier := f.inventory(), f.leases(), f.contents(), len(f.writes())

	// With its configuration in memory, clusterctl reads no file and knows of nothing to fetch.
	settings, err := config.New(f.Context(), "", config.InjectReader(config.NewMemoryReader()))
	f.must(err)
	mover, err := clusterctl.New(f.Context(), "", clusterctl.InjectConfig(settings))
	f.must(err)
	f.must(mover.Move(f.Context(), clusterctl.MoveOptions{
		FromKubeconfig: clusterctl.Kubeconfig{Path: f.kubeconfig()},
		ToKubeconfig:   clusterctl.Kubeconfig{Path: target.kubeconfig()},
		Namespace:      f.namespace,
	}))

	f.must(differ("the target's objects", objects, target.inventory()))
	f.await("the claims to have their addresses", func() error { return differ("leases", leases, target.leases()) })
	f.must(differ("the hosts' specs and the Secrets", contents, target.contents()))
	f.await("the source to be empty", func() error { return differ("the source's objects", nil, f.inventory()) })
	return target, earlier
}

// leases returns the address of each claim.
func (f *fleet) leases() map[string]string {
	leases := map[string]string{}
	for _, claim := range f.list(ipClaims) {
		leases["IPClaim "+claim.GetName()] = f.get(ipAddresses, claim.text("status.address.name")).text("spec.address")
	}
	for _, claim := range f.list(capiClaims) {
		leases["IPAddressClaim "+claim.GetName()] = f.get(capiAddresses, claim.text("status.addressRef.name")).text("spec.address")
	}
	return leases
}

// contents returns what the hosts boot from.
func (f *fleet) contents() map[string]string {
	contents := map[string]string{}
	for _, host := range f.list(hosts) {
		contents[host.GetName()] = host.text("spec")
		for _, field := range []string{"userData", "metaData", "networkData"} {
			contents[host.GetName()+" "+field] = f.get(secrets, host.text("spec."+field+".name")).text("data")
		}
	}
	return contents
}

// harmless reports the writes that deprovision, provision or release something.
func harmless(writes []write) error {
	var errs []error
	for _, w := range writes {
		onHost := w.ObjectRef.Resource == "baremetalhosts"
		var body struct{ Spec json.RawMessage }
		if onHost && w.byFerrule() {
			errs = append(errs, json.Unmarshal(w.RequestObject, &body))
		}
		switch {
		case w.byFerrule() && w.Verb == "delete",
			body.Spec != nil,
			onHost && (w.has(`"state":"deprovisioning"`) || w.has(`"state":"provisioning"`)),
			w.ObjectRef.Resource == "nodes" && w.Verb == "delete":
			errs = append(errs, fmt.Errorf("a harmful write by %s", w))
		}
	}
	return errors.Join(errs...)
}
