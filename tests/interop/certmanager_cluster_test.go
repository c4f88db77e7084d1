//go:build certmanager

package interop

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var (
	cmCertificates = kind{Group: "cert-manager.io", Version: "v1", Kind: "Certificate"}
	cmIssuers      = kind{Group: "cert-manager.io", Version: "v1", Kind: "Issuer"}
)

// cmCluster is a management cluster with cert-manager. Its fleet is the user's namespace.
type cmCluster struct {
	*fleet
	// Where Ferrule is to be installed.
	system  *fleet
	running sync.WaitGroup
	cmKubelet
}

// newCMCluster starts a sandbox, uninstalls Ferrule from it, and starts cert-manager.
func newCMCluster(t *testing.T, name, system string) *cmCluster {
	t.Parallel()
	c := &cmCluster{fleet: &fleet{T: t, namespace: name}}
	c.requireIsolation()
	t.Cleanup(c.running.Wait)
	// Beside the other sandboxes, so that a failed run keeps its logs.
	logs := filepath.Dir(home.dir)
	var err error
	c.management, err = startSandbox(t.Context(), &c.running, filepath.Join(logs, name), filepath.Join(logs, "crds"),
		// The sandbox keeps its own reconciler alive, which must do none of the installed one's work.
		"--reconciler-arg=--namespace=nowhere", "--reconciler-arg=--leader-elect=false")
	c.must(err)
	c.must(c.awaitSandbox(t.Context()))
	c.system = &fleet{t, c.management, system}
	c.kubectl("delete", "--ignore-not-found", "-k", "../../deploy/base")
	c.kubectl("delete", "-k", "../../deploy/crds")
	c.startCertManager()
	c.must(c.client.Create(c.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
	return c
}

// requireIsolation refuses to go on where the servers, which take every interface, could be reached.
func (c *cmCluster) requireIsolation() {
	interfaces, err := net.Interfaces()
	c.must(err)
	for _, each := range interfaces {
		if each.Flags&net.FlagUp != 0 && each.Flags&net.FlagLoopback == 0 {
			c.Fatalf("%s is up: run this suite through ./real, which leaves it only loopback", each.Name)
		}
	}
}

func (c *cmCluster) startCertManager() {
	module := c.output("go", "-C", "programs/certmanager", "list", "-m", "-f", "{{.Dir}}", "github.com/cert-manager/cert-manager")
	c.kubectl("create", "-f", filepath.Join(strings.TrimSpace(string(module)), "deploy/crds"))
	port := cmPort()
	c.apply("../programs/certmanager/testdata/webhooks.yaml", values{"WebhookPort": port})
	c.start("cert-manager", []string{"KUBECONFIG=" + c.kubeconfig()},
		filepath.Join(os.Getenv("FERRULE_PROGRAMS"), "cert-manager"), fmt.Sprintf("-webhook-port=%d", port), "--",
		"--dynamic-serving-ca-secret-namespace=default", "--dynamic-serving-ca-secret-name=cert-manager-webhook",
		"--dynamic-serving-dns-names=localhost")

	c.await("cert-manager's webhook to refuse an Issuer of no type", func() error {
		issuer := c.named(cmIssuers, "empty")
		issuer.SetNamespace("default")
		issuer.Object["spec"] = map[string]any{}
		return cmRefusedBy("webhook.cert-manager.io", c.client.Create(c.Context(), issuer.Unstructured, client.DryRunAll))
	})
}

// cmRefusedBy tells a webhook's refusal from success, and from a failure to call it.
func cmRefusedBy(webhook string, err error) error {
	if err == nil || !strings.Contains(err.Error(), webhook+`" denied the request`) {
		return fmt.Errorf("no refusal by %s: %v", webhook, err)
	}
	return nil
}

func (c *cmCluster) kubectl(args ...string) []byte {
	c.Helper()
	return c.output("kubectl", append([]string{"--kubeconfig", c.kubeconfig(), "--cache-dir", filepath.Join(c.dir, "cache")}, args...)...)
}

// start runs a program until the test ends. Nothing restarts it.
func (c *cmCluster) start(name string, env []string, program string, args ...string) {
	log, err := os.Create(c.logOf(name))
	c.must(err)
	defer log.Close()
	cmd := exec.CommandContext(c.Context(), program, args...)
	cmd.Env = append(env, "PATH="+os.Getenv("PATH"))
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	c.must(cmd.Start())
	c.running.Go(func() {
		if err := cmd.Wait(); c.Context().Err() == nil {
			c.Errorf("%s ended: %v; see %s", name, err, log.Name())
		}
	})
}

func (c *cmCluster) logOf(name string) string { return filepath.Join(c.dir, "pod-"+name+".log") }

var cmPorts atomic.Int32

// cmPort returns a port that is free, as the network namespace is the suite's own and sandboxes take higher ones.
func cmPort() int { return 2000 + int(cmPorts.Add(1)) }
