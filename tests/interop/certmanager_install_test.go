//go:build certmanager

package interop

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"
	clusterctl "sigs.k8s.io/cluster-api/cmd/clusterctl/client"
	"sigs.k8s.io/cluster-api/cmd/clusterctl/client/config"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const cmAuthority = "ferrule-ca"

var cmLeaves = append([]string{cmReconciler, cmWebhook}, cmServices...)

func TestRealCertManagerServesClusterctlInitInAnotherNamespace(t *testing.T) {
	c := newCMCluster(t, "init", "metal")
	c.clusterctlInit("metal")
	c.awaitCertificates()
	c.awaitAnswers()
}

func TestRealCertManagerServesTheKustomizations(t *testing.T) {
	c := newCMCluster(t, "kustomize", "ferrule-system")
	install := func() {
		c.kubectl("apply", "-k", "../../deploy/crds")
		// The one overlay with a further Certificate. Its adapter is not run.
		c.kubectl("apply", "-k", "../../deploy/overlays/netbox")
	}
	install()
	c.runPods()
	c.awaitCertificates("ferrule-ipam-netbox")
	c.awaitAnswers()

	stop := c.keepCalling()
	install()
	stop()
}

// clusterctlInit does as `clusterctl init --infrastructure ferrule --wait-providers`, from a release folder.
func (c *cmCluster) clusterctlInit(targetNamespace string) {
	folder := strings.TrimSpace(string(c.output("../../deploy/scripts/provider", c.TempDir())))
	reader := config.NewMemoryReader()
	_, err := reader.AddProvider("ferrule", clusterctlv1.InfrastructureProviderType, filepath.Join(folder, "infrastructure-components.yaml"))
	c.must(err)
	_, err = reader.AddProvider(config.ClusterAPIProviderName, clusterctlv1.CoreProviderType, c.emptyCoreProvider())
	c.must(err)
	reader.Set("overridesFolder", c.TempDir())
	// Or clusterctl would fetch a cert-manager if this one did not answer.
	reader.Set(config.CertManagerConfigKey, `{externallyProvisioned: "true", timeout: 2m}`)
	settings, err := config.New(c.Context(), "", config.InjectReader(reader))
	c.must(err)
	tool, err := clusterctl.New(c.Context(), "", clusterctl.InjectConfig(settings))
	c.must(err)

	options := clusterctl.InitOptions{
		Kubeconfig:         clusterctl.Kubeconfig{Path: c.kubeconfig()},
		BootstrapProviders: []string{clusterctl.NoopProvider}, ControlPlaneProviders: []string{clusterctl.NoopProvider},
		InfrastructureProviders: []string{"ferrule"}, TargetNamespace: targetNamespace, WaitProviders: true,
	}
	ended := make(chan error, 1)
	c.running.Go(func() {
		_, err := tool.Init(c.Context(), options)
		ended <- err
	})
	// The inventory's entry is the last thing that it creates.
	entry := c.system.named(clusterctlv1.GroupVersion.WithKind("Provider"), "infrastructure-ferrule")
	c.await("clusterctl to record Ferrule", func() error {
		if len(ended) > 0 {
			c.Fatalf("clusterctl ended before the reconciler ran: %v", <-ended)
		}
		return c.client.Get(c.Context(), client.ObjectKeyFromObject(entry), entry.Unstructured)
	})
	c.must(entry.expect("version", filepath.Base(folder)))
	c.runPods()
	c.must(<-ended)
}

// emptyCoreProvider writes a release of Cluster API that has its metadata and only a namespace: the
// sandbox has the CRDs already, and the controllers run in this process.
func (c *cmCluster) emptyCoreProvider() string {
	module, err := readRelease()
	c.must(err)
	_, version, _ := strings.Cut(filepath.Base(string(module)), "@")
	folder := filepath.Join(c.TempDir(), config.ClusterAPIProviderName, version)
	c.must(os.MkdirAll(folder, 0o700))
	c.must(os.Symlink(filepath.Join(string(module), "metadata.yaml"), filepath.Join(folder, "metadata.yaml")))
	components := filepath.Join(folder, "core-components.yaml")
	c.must(os.WriteFile(components, []byte("apiVersion: v1\nkind: Namespace\nmetadata: {name: capi-system}\n"), 0o600))
	return components
}

// awaitCertificates waits until the usual Certificates and these are issued, and the API server has their CA.
func (c *cmCluster) awaitCertificates(further ...string) {
	c.Helper()
	c.await("the certificates", func() error {
		var names []string
		var errs []error
		for _, certificate := range c.system.list(cmCertificates) {
			names, errs = append(names, certificate.GetName()), append(errs, certificate.holds("Ready"))
		}
		wanted := slices.Sorted(slices.Values(slices.Concat(cmLeaves, further, []string{cmAuthority})))
		return errors.Join(append(errs, differ("Certificates", wanted, names))...)
	})
	c.awaitBundles()
}

// awaitBundles waits until every webhook that calls Ferrule has the authority's present certificate.
func (c *cmCluster) awaitBundles() {
	c.Helper()
	authority := c.issued(cmAuthority)["tls.crt"]
	c.await("the CA bundles", func() error {
		var mutating admissionv1.MutatingWebhookConfiguration
		var validating admissionv1.ValidatingWebhookConfiguration
		var crds apiextensionsv1.CustomResourceDefinitionList
		c.must(c.client.Get(c.Context(), client.ObjectKey{Name: "ferrule-mutating"}, &mutating))
		c.must(c.client.Get(c.Context(), client.ObjectKey{Name: "ferrule-validating"}, &validating))
		c.must(c.client.List(c.Context(), &crds, client.HasLabels{"cluster.x-k8s.io/provider"}))
		bundles, converted := map[string][]byte{}, 0
		for _, hook := range mutating.Webhooks {
			bundles[hook.Name] = hook.ClientConfig.CABundle
		}
		for _, hook := range validating.Webhooks {
			bundles[hook.Name] = hook.ClientConfig.CABundle
		}
		for _, crd := range crds.Items {
			if hook := crd.Spec.Conversion.Webhook; hook != nil {
				bundles[crd.Name] = hook.ClientConfig.CABundle
				converted++
			}
		}
		for name, bundle := range bundles {
			if !bytes.Contains(bundle, authority) {
				return fmt.Errorf("the caBundle of %s lacks the authority", name)
			}
		}
		return differ("CRDs with a conversion webhook", 9, converted)
	})
}

// issued returns the content of a Certificate's Secret.
func (c *cmCluster) issued(certificate string) map[string][]byte {
	c.Helper()
	var secret corev1.Secret
	name := c.system.get(cmCertificates, certificate).text("spec.secretName")
	c.must(c.client.Get(c.Context(), client.ObjectKey{Namespace: c.system.namespace, Name: name}, &secret))
	return secret.Data
}
