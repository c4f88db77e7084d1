package interop

import (
	"fmt"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	interval = time.Second
	patience = 5 * time.Minute
)

type kind = schema.GroupVersionKind

var (
	core  = schema.GroupVersion{Group: "cluster.x-k8s.io", Version: "v1beta2"}
	infra = schema.GroupVersion{Group: "infrastructure.cluster.x-k8s.io", Version: "v1beta2"}
	ipam  = schema.GroupVersion{Group: "ipam.metal3.io", Version: "v1alpha1"}
	bmo   = schema.GroupVersion{Group: "metal3.io", Version: "v1alpha1"}

	clusters     = core.WithKind("Cluster")
	machines     = core.WithKind("Machine")
	deployments  = core.WithKind("MachineDeployment")
	healthChecks = core.WithKind("MachineHealthCheck")
	m3Clusters   = infra.WithKind("Metal3Cluster")
	m3Machines   = infra.WithKind("Metal3Machine")
	m3Templates  = infra.WithKind("Metal3MachineTemplate")
	m3Data       = infra.WithKind("Metal3Data")
	remediations = infra.WithKind("Metal3Remediation")
	pools        = ipam.WithKind("IPPool")
	ipClaims     = ipam.WithKind("IPClaim")
	ipAddresses  = ipam.WithKind("IPAddress")
	hosts        = bmo.WithKind("BareMetalHost")

	capiClaims    = kind{Group: "ipam.cluster.x-k8s.io", Version: "v1beta2", Kind: "IPAddressClaim"}
	capiAddresses = kind{Group: "ipam.cluster.x-k8s.io", Version: "v1beta2", Kind: "IPAddress"}
	secrets       = kind{Version: "v1", Kind: "Secret"}
	nodes         = kind{Version: "v1", Kind: "Node"}
)

// object is any object. Ferrule's kinds have no Go types.
type object struct{ *unstructured.Unstructured }

// field returns the value at a dotted path, or nil.
func (o object) field(path string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(o.Object, strings.Split(path, ".")...)
	return value
}

// text returns the value at a dotted path as text, which is empty if there is none.
func (o object) text(path string) string {
	if value := o.field(path); value != nil {
		return fmt.Sprint(value)
	}
	return ""
}

// expect says how the object differs from pairs of a path and its text.
func (o object) expect(pairs ...string) error {
	for i := 0; i < len(pairs); i += 2 {
		if got := o.text(pairs[i]); got != pairs[i+1] {
			return fmt.Errorf("%s %s has %s %q, not %q; its conditions: %s",
				o.GetKind(), o.GetName(), pairs[i], got, pairs[i+1], o.text("status.conditions"))
		}
	}
	return nil
}

// holds says why the object's condition is not true.
func (o object) holds(condition string) error {
	all, _ := o.field("status.conditions").([]any)
	for _, each := range all {
		if each := each.(map[string]any); each["type"] == condition && each["status"] == "True" {
			return nil
		}
	}
	return fmt.Errorf("%s %s is not %s: %v", o.GetKind(), o.GetName(), condition, all)
}

func (f *fleet) named(kind kind, name string) object {
	o := object{&unstructured.Unstructured{}}
	o.SetGroupVersionKind(kind)
	o.SetName(name)
	if kind != nodes {
		o.SetNamespace(f.namespace)
	}
	return o
}

// get returns an object, which has only its name if it does not exist.
func (f *fleet) get(kind kind, name string) object {
	f.Helper()
	o := f.named(kind, name)
	if name != "" {
		f.must(client.IgnoreNotFound(f.client.Get(f.Context(), client.ObjectKeyFromObject(o), o.Unstructured)))
	}
	return o
}

func (f *fleet) list(kind kind, options ...client.ListOption) []object {
	f.Helper()
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind)
	f.must(f.client.List(f.Context(), list, append(options, client.InNamespace(f.namespace))...))
	var objects []object
	for i := range list.Items {
		objects = append(objects, object{&list.Items[i]})
	}
	return objects
}

func (f *fleet) patch(kind kind, name, patch string) {
	f.Helper()
	f.must(f.client.Patch(f.Context(), f.named(kind, name).Unstructured, client.RawPatch(types.MergePatchType, []byte(patch))))
}

func (f *fleet) patchStatus(kind kind, name, status string) {
	f.Helper()
	patch := client.RawPatch(types.MergePatchType, []byte(`{"status":`+status+`}`))
	f.must(f.client.Status().Patch(f.Context(), f.named(kind, name).Unstructured, patch))
}

func (f *fleet) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// await polls until unmet returns no error.
func (f *fleet) await(what string, unmet func() error) {
	f.Helper()
	start := time.Now()
	for err := unmet(); err != nil; err = unmet() {
		if time.Since(start) > patience {
			f.Fatalf("gave up waiting for %s: %v", what, err)
		}
		time.Sleep(interval)
	}
	f.Logf("waited %.0f s for %s", time.Since(start).Seconds(), what)
}

// differ says how two values differ. An empty collection equals a missing one.
func differ[T any](what string, want, got T) error {
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		return fmt.Errorf("%s (-want +got):\n%s", what, diff)
	}
	return nil
}
