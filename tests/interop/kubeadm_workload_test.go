//go:build kubeadm

// No host boots, so this stands in for what kubeadm and the kubelet make of a host's user data.

package interop

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/rest"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

const (
	controlPlaneRole = "node-role.kubernetes.io/control-plane"
	// The sandbox's kubelets say with these which host a Node runs on.
	nodeNamespace = "ferrule.io/sim-namespace"
	nodeHost      = "ferrule.io/sim-host"
	// An annotation of a Node: init, join-control-plane or join.
	kubeadmRan = "example.com/kubeadm"
)

// workloadCluster is one cluster's view of the sandbox's API server: its own Nodes and kubeadm-config,
// under the authority that Cluster API made for it, and only while a control-plane host is up.
type workloadCluster struct {
	*fleet
	endpoint *net.TCPAddr
	// Nil until `kubeadm init`.
	identity atomic.Pointer[tls.Config]
	up       atomic.Bool
	lastErr  atomic.Pointer[error]
}

func (f *fleet) startWorkloadCluster() *workloadCluster {
	w := &workloadCluster{fleet: f}
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{
		GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
			if !w.up.Load() {
				return nil, errors.New("no control-plane host is up")
			}
			return w.identity.Load(), nil
		},
	})
	f.must(err)
	w.endpoint = listener.Addr().(*net.TCPAddr)
	server := &http.Server{Handler: w.api(), ErrorLog: log.New(io.Discard, "", 0)}
	var running sync.WaitGroup
	running.Go(func() { _ = server.Serve(listener) })
	running.Go(func() {
		wait.UntilWithContext(f.Context(), func(ctx context.Context) {
			// Objects come and go under it, so an error matters only if the test fails.
			if err := w.boot(ctx); err != nil && ctx.Err() == nil {
				w.lastErr.Store(&err)
			}
		}, interval)
	})
	f.Cleanup(func() {
		_ = server.Close()
		running.Wait()
		if err := w.lastErr.Load(); err != nil && f.Failed() {
			f.Log("the last error of the simulated kubeadm:", *err)
		}
	})
	return w
}

func (w *workloadCluster) api() http.Handler {
	target, err := url.Parse(w.config.Host)
	w.must(err)
	transport, err := rest.TransportFor(w.config)
	w.must(err)
	proxy := &httputil.ReverseProxy{Transport: transport, ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		switch r.In.URL.Path {
		case "/api/v1/nodes":
			query := r.In.URL.Query()
			query.Set("labelSelector", strings.TrimPrefix(query.Get("labelSelector")+","+nodeNamespace+"="+w.namespace, ","))
			r.Out.URL.RawQuery = query.Encode()
		case "/api/v1/namespaces/kube-system/configmaps/kubeadm-config":
			r.Out.URL.Path = "/api/v1/namespaces/" + w.namespace + "/configmaps/kubeadm-config"
		}
	}}
	return http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		// For a port-forward, the API server would dial the Node's address.
		if !w.up.Load() || strings.HasSuffix(request.URL.Path, "/portforward") {
			http.Error(response, "nothing runs there", http.StatusServiceUnavailable)
			return
		}
		proxy.ServeHTTP(response, request)
	})
}

// boot runs kubeadm on each Node that has not had it, and notes whether any serves the API.
func (w *workloadCluster) boot(ctx context.Context) error {
	var all corev1.NodeList
	if err := w.client.List(ctx, &all, client.MatchingLabels{nodeNamespace: w.namespace}); err != nil {
		return err
	}
	var errs []error
	up := false
	for _, node := range all.Items {
		host := w.named(hosts, node.Annotations[nodeHost])
		if err := w.client.Get(ctx, client.ObjectKeyFromObject(host), host.Unstructured); err != nil {
			return err
		}
		if host.text("status.provisioning.state") != "provisioned" {
			continue
		}
		if node.Annotations[kubeadmRan] == "" {
			errs = append(errs, w.kubeadm(ctx, host, &node))
		}
		_, serves := node.Labels[controlPlaneRole]
		up = up || serves
	}
	w.up.Store(up && w.identity.Load() != nil)
	return errors.Join(errs...)
}

// kubeadm does what the host's user data says, so a host that is given another's comes up wrong.
func (w *workloadCluster) kubeadm(ctx context.Context, host object, node *corev1.Node) error {
	var userData corev1.Secret
	if err := w.client.Get(ctx, client.ObjectKey{Namespace: w.namespace, Name: host.text("spec.userData.name")}, &userData); err != nil {
		return err
	}
	files, err := writtenFiles(userData.Data["value"])
	if err != nil {
		return err
	}
	before, ran := node.DeepCopy(), "join"
	if config, ok := files["/run/kubeadm/kubeadm.yaml"]; ok {
		ran = "init"
		if err := w.initialize(ctx, config, files); err != nil {
			return err
		}
	} else if strings.Contains(files["/run/kubeadm/kubeadm-join-config.yaml"], "\ncontrolPlane:") {
		ran = "join-control-plane"
	}
	if ran != "join" {
		if err := errors.Join(w.startStaticPods(ctx, node), w.noteExpiry(ctx, userData.Name)); err != nil {
			return err
		}
		node.Labels[controlPlaneRole] = ""
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: controlPlaneRole, Effect: corev1.TaintEffectNoSchedule})
	}
	node.Annotations[kubeadmRan] = ran
	return w.client.Patch(ctx, node, client.MergeFrom(before))
}

// writtenFiles returns what cloud-init would write, by path.
func writtenFiles(userData []byte) (map[string]string, error) {
	var config struct {
		Files []struct{ Path, Content string } `json:"write_files"`
	}
	err := yaml.Unmarshal(userData, &config)
	files := map[string]string{}
	for _, file := range config.Files {
		files[file.Path] = file.Content
	}
	return files, err
}

func (w *workloadCluster) initialize(ctx context.Context, config string, files map[string]string) error {
	authority, err := tls.X509KeyPair([]byte(files["/etc/kubernetes/pki/ca.crt"]), []byte(files["/etc/kubernetes/pki/ca.key"]))
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "kube-apiserver"},
		IPAddresses: []net.IP{w.endpoint.IP},
		NotBefore:   authority.Leaf.NotBefore,
		NotAfter:    authority.Leaf.NotAfter,
	}
	serving, err := x509.CreateCertificate(rand.Reader, template, authority.Leaf, authority.Leaf.PublicKey, authority.PrivateKey)
	if err != nil {
		return err
	}
	clients := x509.NewCertPool()
	clients.AddCert(authority.Leaf)
	w.identity.Store(&tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{serving}, PrivateKey: authority.PrivateKey}},
		ClientCAs:    clients,
		ClientAuth:   tls.RequireAndVerifyClientCert,
	})

	for document := range strings.SplitSeq(config, "---\n") {
		if strings.Contains(document, "\nkind: ClusterConfiguration\n") {
			return client.IgnoreAlreadyExists(w.client.Create(ctx, &corev1.ConfigMap{
				ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: "kubeadm-config"},
				Data:       map[string]string{"ClusterConfiguration": document},
			}))
		}
	}
	return fmt.Errorf("no ClusterConfiguration in %q", config)
}

func (w *workloadCluster) startStaticPods(ctx context.Context, node *corev1.Node) error {
	for _, component := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Namespace:   metav1.NamespaceSystem,
				Name:        component + "-" + node.Name,
				Annotations: map[string]string{corev1.MirrorPodAnnotationKey: "simulated"},
			},
			Spec: corev1.PodSpec{
				NodeName:   node.Name,
				Containers: []corev1.Container{{Name: component, Image: "images.example.com/" + component}},
				// No kubelet would confirm its end.
				TerminationGracePeriodSeconds: new(int64(0)),
			},
		}
		if err := controllerutil.SetControllerReference(node, pod, scheme); err != nil {
			return err
		}
		if err := client.IgnoreAlreadyExists(w.client.Create(ctx, pod)); err != nil {
			return err
		}
		running := `{"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}}`
		if err := w.client.Status().Patch(ctx, pod, client.RawPatch(types.MergePatchType, []byte(running))); err != nil {
			return err
		}
	}
	return nil
}

// noteExpiry records what the control plane provider would otherwise ask the API server's Pod for.
func (w *workloadCluster) noteExpiry(ctx context.Context, configName string) error {
	config := &bootstrapv1.KubeadmConfig{ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: configName}}
	before := config.DeepCopy()
	config.Annotations = map[string]string{
		clusterv1.MachineCertificatesExpiryDateAnnotation: time.Now().AddDate(1, 0, 0).Format(time.RFC3339),
	}
	return w.client.Patch(ctx, config, client.MergeFrom(before))
}
