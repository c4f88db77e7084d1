//go:build certmanager

package interop

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestRealCertManagerRenewsAndNoCallFails(t *testing.T) {
	c := newCMCluster(t, "renewal", "ferrule-system")
	c.clusterctlInit("")
	c.awaitCertificates()
	c.awaitAnswers()
	c.addCluster()

	stop := c.keepCalling()
	c.renewLeaves(cmLeaves...)
	c.grow(1)

	// Leaves follow a new authority only when they are due, so both ends of a call see each mix.
	c.renew(cmAuthority)
	c.renewLeaves(cmWebhook, "ferrule-ipam")
	c.awaitBundles()
	c.grow(2)
	c.renewLeaves(cmReconciler)
	c.grow(3)
	c.renewLeaves("ferrule-host-selector", "ferrule-data-renderer")
	c.grow(4)
	stop()
	c.check()

	c.breakTrust()
}

// breakTrust gives the authority a new key, which the manifests forbid, to show that each count of
// failures can rise.
func (c *cmCluster) breakTrust() {
	c.system.patch(cmCertificates, cmAuthority, `{"spec":{"privateKey":{"rotationPolicy":"Always"}}}`)
	c.renew(cmAuthority)
	before := c.failures()
	awaitFailures := func(call func(), counts ...string) {
		c.await(fmt.Sprintf("failures of %q", counts), func() error {
			call()
			now := c.failures()
			if slices.ContainsFunc(counts, func(count string) bool { return now[count] == before[count] }) {
				return fmt.Errorf("the failures went from %v to %v", before, now)
			}
			return nil
		})
	}
	c.renewLeaves(cmReconciler)
	c.moveServices()
	awaitFailures(func() { _, _ = c.claim() }, cmGRPC, cmAttempts)

	// A bundle keeps old authorities, so only a stranger's certificate fails the webhooks.
	c.system.patch(cmCertificates, cmWebhook, `{"spec":{"dnsNames":["stranger"]}}`)
	c.await("a certificate for another name", func() error {
		return differ("DNS names", []string{"stranger"}, c.pair(cmWebhook).Leaf.DNSNames)
	})
	c.deliver(cmWebhook + "-tls")
	// The API server connects anew when a bundle changes.
	c.renew(cmAuthority)
	c.renew(cmWebhook)
	awaitFailures(func() { _, _ = c.convert(), c.validate() }, cmAdmission, cmConversion)
}

// renew does as `cmctl renew`, and waits for a new certificate.
func (c *cmCluster) renew(name string) {
	c.Helper()
	var revision int
	c.await(name+" to be settled", func() error {
		certificate := c.system.get(cmCertificates, name)
		revision, _ = strconv.Atoi(certificate.text("status.revision"))
		if certificate.holds("Issuing") == nil {
			return errors.New("it is being issued")
		}
		return certificate.holds("Ready")
	})
	old := c.issued(name)["tls.crt"]
	trigger := fmt.Sprintf(`[{"op": "add", "path": "/status/conditions/-", "value":
		{"type": "Issuing", "status": "True", "reason": "ManuallyTriggered", "lastTransitionTime": %q}}]`, time.Now().Format(time.RFC3339))
	c.must(c.client.Status().Patch(c.Context(), c.system.named(cmCertificates, name).Unstructured, client.RawPatch(types.JSONPatchType, []byte(trigger))))
	c.await(name+" to be renewed", func() error {
		return c.system.get(cmCertificates, name).expect("status.revision", strconv.Itoa(revision+1))
	})
	if bytes.Equal(old, c.issued(name)["tls.crt"]) {
		c.Fatalf("%s has its old certificate", name)
	}
}

// renewLeaves renews and delivers one after another, and sees each server present its new certificate.
func (c *cmCluster) renewLeaves(names ...string) {
	c.Helper()
	// The injector may be slower than the kubelet, so the bundle from before must do.
	trusted := c.bundle()
	for _, name := range names {
		c.renew(name)
		c.must(differ("the CA of "+name, string(c.issued(cmAuthority)["tls.crt"]), string(c.issued(name)["ca.crt"])))
		c.deliver(name + "-tls")
		switch name {
		case cmWebhook:
			c.greet(name, c.ports[cmReconciler], name+"."+c.system.namespace+".svc", trusted)
		case cmReconciler:
			// It is a client's. breakTrust shows that it comes into use.
		default:
			c.greet(name, c.ports[name], name, c.issued(cmReconciler)["ca.crt"])
		}
	}
}

func (c *cmCluster) greet(name string, port int, serverName string, authorities []byte) {
	c.Helper()
	settings := &tls.Config{ServerName: serverName, RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{c.pair(cmReconciler)}}
	settings.RootCAs.AppendCertsFromPEM(authorities)
	connection, err := tls.Dial("tcp", fmt.Sprintf("127.0.0.1:%d", port), settings)
	c.must(err)
	defer connection.Close()
	served := connection.ConnectionState().PeerCertificates[0]
	c.must(differ("the serial number of "+name, c.pair(name).Leaf.SerialNumber.String(), served.SerialNumber.String()))
}

func (c *cmCluster) pair(certificate string) tls.Certificate {
	c.Helper()
	files := c.issued(certificate)
	pair, err := tls.X509KeyPair(files["tls.crt"], files["tls.key"])
	c.must(err)
	return pair
}

func (c *cmCluster) bundle() []byte {
	var hooks admissionv1.ValidatingWebhookConfiguration
	c.must(c.client.Get(c.Context(), client.ObjectKey{Name: "ferrule-validating"}, &hooks))
	return hooks.Webhooks[0].ClientConfig.CABundle
}

// addCluster starts Cluster API, and makes a cluster with no workers.
func (c *cmCluster) addCluster() {
	module, err := readRelease()
	c.must(err)
	c.must(c.startClusterAPI(c.Context(), &c.running, module))
	kubeconfig, err := os.ReadFile(c.kubeconfig())
	c.must(err)
	c.must(c.client.Create(c.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: c.namespace, Name: c.namespace + "-kubeconfig", Labels: map[string]string{clusterv1.ClusterNameLabel: c.namespace},
		},
		Data: map[string][]byte{"value": kubeconfig},
	}))
	server, err := url.Parse(c.config.Host)
	c.must(err)
	for _, name := range []string{"control-plane", "workers"} {
		c.apply("machine-template.yaml", values{"Name": name, "NodeReuse": false})
	}
	c.apply("cluster.yaml", values{"Workers": 0, "Host": server.Hostname(), "Port": server.Port()})
	c.awaitMachines(1)
}

// grow adds a worker, for which the reconciler calls all three services over new connections.
func (c *cmCluster) grow(workers int) {
	c.Helper()
	address := c.moveServices()
	// The reconciler keeps a name's addresses for 2 s.
	time.Sleep(2 * time.Second)
	c.scale(workers)
	c.awaitMachines(workers + 1)
	for _, service := range cmServices {
		if len(c.output("ss", "-Htn", "state", "established", "dst", fmt.Sprintf("%s:%d", address, c.ports[service]))) == 0 {
			c.Fatalf("the reconciler has no new connection to %s", service)
		}
	}
}

func (c *cmCluster) awaitMachines(count int) {
	c.Helper()
	c.await(fmt.Sprintf("%d running Machines", count), func() error {
		all := c.list(machines)
		errs := []error{differ("Machines", count, len(all))}
		for _, machine := range all {
			errs = append(errs, machine.expect("status.phase", "Running"))
		}
		return errors.Join(errs...)
	})
}
