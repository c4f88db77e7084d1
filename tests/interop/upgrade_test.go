//go:build upgrade

package interop

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestRealUpgradeTakesUpTheLastReleasesFleet(t *testing.T) {
	i := installReleased(t)
	f, older := i.newFleet(t, "v1beta2", 7), i.newFleet(t, "v1beta1", 2)
	both := []*fleet{f, older}
	older.patch(hosts, "host-0", `{"metadata":{"labels":{"example.com/rack":"first"}}}`)
	empty := map[*fleet]vacancy{f: f.vacancy(), older: older.vacancy()}

	// The last release makes running machines in both versions, one that waits, claims of both kinds,
	// a reserved host and a protected one.
	older.apply("upgrade-v1beta1.yaml", values{"Racks": values{"running": "first", "waiting": "second"}})
	// The machines start on the last hosts, so that no order of choice leads to the reserved one.
	const unhealthy = `{"metadata":{"annotations":{"capm3.metal3.io/unhealthy":%s}}}`
	spare := f.list(hosts)[:3]
	for _, host := range spare {
		f.patch(hosts, host.GetName(), fmt.Sprintf(unhealthy, `"not yet"`))
	}
	built := f.provision(3, true)
	workers := slices.Sorted(maps.Keys(built.workers()))
	reserved, protected := built[workers[0]].Host, built[workers[1]].Host
	built = f.scaleAway(built, workers[0])
	f.await("a reserved host", func() error { return f.get(hosts, reserved).expect("spec.consumerRef.kind", clusters.Kind) })
	f.patch(hosts, protected, protect)
	for _, host := range spare {
		f.patch(hosts, host.GetName(), fmt.Sprintf(unhealthy, "null"))
	}
	f.apply("own-claims.yaml", values{"Name": "own"})
	f.awaitLeases(2*len(built) + 2)
	older.awaitMachine("running")
	older.await("a machine to wait for a host", func() error {
		conditions := older.get(m3Machines, "waiting").text("status.conditions")
		return differ("whether "+conditions+" says so", true, strings.Contains(conditions, "AssociateBareMetalHostFailed"))
	})
	for _, o := range []object{f.named(hosts, protected), f.named(machines, workers[1])} {
		// The last release has neither guard, so this also shows that it is the one that runs.
		f.must(f.client.Delete(f.Context(), o.Unstructured, client.DryRunAll))
	}

	before, earlier := map[*fleet]lasting{}, map[*fleet]int{}
	for _, each := range both {
		each.awaitQuiet()
		// The changelog's first step.
		each.check()
		before[each], earlier[each] = each.lasting(), len(each.writes())
	}
	// The one mark that is new: by it, a reservation is told from a restored one.
	marked := before[f]["BareMetalHost.metal3.io "+reserved]
	f.must(differ("the reserved host's annotations", "", marked["metadata.annotations"]))
	marked["metadata.annotations"] = fmt.Sprint(map[string]string{"ferrule.io/reserved-as": marked["metadata.uid"]})
	i.upgrade()
	for _, each := range both {
		each.await("the new reconciler to list the pool's addresses", func() error {
			return differ("ferrule.io/held", true, each.get(pools, "nodes").GetAnnotations()["ferrule.io/held"] != "")
		})
		each.awaitQuiet()
		each.must(differ("what must last", before[each], each.lasting()))
		each.must(harmless(each.writes()[earlier[each]:]))
		each.check()
	}
	f.must(differ("the Machines", built, f.awaitRunning(2, firstImage)))
	f.refusesToDelete(servers{workers[1]: built[workers[1]]})

	// The reservation holds although other hosts are free, and no address is given out again.
	f.scale(3)
	f.must(differ("the hosts", slices.Sorted(slices.Values(append(built.hosts(), reserved))), f.awaitRunning(3, firstImage).hosts()))
	f.scale(4)
	grown := f.awaitRunning(4, firstImage)
	f.apply("own-claims.yaml", values{"Name": "later"})
	f.awaitLeases(2*len(grown) + 4)
	older.patch(hosts, "host-1", `{"metadata":{"labels":{"example.com/rack":"second"}}}`)
	older.awaitMachine("waiting")
	older.awaitLeases(4)
	older.patch(hosts, "host-1", `{"metadata":{"labels":{"example.com/rack":null}}}`)
	for _, each := range both {
		each.must(each.stillRuns(before[each]))
		each.check()
	}

	// A machine of the last release's goes.
	f.awaitLeases(2*len(f.scaleAway(grown, workers[2])) + 4)
	f.check()

	f.patch(hosts, protected, `{"metadata":{"annotations":{"ferrule.io/protected":null}}}`)
	for _, claim := range []object{f.named(ipClaims, "own"), f.named(capiClaims, "own"), f.named(ipClaims, "later"), f.named(capiClaims, "later")} {
		f.must(f.client.Delete(f.Context(), claim.Unstructured))
	}
	for _, each := range both {
		each.must(each.client.Delete(each.Context(), each.named(clusters, each.namespace).Unstructured))
	}
	// These are the user's, and belong to no Cluster.
	for _, o := range []object{older.named(secrets, "bootstrap"), older.named(infra.WithKind("Metal3DataTemplate"), "older")} {
		older.must(older.client.Delete(older.Context(), o.Unstructured))
	}
	for _, each := range both {
		each.await("everything to be as before the cluster", func() error {
			return differ("the namespace", empty[each], vacancy{each.inventory(), each.traces()})
		})
		each.check()
	}
}

// vacancy is a namespace before it has a cluster.
type vacancy struct {
	Objects map[string][]string
	Traces  map[string]string
}

func (f *fleet) vacancy() vacancy {
	f.Helper()
	f.await("the hosts to be inspected", func() error {
		return differ("HardwareData", len(f.list(hosts)), len(f.list(bmo.WithKind("HardwareData"))))
	})
	return vacancy{f.inventory(), f.traces()}
}

// lasting is all that an upgrade must leave alone, by kind and name.
type lasting map[string]map[string]string

func (f *fleet) lasting() lasting {
	f.Helper()
	all := lasting{}
	for kind, paths := range map[kind][]string{
		hosts:         {"metadata.labels", "metadata.annotations", "status.provisioning.state", "status.poweredOn"},
		secrets:       {"data"},
		ipClaims:      {"status.address"},
		capiClaims:    {"status.addressRef"},
		ipAddresses:   nil,
		capiAddresses: nil,
		m3Data:        nil,
		m3Machines:    nil,
		m3Clusters:    nil,
		machines:      {"status.nodeRef"},
		nodes:         nil,
	} {
		var options []client.ListOption
		if kind == nodes {
			options = append(options, client.MatchingLabels{"ferrule.io/sim-namespace": f.namespace})
		}
		for _, o := range f.list(kind, options...) {
			fields := map[string]string{}
			// A UID shows an object that was made anew, and a generation a change that was undone.
			for _, path := range append(paths, "spec", "metadata.uid", "metadata.generation", "metadata.deletionTimestamp") {
				fields[path] = o.text(path)
			}
			all[kind.GroupKind().String()+" "+o.GetName()] = fields
		}
	}
	return all
}

// stillRuns says what has changed since before, but for the hosts that were idle and the machine that waited.
func (f *fleet) stillRuns(before lasting) error {
	f.Helper()
	var errs []error
	now := f.lasting()
	for name, fields := range before {
		if fields["status.provisioning.state"] != "available" && !strings.HasSuffix(name, " waiting") {
			errs = append(errs, differ(name, fields, now[name]))
		}
	}
	return errors.Join(errs...)
}

// scaleAway scales down by one chosen worker, and sees that the other Machines keep what they have.
func (f *fleet) scaleAway(before servers, worker string) servers {
	f.Helper()
	rest := maps.Clone(before)
	delete(rest, worker)
	f.patch(machines, worker, fmt.Sprintf(`{"metadata":{"annotations":{%q:"yes"}}}`, clusterv1.DeleteMachineAnnotation))
	f.scale(len(rest.workers()))
	f.must(differ("the Machines", rest, f.awaitRunning(len(rest.workers()), firstImage)))
	return rest
}

func (f *fleet) awaitMachine(name string) {
	f.Helper()
	f.await("Machine "+name, func() error {
		_, err := f.running(f.get(machines, name))
		return err
	})
}

// awaitLeases waits until there are so many claims, each with an address of its own.
func (f *fleet) awaitLeases(count int) {
	f.Helper()
	f.await(fmt.Sprintf("%d leases", count), func() error {
		leases := f.leases()
		distinct := slices.DeleteFunc(slices.Compact(slices.Sorted(maps.Values(leases))), func(address string) bool { return address == "" })
		return differ("claims, distinct addresses and address objects",
			[]int{count, count, count},
			[]int{len(leases), len(distinct), len(f.list(ipAddresses)) + len(f.list(capiAddresses))})
	})
}

// awaitQuiet waits for five seconds in which Ferrule writes nothing.
func (f *fleet) awaitQuiet() {
	f.Helper()
	count := func() int { return len(slices.DeleteFunc(f.attempts(), func(w write) bool { return !w.byFerrule() })) }
	f.await("Ferrule to settle", func() error {
		before := count()
		time.Sleep(5 * time.Second)
		return differ("its writes", before, count())
	})
}
