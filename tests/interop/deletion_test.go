package interop

import (
	"errors"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestDeletingAClusterLeavesNothing(t *testing.T) {
	f := newFleet(t, "delete", 2)
	f.await("the hosts to be inspected", func() error {
		return differ("HardwareData", 2, len(f.list(bmo.WithKind("HardwareData"))))
	})
	objects, traces := f.inventory(), f.traces()
	// With node reuse, which must reserve no host for a cluster that is going.
	f.provision(1, true)
	f.apply("health-check.yaml", nil)
	f.await("the health check to start", func() error {
		return f.get(healthChecks, "workers").expect("status.currentHealthy", "1")
	})

	f.must(f.client.Delete(f.Context(), f.named(clusters, f.namespace).Unstructured))
	// Cluster API takes no ownership of this one.
	objects["Metal3RemediationTemplate"] = []string{"reboot"}
	f.await("everything to be as before the cluster", func() error {
		if err := f.get(clusters, f.namespace).expect("metadata.uid", ""); err != nil {
			return err
		}
		return errors.Join(
			differ("objects", objects, f.inventory()),
			differ("hosts and their credentials", traces, f.traces()),
			differ("Nodes", 0, len(f.list(nodes, client.MatchingLabels{"ferrule.io/sim-namespace": f.namespace}))),
			differ("the pool's indexes", "", strings.TrimPrefix(f.get(pools, "nodes").text("status.indexes"), "map[]")),
		)
	})
	for _, host := range f.list(hosts) {
		f.must(host.expect("status.provisioning.state", "available", "status.poweredOn", "false"))
	}
	f.check()
}

// traces returns all that a cluster could leave on the hosts and their credentials.
func (f *fleet) traces() map[string]string {
	traces := map[string]string{}
	for _, host := range f.list(hosts) {
		for _, o := range []object{host, f.get(secrets, host.text("spec.bmc.credentialsName"))} {
			for _, path := range []string{"spec", "metadata.labels", "metadata.annotations", "metadata.finalizers", "metadata.ownerReferences"} {
				traces[o.GetName()+" "+path] = o.text(path)
			}
		}
	}
	return traces
}
