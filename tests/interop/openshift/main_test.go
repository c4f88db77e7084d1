// Package openshift runs OpenShift's own Machine API controllers beside Ferrule's OpenShift front end.
// It is a module of its own, as those want older Kubernetes libraries than Cluster API does.
package openshift

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/openshift/api/features"
	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/component-base/featuregate"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/yaml"
)

// home is the only namespace that Ferrule watches.
const home = "openshift-machine-api"

func TestMain(m *testing.M) {
	log.SetLogger(klog.Background())
	if err := machinev1.Install(scheme.Scheme); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// cluster is a sandbox without OpenShift's simulated controllers.
type cluster struct {
	*testing.T
	config *rest.Config
	client client.Client
}

func start(t *testing.T) *cluster {
	c, dir, crds := &cluster{T: t}, t.TempDir(), t.TempDir()
	for _, pattern := range []string{"foreign/metal3.io_*.yaml", "openshift/*.yaml", "openshift-remediation/*.yaml"} {
		files, err := filepath.Glob(filepath.Join(os.Getenv("FERRULE_REFERENCE_DIR"), "crds", pattern))
		c.must(err)
		for _, file := range files {
			c.must(os.Symlink(file, filepath.Join(crds, filepath.Base(file))))
		}
	}
	sandbox := exec.Command(os.Getenv("FERRULE"), "sandbox", "--front-end=openshift", "--without=machine-api",
		"--dir", dir, "--crds", crds)
	sandbox.Stderr = os.Stderr
	sandbox.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	stdout, err := sandbox.StdoutPipe()
	c.must(err)
	c.must(sandbox.Start())
	t.Cleanup(func() {
		c.must(errors.Join(sandbox.Process.Signal(syscall.SIGTERM), sandbox.Wait()))
		if text, _ := os.ReadFile(filepath.Join(dir, "ferrule-reconciler.log")); t.Failed() {
			t.Logf("the reconciler's log:\n%s", text)
		}
	})
	if line, err := bufio.NewReader(stdout).ReadString('\n'); !strings.HasPrefix(line, "ready") {
		t.Fatalf("the sandbox did not start: read %q, %v", line, err)
	}
	c.config, err = clientcmd.BuildConfigFromFlags("", filepath.Join(dir, "kubeconfig"))
	c.must(err)
	c.config.QPS = -1
	c.client, err = client.New(c.config, client.Options{})
	c.must(err)
	c.create(home, `{apiVersion: v1, kind: Secret, metadata: {name: worker-user-data-managed}, stringData: {userData: "{}"}}`)
	return c
}

type adder func(manager.Manager, manager.Options, featuregate.MutableFeatureGate) error

func ungated(add func(manager.Manager, manager.Options) error) adder {
	return func(m manager.Manager, options manager.Options, _ featuregate.MutableFeatureGate) error {
		return add(m, options)
	}
}

// run starts controllers for one namespace. They listen on no port.
func (c *cluster) run(namespace string, controllers ...adder) {
	reused := true
	options := manager.Options{
		Cache:      cache.Options{DefaultNamespaces: map[string]cache.Config{namespace: {}}},
		Metrics:    metrics.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: &reused},
	}
	m, err := manager.New(c.config, options)
	c.must(err)
	gate := featuregate.NewFeatureGate()
	c.must(gate.Add(map[featuregate.Feature]featuregate.FeatureSpec{
		featuregate.Feature(features.FeatureGateMachineAPIMigration): {PreRelease: featuregate.Alpha},
	}))
	for _, add := range controllers {
		c.must(add(m, options, gate))
	}
	ended := make(chan error)
	go func() { ended <- m.Start(c.Context()) }()
	c.Cleanup(func() { c.must(<-ended) })
}

func (c *cluster) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

// eventually waits until check has no complaint.
func (c *cluster) eventually(check func() error) {
	c.Helper()
	ctx, cancel := context.WithTimeout(c.Context(), 90*time.Second)
	defer cancel()
	for err := check(); err != nil; err = check() {
		if ctx.Err() != nil {
			c.Fatal(err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func unless(holds bool, format string, args ...any) error {
	if holds {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// create makes the object that the YAML describes.
func (c *cluster) create(namespace, format string, args ...any) *unstructured.Unstructured {
	c.Helper()
	object := &unstructured.Unstructured{}
	c.must(yaml.Unmarshal(fmt.Appendf(nil, format, args...), &object.Object))
	object.SetNamespace(namespace)
	c.must(c.client.Create(c.Context(), object))
	return object
}

func (c *cluster) merge(text string) client.Patch {
	patch, err := yaml.YAMLToJSON([]byte(text))
	c.must(err)
	return client.RawPatch(types.MergePatchType, patch)
}

func (c *cluster) patch(object client.Object, text string) {
	c.Helper()
	c.must(c.client.Patch(c.Context(), object, c.merge(text)))
}

func (c *cluster) patchStatus(object client.Object, text string) {
	c.Helper()
	c.must(c.client.Status().Patch(c.Context(), object, c.merge("status: "+text)))
}

// refresh reads the object again, and says whether it still exists.
func (c *cluster) refresh(object client.Object) bool {
	c.Helper()
	err := c.client.Get(c.Context(), client.ObjectKeyFromObject(object), object)
	c.must(client.IgnoreNotFound(err))
	return err == nil
}

// addHost makes host h<number>, whose Node is n<number>.
func (c *cluster) addHost(number int, annotations string) *unstructured.Unstructured {
	c.Helper()
	c.create(home, `{apiVersion: v1, kind: Secret, metadata: {name: bmc%d}, stringData: {password: example}}`, number)
	return c.create(home, `
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata:
  name: h%[1]d
  annotations: {
    inspect.metal3.io/hardwaredetails: '{"hostname": "n%[1]d", "nics": [{"name": "a"}, {"name": "b", "ip": "192.0.2.1%[1]d"}]}',
    %[2]s}
spec:
  online: false
  bootMACAddress: "00:00:5e:00:53:0%[1]d"
  bmc: {address: "redfish://198.51.100.1%[1]d/", credentialsName: bmc%[1]d}`, number, annotations)
}

// addPod makes a Pod that ends as soon as it is evicted, as there is no kubelet to end it.
func (c *cluster) addPod(namespace, node, metadata string) *unstructured.Unstructured {
	c.Helper()
	pod := c.create(namespace, `{apiVersion: v1, kind: Pod, metadata: %s, spec: {
  nodeName: %s, terminationGracePeriodSeconds: 0, containers: [{name: c, image: example}]}}`, metadata, node)
	c.patchStatus(pod, `{phase: Running, conditions: [{type: Ready, status: "True"}]}`)
	return pod
}

const providerSpec = `{value: {customDeploy: {method: install_coreos}, userData: {name: worker-user-data-managed}}}`
