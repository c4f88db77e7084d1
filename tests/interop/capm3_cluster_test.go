//go:build capm3

package interop

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// capm3Data is the folder of this suite's manifests, as fleet.apply takes it.
const capm3Data = "../programs/capm3/testdata/"

var (
	m3DataTemplates = infra.WithKind("Metal3DataTemplate")
	m3DataClaims    = infra.WithKind("Metal3DataClaim")
)

// capm3Cluster is a management cluster in which CAPM3 and its IPAM are installed, and Ferrule is not.
type capm3Cluster struct {
	*fleet
	// Where the operator stands: a checkout's deploy/, their own site/, and what they save.
	workDir  string
	upstream []*upstreamProgram
	ferrule  webhookService
}

// newCAPM3Cluster starts a sandbox and uninstalls Ferrule from it. The sandbox keeps the reconciler's
// process alive, but that has neither rights nor callers until Ferrule is installed again.
func newCAPM3Cluster(t *testing.T, namespace string) *capm3Cluster {
	t.Parallel()
	c := &capm3Cluster{fleet: &fleet{T: t, namespace: namespace}, workDir: t.TempDir()}
	c.addPodAddress()
	release, err := readRelease()
	c.must(err)
	// Beside the other sandboxes, so that a failed run keeps its logs.
	logs := filepath.Dir(home.dir)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	c.management, err = startSandbox(t.Context(), &running, filepath.Join(logs, namespace), filepath.Join(logs, "crds"))
	c.must(err)
	c.must(c.awaitSandbox(t.Context()))
	c.prepareWorkDir()

	c.ferrule = c.frontFerrule()
	c.shell("kubectl delete --ignore-not-found -k deploy/base && kubectl delete -k deploy/crds")
	c.addCertManagerKinds()
	c.shell("kubectl create -f " + filepath.Join(string(release), "cmd/clusterctl/config/manifest/clusterctl-api.yaml"))
	c.installUpstream()
	c.converge()
	c.must(c.startClusterAPI(t.Context(), &running, release))
	return c
}

// addPodAddress also refuses to go on where the webhook servers, which take every interface, could be reached.
func (c *capm3Cluster) addPodAddress() {
	interfaces, err := net.Interfaces()
	c.must(err)
	for _, each := range interfaces {
		if each.Flags&net.FlagUp != 0 && each.Flags&net.FlagLoopback == 0 {
			c.Fatalf("%s is up: run this suite through ./real, which leaves it only loopback", each.Name)
		}
	}
	c.output("ip", "address", "replace", podAddress+"/32", "dev", "lo")
}

func (c *capm3Cluster) prepareWorkDir() {
	deploy, err := filepath.Abs("../../deploy")
	c.must(err)
	c.must(os.Symlink(deploy, filepath.Join(c.workDir, "deploy")))
	for _, dir := range []string{"bin", "site"} {
		c.must(os.Mkdir(filepath.Join(c.workDir, dir), 0o700))
	}
	c.must(os.Symlink(os.Getenv("FERRULE"), filepath.Join(c.workDir, "bin/ferrule")))
	c.must(os.WriteFile(filepath.Join(c.workDir, "site/kustomization.yaml"), []byte("resources: [../deploy]\n"), 0o600))
}

// try runs a command line as the operator.
func (c *capm3Cluster) try(line string) error {
	cmd := exec.CommandContext(c.Context(), "bash", "-o", "pipefail", "-c", line)
	cmd.Dir = c.workDir
	cmd.Env = append(os.Environ(),
		"KUBECONFIG="+c.kubeconfig(),
		"KUBECACHEDIR="+filepath.Join(c.workDir, "cache"),
		"PATH="+filepath.Join(c.workDir, "bin")+":"+os.Getenv("PATH"),
	)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", line, err, strings.TrimSpace(string(output)))
	}
	return nil
}

func (c *capm3Cluster) shell(line string) {
	c.Helper()
	c.must(c.try(line))
}

// addSite makes the namespace, with hosts, pools, a user's own claims, a data template and a workload kubeconfig.
func (f *fleet) addSite(hostCount int) {
	f.Helper()
	f.must(f.client.Create(f.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.namespace}}))
	f.apply(capm3Data+"site.yaml", values{"Hosts": hostCount})
	kubeconfig, err := os.ReadFile(f.kubeconfig())
	f.must(err)
	f.must(f.client.Create(f.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: f.namespace,
			Name:      f.namespace + "-kubeconfig",
			Labels:    map[string]string{clusterv1.ClusterNameLabel: f.namespace},
		},
		Data: map[string][]byte{"value": kubeconfig},
	}))
}

// addCluster makes the cluster of fleet.provision, with this sandbox for its endpoint and node reuse for its workers.
func (f *fleet) addCluster(workers int) {
	f.Helper()
	server, err := url.Parse(f.config.Host)
	f.must(err)
	f.apply("machine-template.yaml", values{"Name": "control-plane", "NodeReuse": false})
	f.apply("machine-template.yaml", values{"Name": "workers", "NodeReuse": true})
	f.apply("cluster.yaml", values{"Workers": workers, "Host": server.Hostname(), "Port": server.Port()})
}

// awaitMachines waits until so many Machines run, and no host, data or address is held for another.
// Unlike awaitRunning, it asks only for what both providers promise.
func (f *fleet) awaitMachines(count int) {
	f.Helper()
	f.await(fmt.Sprintf("%d running Machines", count), func() error {
		all, withData := f.list(machines), 0
		if err := differ("Machines", count, len(all)); err != nil {
			return err
		}
		for _, machine := range all {
			if err := machine.expect("status.phase", "Running"); err != nil {
				return err
			}
			if f.get(m3Machines, machine.text("spec.infrastructureRef.name")).field("spec.dataTemplate") != nil {
				withData++
			}
		}
		inUse := 0
		for _, host := range f.list(hosts) {
			if host.text("spec.consumerRef.kind") == m3Machines.Kind || host.text("status.provisioning.state") != "available" {
				inUse++
			}
		}
		// Each Metal3Data has two addresses, and one more is the user's own.
		return differ("hosts in use, Metal3Data, IPClaims and IPAddresses",
			[]int{count, withData, 2*withData + 1, 2*withData + 1},
			[]int{inUse, len(f.list(m3Data)), len(f.list(ipClaims)), len(f.list(ipAddresses))})
	})
}
