package openshift

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/controller/machine"
	"github.com/openshift/machine-api-operator/pkg/controller/nodelink"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-base/featuregate"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// oracle is the namespace of OpenShift's generic Machine controller.
const oracle = "oracle"

// stub is an actuator whose instances exist when the test says so.
type stub struct {
	client    client.Client
	instances sync.Map
}

func (*stub) Create(context.Context, *machinev1.Machine) error { return nil }

func (s *stub) Delete(_ context.Context, m *machinev1.Machine) error {
	s.instances.Delete(m.Name)
	return nil
}

func (s *stub) Exists(_ context.Context, m *machinev1.Machine) (bool, error) {
	_, exists := s.instances.Load(m.Name)
	return exists, nil
}

func (s *stub) Update(ctx context.Context, m *machinev1.Machine) error {
	before, id := client.MergeFrom(m.DeepCopy()), "stub:///"+m.Name
	m.Spec.ProviderID = &id
	return s.client.Patch(ctx, m, before)
}

// twins is a Machine of Ferrule's and one of the oracle's, to which the same things happen.
type twins struct {
	*cluster
	name  string
	nodes map[string]string
}

func (w twins) machine(namespace string) *machinev1.Machine {
	return &machinev1.Machine{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: w.name}}
}

func (w twins) both(do func(namespace string, m *machinev1.Machine)) {
	for namespace := range w.nodes {
		do(namespace, w.machine(namespace))
	}
}

// describe leaves out Ferrule's two additions: Ready, and Drained while it is false.
func (w twins) describe(namespace string) string {
	var facts []string
	if m := w.machine(namespace); !w.refresh(m) {
		facts = append(facts, "gone")
	} else if m.Status.Phase != nil {
		facts = append(facts, fmt.Sprintf("%s finalizers=%v errorReason=%t errorMessage=%t",
			*m.Status.Phase, m.Finalizers, m.Status.ErrorReason != nil, m.Status.ErrorMessage != nil))
		for _, it := range m.Status.Conditions {
			if it.Type != "Ready" && (it.Type != machinev1.MachineDrained || it.Status == corev1.ConditionTrue) {
				facts = append(facts, fmt.Sprintf("%s=%s/%s/%s", it.Type, it.Status, it.Reason, it.Severity))
			}
		}
	}
	if node := (&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: w.nodes[namespace]}}); w.refresh(node) {
		facts = append(facts, fmt.Sprintf("cordoned=%t", node.Spec.Unschedulable))
	}
	var pods corev1.PodList
	w.must(w.client.List(w.Context(), &pods, client.InNamespace(namespace)))
	for _, pod := range pods.Items {
		facts = append(facts, "pod="+pod.Name)
	}
	slices.Sort(facts)
	return strings.Join(facts, " ")
}

// agree waits until the oracle has got as far as `sign`, and Ferrule says the same as it does.
func (w twins) agree(sign string) {
	w.Helper()
	w.eventually(func() error {
		theirs, ours := w.describe(oracle), w.describe(home)
		return unless(strings.Contains(theirs, sign) && ours == theirs, "at %s:\noracle:  %s\nFerrule: %s", sign, theirs, ours)
	})
	w.Log(w.describe(home))
}

func TestPhasesConditionsAndTheDrainAreThoseOfOpenShiftsOwnController(t *testing.T) {
	c := start(t)
	c.create("", `{apiVersion: v1, kind: Namespace, metadata: {name: %s}}`, oracle)
	actuator := &stub{client: c.client}
	c.run(home, ungated(nodelink.Add))
	c.run(oracle, func(m manager.Manager, _ manager.Options, gate featuregate.MutableFeatureGate) error {
		return machine.AddWithActuator(m, actuator, gate)
	})
	// The oracle watches no instance, so it has to be told to look.
	pokes := 0
	poke := func(w twins) {
		pokes++
		c.patch(w.machine(oracle), fmt.Sprintf(`metadata: {labels: {poke: "%d"}}`, pokes))
	}
	provision := func(number int, hooks string) (twins, client.Object) {
		w := twins{c, fmt.Sprint("m", number), map[string]string{home: fmt.Sprint("n", number), oracle: fmt.Sprint("o", number)}}
		host := c.addHost(number, `ferrule.io/sim-hold: provisioning, ferrule.io/sim-kubelet: "off"`)
		c.eventually(func() error { return unless(c.refresh(host) && state(host) == "available", "%v", host) })
		w.both(func(namespace string, _ *machinev1.Machine) {
			c.create(namespace, `{apiVersion: machine.openshift.io/v1beta1, kind: Machine,
  metadata: {name: %s, labels: {machine.openshift.io/cluster-api-cluster: c}},
  spec: {lifecycleHooks: %s, providerSpec: %s}}`, w.name, hooks, providerSpec)
		})
		w.agree("InstanceNotCreated")
		c.patch(host, `metadata: {annotations: {ferrule.io/sim-hold: null}}`)
		actuator.instances.Store(w.name, true)
		poke(w)
		w.agree("Provisioned")
		return w, host
	}

	w, host := provision(0, `{preDrain: [{name: one, owner: backup}], preTerminate: [{name: two, owner: backup}]}`)
	c.patch(host, `metadata: {annotations: {ferrule.io/sim-kubelet: null}}`)
	c.create("", `{apiVersion: v1, kind: Node, metadata: {name: o0}}`)
	c.patchStatus(w.machine(oracle), `{nodeRef: {kind: Node, name: o0}}`)
	w.agree("Running")
	w.both(func(namespace string, m *machinev1.Machine) {
		set := c.create(namespace, `{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: d}, spec: {selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: example}]}}}}`)
		c.addPod(namespace, w.nodes[namespace], `{name: plain}`)
		c.addPod(namespace, w.nodes[namespace], `{name: mirror, annotations: {kubernetes.io/config.mirror: x}}`)
		c.addPod(namespace, w.nodes[namespace], fmt.Sprintf(
			`{name: daemon, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: d, uid: "%s", controller: true}]}`, set.GetUID()))
		c.must(c.client.Delete(c.Context(), m))
	})
	w.agree("Deleting")
	w.both(func(_ string, m *machinev1.Machine) { c.patch(m, `spec: {lifecycleHooks: {preDrain: null}}`) })
	w.agree("Drained=True")
	w.both(func(_ string, m *machinev1.Machine) { c.patch(m, `spec: {lifecycleHooks: {preTerminate: null}}`) })
	w.agree("gone")
	c.must(c.client.Delete(c.Context(), host))

	w, host = provision(1, `{}`)
	c.must(c.client.Delete(c.Context(), host))
	actuator.instances.Delete(w.name)
	poke(w)
	w.agree("Failed")
	w.both(func(_ string, m *machinev1.Machine) { c.must(c.client.Delete(c.Context(), m)) })
	w.agree("gone")
}
