//go:build kubeadm

package interop

import (
	"slices"
	"strings"
	"testing"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

func TestRealKubeadmClusterComesUpAndUpgradesOnItsOwnHosts(t *testing.T) {
	c := newKubeadmCluster(t, "rollout", 9, 2)
	// The machines start on the last hosts, so that no order of choice leads back to them.
	spare := c.hostsWith("spec.consumerRef", "")[:4]
	c.annotateHosts(spare, "capm3.metal3.io/unhealthy", `"not yet"`)
	before := c.bringUp()
	c.must(differ("what kubeadm ran", map[string]int{"init": 1, "join-control-plane": 2, "join": 2}, c.kubeadmRuns(before)))
	c.must(differ("the kubeconfig's type", string(clusterv1.ClusterSecretType), c.get(secrets, c.namespace+"-kubeconfig").text("type")))
	c.check()

	c.annotateHosts(spare, "capm3.metal3.io/unhealthy", "null")
	earlier := len(c.writes())
	c.upgradeControlPlane()
	c.awaitUpToDate(kubeadmControlPlanes, c.namespace, 3)
	c.upgradeWorkers()
	c.awaitUpToDate(deployments, c.workers(), 2)
	after := c.awaitAvailable(secondImage, secondVersion)

	c.must(differ("the hosts", before.hosts(), after.hosts()))
	c.must(differ("the workers' hosts", before.workers().hosts(), after.workers().hosts()))
	c.must(differ("what kubeadm ran", map[string]int{"join-control-plane": 3, "join": 2}, c.kubeadmRuns(after)))
	var wiped []string
	for _, w := range c.writes()[earlier:] {
		if w.ObjectRef.Resource != "baremetalhosts" {
			continue
		}
		if w.byFerrule() && slices.Contains(spare, w.ObjectRef.Name) {
			t.Errorf("a spare host was touched: %s", w)
		}
		if w.byFerrule() && w.has(`"image":null`) {
			wiped = append(wiped, w.ObjectRef.Name)
		}
	}
	slices.Sort(wiped)
	c.must(differ("the hosts that lost their image, once each", before.hosts(), wiped))
	config := c.get(kind{Version: "v1", Kind: "ConfigMap"}, "kubeadm-config").text("data.ClusterConfiguration")
	c.must(differ("whether kubeadm-config has the new version", true, strings.Contains(config, "kubernetesVersion: "+secondVersion)))
	c.check()
}
