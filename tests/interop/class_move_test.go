package interop

import (
	"errors"
	"testing"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

func TestAMoveOfAClusterClassClusterChangesNoHost(t *testing.T) {
	f := newFleet(t, "class-move", 2)
	generateCluster(f, "topology")
	providerIDs, objects, contents := f.awaitSettledTopology(), f.inventory(), f.contents()

	target, earlier := f.move()
	// The target's topology controller would roll the machines if a template had changed on the way.
	f.must(differ("the Machines' providerIDs", providerIDs, target.awaitSettledTopology()))
	f.must(differ("the objects", objects, target.inventory()))
	f.must(differ("the hosts' specs and the Secrets", contents, target.contents()))
	f.must(harmless(f.writes()[earlier:]))
	f.must(harmless(target.writes()))
	f.check()
	target.check()
}

// awaitSettledTopology waits until Cluster API finds nothing to roll and no host is paused. It returns
// each Machine's providerID.
func (f *fleet) awaitSettledTopology() map[string]string {
	f.Helper()
	var providerIDs map[string]string
	f.await("the topology to settle", func() error {
		providerIDs = map[string]string{}
		errs := []error{f.get(clusters, f.namespace).holds(clusterv1.ClusterTopologyReconciledCondition)}
		for _, machine := range f.list(machines) {
			providerIDs[machine.GetName()] = machine.text("spec.providerID")
			errs = append(errs, machine.expect("status.phase", "Running"),
				machine.holds(clusterv1.MachineUpToDateCondition), machine.holds(clusterv1.MachineInfrastructureReadyCondition))
		}
		for _, host := range f.list(hosts) {
			_, paused := host.GetAnnotations()[hostPaused]
			errs = append(errs, differ("whether "+host.GetName()+" is paused", false, paused))
		}
		return errors.Join(errs...)
	})
	return providerIDs
}
