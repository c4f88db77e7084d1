//go:build tracing

package interop

import (
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "sigs.k8s.io/cluster-api/util/yaml"
)

const (
	collectorName = "ferrule-collector"
	// It stands for the Collector's Service, and for its pod.
	collectorHost = "127.0.0.1"
)

// monitoring is what the monitoring overlay installs.
var monitoring []unstructured.Unstructured

// The sandboxes start before any test, and their servers inherit this process's environment.
func init() {
	if err := exportAsShipped(); err != nil {
		log.Fatal(err)
	}
}

// exportAsShipped sets the variables that the overlay gives a server.
func exportAsShipped() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, each := range interfaces {
		// Outside the namespace, the shipped port may be someone else's collector.
		if each.Flags&net.FlagUp != 0 && each.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("%s is up: run this suite through ./real, which leaves it only loopback", each.Name)
		}
	}
	kustomize := exec.Command("kubectl", "kustomize", "../../deploy/overlays/monitoring")
	kustomize.Stderr = os.Stderr
	text, err := kustomize.Output()
	if err != nil {
		return fmt.Errorf("kubectl kustomize: %w", err)
	}
	if monitoring, err = utilyaml.ToUnstructured(text); err != nil {
		return err
	}
	var reconciler appsv1.Deployment
	if err := shipped("Deployment", "ferrule-reconciler", &reconciler); err != nil {
		return err
	}
	for name, value := range podEnvironment(reconciler.Spec.Template.Spec.Containers[0], collectorHost) {
		if strings.HasPrefix(name, "OTEL_") {
			if err := os.Setenv(name, strings.Replace(value, "//"+collectorName+":", "//"+collectorHost+":", 1)); err != nil {
				return err
			}
		}
	}
	return nil
}

func shipped(kind, name string, into any) error {
	for _, object := range monitoring {
		if object.GetKind() == kind && object.GetName() == name {
			return runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, into)
		}
	}
	return fmt.Errorf("the monitoring overlay has no %s %s", kind, name)
}

const podName = "the-pod"

// podEnvironment returns the variables that a kubelet would give the container.
func podEnvironment(container corev1.Container, podIP string) map[string]string {
	fields := map[string]string{"metadata.name": podName, "status.podIP": podIP}
	all := map[string]string{}
	for _, variable := range container.Env {
		value := variable.Value
		for name, earlier := range all {
			value = strings.ReplaceAll(value, "$("+name+")", earlier)
		}
		if from := variable.ValueFrom; from != nil && from.FieldRef != nil {
			value = fields[from.FieldRef.FieldPath]
		}
		all[variable.Name] = value
	}
	return all
}
