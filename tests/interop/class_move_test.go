package interop

import (
	"errors"
	"testing"

	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

func TestAMoveOfAClusterClassClusterChangesNoHost(t *testing.T) {
	f := newFleet(t, "class-move", 2)
	generateCluster(f, "topology")
	specs, objects, contents := f.awaitSettledTopology(), f.inventory(), f.contents()

	target, earlier := f.move()
	// The target's topology controller would roll the machines if a template had changed on the way.
	f.must(differ("Cluster API's specs", specs, target.awaitSettledTopology()))
	f.must(differ("the objects", objects, target.inventory()))
	f.must(differ("the hosts' specs and the Secrets", contents, target.contents()))
	f.must(harmless(f.writes()[earlier:]))
	f.must(harmless(target.writes()))
	f.check()
	target.check()
}

// awaitSettledTopology waits until the topology is applied, its Machines run and no host is paused. It
// returns the specs of the Machines, with their providerIDs, and of what would roll them.
func (f *fleet) awaitSettledTopology() map[string]string {
	f.Helper()
	var specs map[string]string
	f.await("the topology to settle", func() error {
		errs := []error{f.get(clusters, f.namespace).holds(clusterv1.ClusterTopologyReconciledCondition)}
		// Not UpToDate: with kubeadm simulated, the first Machine may be told to join, and then never is.
		for _, machine := range f.list(machines) {
			errs = append(errs, machine.expect("status.phase", "Running"), machine.holds(clusterv1.MachineInfrastructureReadyCondition))
		}
		specs = map[string]string{}
		for _, kind := range []kind{machines, deployments, controlplanev1.GroupVersion.WithKind("KubeadmControlPlane")} {
			for _, o := range f.list(kind) {
				specs[kind.Kind+" "+o.GetName()] = o.text("spec")
			}
		}
		for _, host := range f.list(hosts) {
			_, paused := host.GetAnnotations()[hostPaused]
			errs = append(errs, differ("whether "+host.GetName()+" is paused", false, paused))
		}
		return errors.Join(errs...)
	})
	return specs
}
