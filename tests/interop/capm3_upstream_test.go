//go:build capm3

package interop

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"
	utilyaml "sigs.k8s.io/cluster-api/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// upstreamProgram is CAPM3 or its IPAM.
type upstreamProgram struct {
	module, namespace, label string
	providerType             clusterctlv1.ProviderType
	// What the names in its manifests start with.
	prefix   string
	webhooks webhookService
	// Nil unless it runs.
	stop func()
}

// installUpstream creates each release's own manifests, with the label and the record that `clusterctl init` adds.
func (c *capm3Cluster) installUpstream() {
	c.upstream = []*upstreamProgram{{
		module: "github.com/metal3-io/cluster-api-provider-metal3", namespace: "capm3-system", prefix: "capm3",
		label: "infrastructure-metal3", providerType: clusterctlv1.InfrastructureProviderType,
	}, {
		module: "github.com/metal3-io/ip-address-manager", namespace: "metal3-ipam-system", prefix: "ipam",
		label: "ipam-metal3", providerType: clusterctlv1.IPAMProviderType,
	}}
	for _, p := range c.upstream {
		module := c.output("go", "-C", "programs/capm3", "list", "-m", "-f", "{{.Version}} {{.Dir}}", p.module)
		version, dir, _ := strings.Cut(strings.TrimSpace(string(module)), " ")
		objects, err := utilyaml.ToUnstructured(c.output("kubectl", "kustomize", filepath.Join(dir, "config/default")))
		c.must(err)
		objects = append(objects, unstructured.Unstructured{Object: map[string]any{
			"apiVersion": clusterctlv1.GroupVersion.String(),
			"kind":       "Provider",
			"metadata": map[string]any{"namespace": p.namespace, "name": p.label, "labels": map[string]any{
				clusterv1.ProviderNameLabel: p.label, clusterctlv1.ClusterctlCoreLabel: clusterctlv1.ClusterctlCoreLabelInventoryValue,
			}},
			"providerName": "metal3", "type": string(p.providerType), "version": version,
		}})
		for _, object := range objects {
			labels := object.GetLabels()
			labels[clusterctlv1.ClusterctlLabel] = ""
			object.SetLabels(labels)
			c.must(c.client.Create(c.Context(), &object, client.FieldOwner("clusterctl")))
		}
		p.webhooks = c.newWebhookService(p.namespace, p.prefix+"-webhook-service", p.prefix+"-serving-cert")
		p.webhooks.port = c.unusedPort()
	}
}

// startUpstream runs a program with the rights of its service account, until its stop is called or the test ends.
func (c *capm3Cluster) startUpstream(p *upstreamProgram) {
	dir := c.TempDir()
	c.must(os.WriteFile(filepath.Join(dir, "tls.crt"), p.webhooks.chain, 0o600))
	c.must(os.WriteFile(filepath.Join(dir, "tls.key"), p.webhooks.key, 0o600))
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: p.namespace, Name: p.prefix + "-manager"}}
	var token authenticationv1.TokenRequest
	c.must(c.client.SubResource("token").Create(c.Context(), account, &token))
	kubeconfig, err := clientcmd.LoadFromFile(c.kubeconfig())
	c.must(err)
	for user := range kubeconfig.AuthInfos {
		kubeconfig.AuthInfos[user] = &clientcmdapi.AuthInfo{Token: token.Status.Token}
	}
	c.must(clientcmd.WriteToFile(*kubeconfig, filepath.Join(dir, "kubeconfig")))
	log, err := os.OpenFile(filepath.Join(c.dir, p.prefix+".log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	c.must(err)
	defer log.Close()

	health := fmt.Sprintf("127.0.0.1:%d", c.unusedPort())
	cmd := exec.Command(filepath.Join(os.Getenv("FERRULE_PROGRAMS"), path.Base(p.module)),
		fmt.Sprintf("--webhook-port=%d", p.webhooks.port), "--webhook-cert-dir="+dir,
		"--health-addr="+health, "--diagnostics-address=0",
		// This cuts their 30 s polls short, and has them go over all that Ferrule left many times.
		"--sync-period=5s",
	)
	cmd.Env = []string{"KUBECONFIG=" + filepath.Join(dir, "kubeconfig")}
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	c.must(cmd.Start())
	p.stop = func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
		p.stop = nil
	}
	c.Cleanup(p.stop)
	c.await(p.prefix+" to be ready", func() error {
		response, err := http.Get("http://" + health + "/readyz")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		return differ("the probe's status", http.StatusOK, response.StatusCode)
	})
}

func (c *capm3Cluster) unusedPort() int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	c.must(err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}
