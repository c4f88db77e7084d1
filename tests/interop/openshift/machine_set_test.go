package openshift

import (
	"slices"
	"strings"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/controller/machinehealthcheck"
	"github.com/openshift/machine-api-operator/pkg/controller/machineset"
	"github.com/openshift/machine-api-operator/pkg/controller/nodelink"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestAMachineSetScalesToFiveAndBackThroughRemediationsAndAHeldDrain(t *testing.T) {
	c := start(t)
	c.run(home, machineset.Add, ungated(nodelink.Add), ungated(machinehealthcheck.Add))
	var hosts []*unstructured.Unstructured
	for number := range 5 {
		hosts = append(hosts, c.addHost(number, ""))
	}
	set := c.create(home, `
apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata: {name: workers}
spec:
  replicas: 0
  selector: {matchLabels: {set: workers}}
  template:
    metadata: {labels: {set: workers, machine.openshift.io/cluster-api-cluster: c}}
    spec: {providerSpec: %s}`, providerSpec)
	c.patch(set, `spec: {replicas: 5}`)
	c.eventually(func() error {
		c.refresh(set)
		ready, _, _ := unstructured.NestedInt64(set.Object, "status", "readyReplicas")
		return unless(ready == 5, "the MachineSet has %v", set.Object["status"])
	})
	before := c.fiveRun()

	check := c.create(home, `
apiVersion: machine.openshift.io/v1beta1
kind: MachineHealthCheck
metadata: {name: workers, annotations: {machine.openshift.io/remediation-strategy: external-baremetal}}
spec:
  selector: {matchLabels: {set: workers}}
  unhealthyConditions: [{type: Ready, status: Unknown, timeout: 1s}]`)
	c.isRepaired("n1")
	c.create(home, `
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: Metal3RemediationTemplate
metadata: {name: reboot}
spec: {template: {spec: {strategy: {type: Reboot, retryLimit: 1, timeout: 300s}}}}`)
	c.patch(check, `
metadata: {annotations: null}
spec:
  remediationTemplate: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: Metal3RemediationTemplate, name: reboot, namespace: `+home+`}`)
	c.isRepaired("n2")
	if after := c.fiveRun(); !slices.Equal(before, after) {
		t.Fatalf("a repair has replaced a Machine: %v, and then %v", before, after)
	}

	pod := c.addPod("default", "n3", `{name: db, labels: {app: db}}`)
	budget := c.create("default", `{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: keep-db},
  spec: {minAvailable: 1, selector: {matchLabels: {app: db}}}}`)
	c.patchStatus(budget, `{observedGeneration: 1, disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1, expectedPods: 1}`)
	c.patch(set, `spec: {replicas: 0}`)
	c.eventually(func() error {
		left := c.machines()
		isHeld := func(it machinev1.Condition) bool {
			return it.Type == machinev1.MachineDrained && strings.Contains(it.Message, "default/db (The disruption budget keep-db")
		}
		return unless(len(left) == 1 && slices.ContainsFunc(left[0].Status.Conditions, isHeld), "these are left: %v", left)
	})
	if !c.refresh(pod) || !c.refresh(hosts[3]) || state(hosts[3]) != "provisioned" {
		t.Fatalf("the budget has not held: %v", hosts[3])
	}
	c.patchStatus(budget, `{disruptionsAllowed: 1}`)
	c.eventually(func() error { return unless(len(c.machines()) == 0, "a Machine is left") })

	var nodes corev1.NodeList
	c.must(c.client.List(c.Context(), &nodes))
	c.must(unless(len(nodes.Items) == 0, "these Nodes are left: %v", nodes.Items))
	for _, host := range hosts {
		c.refresh(host)
		_, isClaimed, _ := unstructured.NestedMap(host.Object, "spec", "consumerRef")
		c.must(unless(state(host) == "available" && !isClaimed, "this host is not free: %v", host))
	}
}

func state(host *unstructured.Unstructured) string {
	text, _, _ := unstructured.NestedString(host.Object, "status", "provisioning", "state")
	return text
}

func (c *cluster) machines() []machinev1.Machine {
	var all machinev1.MachineList
	c.must(c.client.List(c.Context(), &all, client.InNamespace(home)))
	return all.Items
}

// fiveRun waits until five Machines run and none is being repaired, and returns their UIDs.
func (c *cluster) fiveRun() (uids []string) {
	c.Helper()
	c.eventually(func() error {
		uids = nil
		for _, it := range c.machines() {
			_, isAsked := it.Annotations["host.metal3.io/external-remediation"]
			if it.Status.Phase != nil && *it.Status.Phase == "Running" && !isAsked {
				uids = append(uids, string(it.UID))
			}
		}
		remediations := &unstructured.UnstructuredList{}
		remediations.SetAPIVersion("infrastructure.cluster.x-k8s.io/v1beta1")
		remediations.SetKind("Metal3RemediationList")
		c.must(c.client.List(c.Context(), remediations))
		return unless(len(uids) == 5 && len(remediations.Items) == 0, "%d run; remediations: %v", len(uids), remediations.Items)
	})
	return uids
}

// isRepaired lets a Node fall silent, and waits for the one that takes its place.
func (c *cluster) isRepaired(name string) {
	c.Helper()
	old := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
	c.patch(old, `metadata: {labels: {example.com/team: db}}`)
	c.patchStatus(old, `{conditions: [{type: Ready, status: Unknown, lastTransitionTime: "2001-01-01T00:00:00Z"}]}`)
	c.eventually(func() error {
		now := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
		isNew := c.refresh(now) && now.UID != old.UID
		return unless(isNew && now.Labels["example.com/team"] == "db" && now.Spec.ProviderID != "", "the Node is %v", now)
	})
	c.fiveRun()
}
