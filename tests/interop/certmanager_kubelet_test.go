//go:build certmanager

// A sandbox runs no Pods. This stands in for the kubelet, the Services' endpoints and cluster DNS.

package interop

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	cmReconciler = "ferrule-reconciler"
	cmWebhook    = "ferrule-webhook"
	// On the loopback interface of the suite's network namespace. An EndpointSlice may not name 127.0.0.1.
	cmPodAddress = "198.18.0.1"
)

var cmServices = []string{"ferrule-host-selector", "ferrule-ipam", "ferrule-data-renderer"}

type cmKubelet struct {
	// By server: its TLS port, and the one with its probes and metrics. Pods share one network here.
	ports, httpPorts map[string]int
	// How often the services' names have changed their address.
	moves int
}

// runPods runs the four installed Deployments, and reports them as available once their probes pass.
func (c *cmCluster) runPods() {
	c.output("ip", "address", "replace", cmPodAddress+"/32", "dev", "lo")
	servers := append([]string{cmReconciler}, cmServices...)
	c.ports, c.httpPorts = map[string]int{}, map[string]int{}
	for _, name := range servers {
		c.ports[name], c.httpPorts[name] = cmPort(), cmPort()
	}
	c.moveServices()
	for _, name := range servers {
		var deployment appsv1.Deployment
		c.await("the Deployment "+name, func() error {
			return c.client.Get(c.Context(), client.ObjectKey{Namespace: c.system.namespace, Name: name}, &deployment)
		})
		pod := deployment.Spec.Template.Spec
		c.runPod(name, pod)
		c.await(name+" to be ready", func() error {
			_, err := c.fetch(name, pod.Containers[0].ReadinessProbe.HTTPGet.Path)
			return err
		})
		deployment.Status.Conditions = []appsv1.DeploymentCondition{{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue}}
		c.must(c.client.Status().Update(c.Context(), &deployment))
	}
	c.must(c.client.Create(c.Context(), &discoveryv1.EndpointSlice{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: c.system.namespace, Name: cmWebhook, Labels: map[string]string{discoveryv1.LabelServiceName: cmWebhook},
		},
		AddressType: discoveryv1.AddressTypeIPv4,
		Endpoints:   []discoveryv1.Endpoint{{Addresses: []string{cmPodAddress}}},
		Ports:       []discoveryv1.EndpointPort{{Name: new("webhook"), Port: new(int32(c.ports[cmReconciler]))}},
	}))
}

// runPod starts a server with its container's arguments, changing only ports and mount paths.
func (c *cmCluster) runPod(name string, pod corev1.PodSpec) {
	changes := []string{"[::]:50051", fmt.Sprintf("0.0.0.0:%d", c.ports[name]), "[::]:9440", fmt.Sprintf("127.0.0.1:%d", c.httpPorts[name])}
	for _, service := range cmServices {
		changes = append(changes, service+":50051", fmt.Sprintf("%s:%d", service, c.ports[service]))
	}
	for _, volume := range pod.Volumes {
		c.deliver(volume.Secret.SecretName)
		for _, mount := range pod.Containers[0].VolumeMounts {
			if mount.Name == volume.Name {
				changes = append(changes, mount.MountPath, c.volume(volume.Secret.SecretName))
			}
		}
	}
	args := []string{
		"--mount", "sh", "-c", `mount --bind "$0" /etc/hosts && exec "$@"`, filepath.Join(c.dir, "hosts"),
		os.Getenv("FERRULE"), "serve", strings.TrimPrefix(name, "ferrule-"),
	}
	for _, arg := range pod.Containers[0].Args {
		args = append(args, strings.NewReplacer(changes...).Replace(arg))
	}
	if name == cmReconciler {
		args = append(args, fmt.Sprintf("--webhook-port=%d", c.ports[name]),
			// What a pod finds beside its token.
			"--kubeconfig="+c.kubeconfigOf(pod.ServiceAccountName), "--leader-elect-namespace="+c.system.namespace)
	}
	// Only this level shows a failed attempt that a retry made good.
	c.start(name, []string{"RUST_LOG=info,ferrule_service=debug"}, "unshare", args...)
}

func (c *cmCluster) kubeconfigOf(serviceAccount string) string {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: c.system.namespace, Name: serviceAccount}}
	var token authenticationv1.TokenRequest
	c.must(c.client.SubResource("token").Create(c.Context(), account, &token))
	kubeconfig, err := clientcmd.LoadFromFile(c.kubeconfig())
	c.must(err)
	for user := range kubeconfig.AuthInfos {
		kubeconfig.AuthInfos[user] = &clientcmdapi.AuthInfo{Token: token.Status.Token}
	}
	path := filepath.Join(c.dir, serviceAccount+".kubeconfig")
	c.must(clientcmd.WriteToFile(*kubeconfig, path))
	return path
}

func (c *cmCluster) volume(secret string) string { return filepath.Join(c.dir, "volumes", secret) }

// deliver brings a Secret's volume up to date as a kubelet does: each file is a link through ..data,
// which one rename points at a new folder.
func (c *cmCluster) deliver(name string) {
	c.Helper()
	var secret corev1.Secret
	c.await("the Secret "+name, func() error {
		return c.client.Get(c.Context(), client.ObjectKey{Namespace: c.system.namespace, Name: name}, &secret)
	})
	in := func(elements ...string) string { return filepath.Join(c.volume(name), filepath.Join(elements...)) }
	c.must(os.MkdirAll(in(), 0o700))
	next, err := os.MkdirTemp(in(), "..")
	c.must(err)
	for key, content := range secret.Data {
		c.must(os.WriteFile(filepath.Join(next, key), content, 0o400))
	}
	last, err := os.Readlink(in("..data"))
	isNew := err != nil
	c.must(os.Symlink(filepath.Base(next), in("..next")))
	c.must(os.Rename(in("..next"), in("..data")))
	if !isNew {
		c.must(os.RemoveAll(in(last)))
		return
	}
	for key := range secret.Data {
		c.must(os.Symlink(filepath.Join("..data", key), in(key)))
	}
}

// moveServices gives the services' names another loopback address, and returns it. The reconciler then
// connects anew to the same processes, which it otherwise does only every five minutes.
func (c *cmCluster) moveServices() string {
	c.moves++
	address := fmt.Sprintf("127.0.1.%d", c.moves)
	// In place and at one length, since the file is mounted and in use.
	file, err := os.OpenFile(filepath.Join(c.dir, "hosts"), os.O_CREATE|os.O_WRONLY, 0o600)
	c.must(err)
	defer file.Close()
	_, err = fmt.Fprintf(file, "%-15s %s\n", address, strings.Join(cmServices, " "))
	c.must(err)
	return address
}

// fetch reads a probe or the metrics.
func (c *cmCluster) fetch(server, path string) ([]byte, error) {
	response, err := http.Get(fmt.Sprintf("http://127.0.0.1:%d%s", c.httpPorts[server], path))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if err := differ("the status of "+path, http.StatusOK, response.StatusCode); err != nil {
		return nil, err
	}
	return io.ReadAll(response.Body)
}
