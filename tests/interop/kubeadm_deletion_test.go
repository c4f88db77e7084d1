//go:build kubeadm

package interop

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	holdHost    = "ferrule.io/sim-hold"
	kubeletMode = "ferrule.io/sim-kubelet"
	hostState   = "status.provisioning.state"
)

// Each stage is held in place, so that the deletion cannot come a moment late.
var kubeadmStages = map[string]func(c *kubeadmCluster, all []string){
	"no-finalizer": func(c *kubeadmCluster, _ []string) {
		c.refuse(kubeadmControlPlanes, "has(object.metadata.finalizers)")
		c.create()
		// Or the worker would have no Machine yet.
		c.patch(deployments, c.workers(), `{"metadata":{"annotations":{"machineset.cluster.x-k8s.io/skip-preflight-checks":"All"}}}`)
		c.await("all but the control plane to have started", func() error {
			controlPlane, waiting := c.get(kubeadmControlPlanes, c.namespace), c.list(m3Machines)
			return errors.Join(
				c.get(m3Clusters, c.namespace).holds("Ready"),
				differ("the control plane's owners", 1, len(controlPlane.GetOwnerReferences())),
				differ("a worker with a finalizer", true, len(waiting) == 1 && len(waiting[0].GetFinalizers()) > 0),
			)
		})
		c.must(c.get(kubeadmControlPlanes, c.namespace).expect("metadata.finalizers", ""))
	},
	"first-host": func(c *kubeadmCluster, all []string) {
		c.annotateHosts(all, holdHost, `"provisioning"`)
		c.create()
		c.awaitHosts(1, hostState, "provisioning")
	},
	"no-api": func(c *kubeadmCluster, all []string) {
		c.annotateHosts(all, kubeletMode, `"off"`)
		c.create()
		c.awaitHosts(1, hostState, "provisioned")
	},
	"joining": func(c *kubeadmCluster, all []string) {
		c.annotateHosts(all, holdHost, `"provisioning"`)
		c.create()
		c.annotateHosts(c.awaitHosts(1, hostState, "provisioning"), holdHost, "null")
		c.awaitHosts(1, hostState, "provisioned")
		// The second control-plane machine and the worker.
		c.awaitHosts(2, hostState, "provisioning")
	},
	"available": func(c *kubeadmCluster, _ []string) {
		c.bringUp()
	},
	"wiping": func(c *kubeadmCluster, all []string) {
		c.bringUp()
		c.annotateHosts(all, holdHost, `"deprovisioning"`)
		c.upgradeControlPlane()
		c.awaitHosts(1, hostState, "deprovisioning")
	},
	"reserved": func(c *kubeadmCluster, _ []string) {
		c.bringUp()
		c.refuse(m3Machines, "request.operation == 'CREATE'")
		c.upgradeControlPlane()
		c.awaitHosts(1, "spec.consumerRef.kind", clusters.Kind)
	},
}

func TestRealKubeadmClusterLeavesNoHostClaimedWhenDeletedAt(t *testing.T) {
	t.Parallel()
	for name, reach := range kubeadmStages {
		t.Run(name, func(t *testing.T) {
			c := newKubeadmCluster(t, name, 4, 1)
			all, objects, traces := c.hostsWith(hostState, "available"), c.records(), c.traces()
			reach(c, all)

			c.must(c.client.Delete(c.Context(), c.named(clusters, c.namespace).Unstructured))
			c.await("the cluster to be gone", func() error {
				// A host that is being written to stays so until Ferrule takes its image back.
				for _, host := range c.list(hosts) {
					if host.GetAnnotations()[holdHost] != "" && host.field("spec.image") == nil {
						c.annotateHosts([]string{host.GetName()}, holdHost, "null")
					}
				}
				return c.get(clusters, c.namespace).expect("metadata.uid", "")
			})
			// Cluster API has said that it is done, so nothing of the cluster may run.
			c.must(differ("hosts that are deprovisioned", all, c.hostsWith(hostState, "available")))
			c.annotateHosts(all, kubeletMode, "null")
			c.await("everything to be as before the cluster", func() error {
				return errors.Join(differ("hosts and their credentials", traces, c.traces()), differ("objects", objects, c.records()))
			})
			c.check()
		})
	}
}

// records is the inventory without the templates that may have no owner: a data template belongs to no
// cluster, and only a control plane that got to work hands its machine template to the Cluster.
func (c *kubeadmCluster) records() map[string][]string {
	all := c.inventory()
	delete(all, m3Templates.Kind)
	delete(all, "Metal3DataTemplate")
	return all
}

func (c *kubeadmCluster) awaitHosts(count int, path, text string) []string {
	c.Helper()
	var names []string
	c.await(fmt.Sprintf("%d hosts with %s %s", count, path, text), func() error {
		names = c.hostsWith(path, text)
		return differ("such hosts", count, len(names))
	})
	return names
}

// refuse has the API server deny, in this namespace, the writes to a kind for which a CEL expression holds.
func (c *kubeadmCluster) refuse(kind kind, when string) {
	c.Helper()
	name := metav1.ObjectMeta{Name: c.namespace}
	c.must(c.client.Create(c.Context(), &admissionv1.ValidatingAdmissionPolicy{
		ObjectMeta: name,
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: &admissionv1.MatchResources{
				NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: c.namespace}},
				ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: admissionv1.RuleWithOperations{
					Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
					Rule: admissionv1.Rule{
						APIGroups: []string{kind.Group}, APIVersions: []string{kind.Version}, Resources: []string{strings.ToLower(kind.Kind) + "s"},
					},
				}}},
			},
			Validations: []admissionv1.Validation{{Expression: "!(" + when + ")", Message: "held by the test"}},
		},
	}))
	c.must(c.client.Create(c.Context(), &admissionv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: name,
		Spec:       admissionv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: name.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny}},
	}))

	// An API server looks for new policies only once a second.
	probe := c.named(kind, "probe")
	probe.SetFinalizers([]string{"example.com/probe"})
	for _, o := range c.manifest(firstImage) {
		if o.GetKind() == kind.Kind {
			probe.Object["spec"] = o.Object["spec"]
		} else if o.GetKind() == kind.Kind+"Template" {
			probe.Object["spec"] = object{&o}.field("spec.template.spec")
		}
	}
	c.await("the policy to hold", func() error {
		if err := c.client.Create(c.Context(), probe.DeepCopy(), client.DryRunAll); err == nil || !strings.Contains(err.Error(), "held by the test") {
			return fmt.Errorf("a dry run gave: %v", err)
		}
		return nil
	})
}
