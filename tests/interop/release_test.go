package interop

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"
	utilyaml "sigs.k8s.io/cluster-api/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// release is the folder of the Cluster API module, whose manifests match the code under test.
type release string

var providers = []string{"core", "bootstrap/kubeadm", "controlplane/kubeadm"}

func readRelease() (release, error) {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/cluster-api").Output()
	if err != nil {
		return "", fmt.Errorf("cannot find the Cluster API module: %w", err)
	}
	return release(strings.TrimSpace(string(dir))), nil
}

// writeCRDs writes the neighbours' CRDs with the labels that their installation gives them.
// Ferrule's own get no help: they must work as shipped.
func (r release) writeCRDs(dir string) error {
	bmo := filepath.Join(os.Getenv("FERRULE_REFERENCE_DIR"), "crds/foreign")
	labels := map[string]map[string]string{
		filepath.Join(bmo, "metal3.io_baremetalhosts.yaml"): {clusterctlv1.ClusterctlMoveHierarchyLabel: ""},
		filepath.Join(bmo, "metal3.io_hardwaredata.yaml"):   {clusterctlv1.ClusterctlMoveLabel: ""},
	}
	for _, provider := range providers {
		bases := filepath.Join(string(r), provider, "config/crd/bases")
		files, err := os.ReadDir(bases)
		if err != nil {
			return err
		}
		for _, file := range files {
			labels[filepath.Join(bases, file.Name())] = map[string]string{"cluster.x-k8s.io/v1beta2": "v1beta2"}
		}
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	for path, labels := range labels {
		crds, err := readManifest(path)
		if err != nil {
			return err
		}
		labels[clusterctlv1.ClusterctlLabel] = ""
		for _, crd := range crds {
			crd.SetLabels(labels)
			text, err := crd.MarshalJSON()
			if err != nil {
				return err
			}
			if err := os.WriteFile(filepath.Join(dir, crd.GetName()+".json"), text, 0o600); err != nil {
				return err
			}
		}
	}
	return nil
}

// webhooks returns the providers' webhook configurations, to be served on loopback.
func (r release) webhooks() (*envtest.WebhookInstallOptions, error) {
	options := &envtest.WebhookInstallOptions{LocalServingHost: "127.0.0.1"}
	for _, provider := range providers {
		objects, err := readManifest(filepath.Join(string(r), provider, "config/webhook/manifests.yaml"))
		if err != nil {
			return nil, err
		}
		for _, object := range objects {
			object.SetName("cluster-api-" + strings.ReplaceAll(provider, "/", "-"))
			var typed any
			if object.GetKind() == "MutatingWebhookConfiguration" {
				hooks := &admissionv1.MutatingWebhookConfiguration{}
				options.MutatingWebhooks, typed = append(options.MutatingWebhooks, hooks), hooks
			} else {
				hooks := &admissionv1.ValidatingWebhookConfiguration{}
				options.ValidatingWebhooks, typed = append(options.ValidatingWebhooks, hooks), hooks
			}
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed); err != nil {
				return nil, err
			}
		}
	}
	return options, nil
}

func readManifest(path string) ([]unstructured.Unstructured, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return utilyaml.ToUnstructured(text)
}
