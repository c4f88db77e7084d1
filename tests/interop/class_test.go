package interop

import (
	"errors"
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestAClusterClassMakesAClusterAndRollsIt(t *testing.T) {
	f := newFleet(t, "class", 3)
	f.apply("machine-template.yaml", values{"Name": "metal", "NodeReuse": false})
	f.apply("cluster-class.yaml", nil)
	before := f.awaitRunning(1, firstImage)

	cluster := f.get(clusters, f.namespace)
	m3Cluster := f.get(m3Clusters, cluster.text("spec.infrastructureRef.name"))
	f.must(m3Cluster.holds("Ready"))
	f.must(cluster.holds(clusterv1.ClusterInfrastructureReadyCondition))
	f.must(differ("the endpoint", home.config.Host,
		"https://"+cluster.text("spec.controlPlaneEndpoint.host")+":"+cluster.text("spec.controlPlaneEndpoint.port")))

	// The topology controller tries this on the template in a dry run, which Ferrule must admit.
	change := fmt.Sprintf(`[
		{"op": "test", "path": "/spec/topology/variables/0/name", "value": "workerImage"},
		{"op": "replace", "path": "/spec/topology/variables/0/value", "value": %q}
	]`, secondImage)
	f.must(f.client.Patch(f.Context(), cluster.Unstructured, client.RawPatch(types.JSONPatchType, []byte(change))))
	after := f.awaitRunning(1, secondImage)
	for name, server := range before {
		if !server.IsWorker {
			f.must(differ("the control plane", server, after[name]))
		}
	}
	f.await("the topology to settle", func() error {
		return errors.Join(
			f.get(clusters, f.namespace).holds(clusterv1.ClusterTopologyReconciledCondition),
			// The class's, the control plane's and the workers'.
			differ("machine templates", 3, len(f.list(m3Templates))),
		)
	})
	f.check()
}
