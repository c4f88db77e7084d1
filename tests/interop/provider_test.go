package interop

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"
	clusterctl "sigs.k8s.io/cluster-api/cmd/clusterctl/client"
	"sigs.k8s.io/cluster-api/cmd/clusterctl/client/config"
	"sigs.k8s.io/cluster-api/cmd/clusterctl/client/repository"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Only its CRDs are read, so it stays out of go.mod, where it would raise other modules' versions.
const (
	certManager    = "github.com/cert-manager/cert-manager@v1.21.1"
	certManagerSum = "h1:0LttV37Q5c2CBNoHkjuI8sLKTXWZDC2SwQkxrBMKV9w="
)

// provider is clusterctl, set up with a freshly built release folder.
type provider struct {
	clusterctl.Client
	settings config.Client
	version  string
}

func (f *fleet) buildProvider(variables map[string]string) provider {
	f.Helper()
	folder := strings.TrimSpace(string(f.output("../../deploy/scripts/provider", f.TempDir(), "images.example.com/metal")))
	reader := config.NewMemoryReader()
	_, err := reader.AddProvider("ferrule", clusterctlv1.InfrastructureProviderType, filepath.Join(folder, "infrastructure-components.yaml"))
	f.must(err)
	reader.Set("overridesFolder", f.TempDir())
	for name, value := range variables {
		reader.Set(name, value)
	}
	settings, err := config.New(f.Context(), "", config.InjectReader(reader))
	f.must(err)
	tool, err := clusterctl.New(f.Context(), "", clusterctl.InjectConfig(settings))
	f.must(err)
	return provider{tool, settings, filepath.Base(folder)}
}

func (f *fleet) output(program string, args ...string) []byte {
	f.Helper()
	var complaint strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Stderr = &complaint
	output, err := cmd.Output()
	if err != nil {
		f.Fatalf("%s: %v: %s%s", program, err, output, &complaint)
	}
	return output
}

func (f *fleet) installCertManagerCRDs() {
	f.Helper()
	var module struct{ Dir, Sum string }
	f.must(json.Unmarshal(f.output("go", "mod", "download", "-json", certManager), &module))
	f.must(differ("cert-manager's checksum", certManagerSum, module.Sum))
	for _, plural := range []string{"certificates", "issuers"} {
		crds, err := readManifest(filepath.Join(module.Dir, "deploy/crds/cert-manager.io_"+plural+".yaml"))
		f.must(err)
		f.must(client.IgnoreAlreadyExists(f.client.Create(f.Context(), &crds[0])))
	}
}

func TestClusterctlLoadsTheComponentsIntoAnyNamespace(t *testing.T) {
	f := newFleet(t, "provider", 0)
	p := f.buildProvider(map[string]string{"CAPM3_FAST_TRACK": "true"})

	entry, err := p.settings.Providers().Get("ferrule", clusterctlv1.InfrastructureProviderType)
	f.must(err)
	folder, err := repository.New(f.Context(), entry, p.settings)
	f.must(err)
	metadata, err := folder.Metadata(p.version).Get(f.Context())
	f.must(err)
	series := metadata.GetReleaseSeriesForContract(clusterv1.GroupVersion.Version)
	if series == nil || !strings.HasPrefix(p.version, fmt.Sprintf("v%d.%d.", series.Major, series.Minor)) {
		t.Fatalf("metadata.yaml does not give %s this Cluster API's contract: %v", p.version, metadata.ReleaseSeries)
	}

	load := func(namespace string) clusterctl.Components {
		options := clusterctl.ComponentsOptions{TargetNamespace: namespace}
		components, err := p.GetProviderComponents(f.Context(), "ferrule", clusterctlv1.InfrastructureProviderType, options)
		f.must(err)
		return components
	}
	f.must(differ("the default namespace", "ferrule-system", load("").TargetNamespace()))

	components := load(f.namespace)
	f.must(differ("the variables", []string{"CAPM3_FAST_TRACK"}, components.Variables()))
	var images []string
	for _, server := range []string{"data-renderer", "host-selector", "ipam", "reconciler"} {
		images = append(images, "images.example.com/metal/ferrule-"+server+":"+p.version)
	}
	f.must(differ("the images", images, slices.Sorted(slices.Values(components.Images()))))
	text, err := components.Yaml()
	f.must(err)
	for fragment, wanted := range map[string]bool{
		"ferrule-system":                                      false,
		"--fast-track=true":                                   true,
		"name: manager":                                       true,
		"kind: ValidatingAdmissionPolicyBinding":              true,
		"- ferrule-webhook." + f.namespace + ".svc":           true,
		"inject-ca-from: " + f.namespace + "/ferrule-webhook": true,
	} {
		f.must(differ("whether the components have "+fragment, wanted, strings.Contains(string(text), fragment)))
	}

	crds := slices.DeleteFunc(slices.Clone(components.Objs()), func(o unstructured.Unstructured) bool {
		return o.GetKind() != "CustomResourceDefinition"
	})
	f.must(differ("CRDs", 12, len(crds)))
	for _, crd := range crds {
		if (object{&crd}).field("spec.conversion.webhook") != nil {
			f.must(differ("the CA of "+crd.GetName(), f.namespace+"/ferrule-webhook", crd.GetAnnotations()["cert-manager.io/inject-ca-from"]))
		}
	}

	// Dry runs, since the real thing would send this cluster's webhooks to pods that it cannot run.
	f.installCertManagerCRDs()
	for _, object := range components.Objs() {
		try := func() error {
			err := f.client.Create(f.Context(), object.DeepCopy(), client.DryRunAll)
			// That comes after validation.
			return client.IgnoreAlreadyExists(err)
		}
		if object.GroupVersionKind().Group == "cert-manager.io" {
			f.await("cert-manager's CRD to take "+object.GetName(), try)
		} else {
			f.must(try())
		}
	}
}

func TestTheClusterTemplateMakesACluster(t *testing.T) {
	generateCluster(newFleet(t, "template", 2), "")
}

func TestTheShippedClusterClassMakesACluster(t *testing.T) {
	f := newFleet(t, "topology", 2)
	generateCluster(f, "topology")
	f.await("the topology to settle", func() error {
		return f.get(clusters, f.namespace).holds(clusterv1.ClusterTopologyReconciledCondition)
	})
}

// generateCluster does as `clusterctl generate cluster | kubectl create`, with the manual's variables.
func generateCluster(f *fleet, flavor string) {
	server, err := url.Parse(home.config.Host)
	f.must(err)
	p := f.buildProvider(map[string]string{
		"CLUSTER_APIENDPOINT_HOST": server.Hostname(),
		"CLUSTER_APIENDPOINT_PORT": server.Port(),
		"IMAGE_URL":                firstImage,
		"IMAGE_CHECKSUM":           firstImage + ".sha256sum",
		"NODE_INTERFACE":           "eno1",
		"NODE_FIRST_ADDRESS":       "192.0.2.20",
		"NODE_LAST_ADDRESS":        "192.0.2.21",
		"NODE_GATEWAY":             "192.0.2.1",
		"NODE_DNS_SERVER":          "192.0.2.2",
	})
	template, err := p.GetClusterTemplate(f.Context(), clusterctl.GetClusterTemplateOptions{
		Kubeconfig:               clusterctl.Kubeconfig{Path: f.kubeconfig()},
		ProviderRepositorySource: &clusterctl.ProviderRepositorySourceOptions{InfrastructureProvider: "ferrule:" + p.version, Flavor: flavor},
		TargetNamespace:          f.namespace,
		ClusterName:              f.namespace,
		KubernetesVersion:        "v1.34.3",
		WorkerMachineCount:       new(int64(1)),
	})
	f.must(err)
	for _, object := range template.Objs() {
		f.must(f.client.Create(f.Context(), &object))
	}

	f.await("a control plane and a worker", func() error {
		var addresses []string
		for _, machine := range f.list(machines) {
			if err := machine.expect("status.phase", "Running"); err != nil {
				return err
			}
			all, _, _ := unstructured.NestedSlice(machine.Object, "status", "addresses")
			if len(all) > 0 {
				addresses = append(addresses, fmt.Sprint(all[0].(map[string]any)["address"]))
			}
		}
		slices.Sort(addresses)
		return differ("the Machines' addresses", []string{"192.0.2.20", "192.0.2.21"}, addresses)
	})
	for _, host := range f.list(hosts) {
		f.must(errors.Join(host.expect("spec.image.url", firstImage), f.fillsItsUserData(host)))
	}
	f.check()
}

// fillsItsUserData says which key the host's user data reads that its metaData lacks.
func (f *fleet) fillsItsUserData(host object) error {
	read := func(field, key string) string {
		var secret corev1.Secret
		name := client.ObjectKey{Namespace: f.namespace, Name: host.text("spec." + field + ".name")}
		f.must(f.client.Get(f.Context(), name, &secret))
		return string(secret.Data[key])
	}
	// Ironic adds this one.
	metaData := map[string]any{"uuid": ""}
	f.must(yaml.Unmarshal([]byte(read("metaData", "metaData")), &metaData))
	uses := regexp.MustCompile(`ds\.meta_data\.(\w+)`).FindAllStringSubmatch(read("userData", "value"), -1)
	if len(uses) == 0 {
		return fmt.Errorf("the user data of %s reads no metaData", host.GetName())
	}
	for _, use := range uses {
		if _, ok := metaData[use[1]]; !ok {
			return fmt.Errorf("the metaData of %s lacks %s", host.GetName(), use[1])
		}
	}
	return nil
}
