package interop

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"text/template"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	utilyaml "sigs.k8s.io/cluster-api/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

const (
	firstImage  = "https://images.example.com/first.qcow2"
	secondImage = "https://images.example.com/second.qcow2"
)

// fleet is one test's namespace in one management cluster. Its Cluster has the namespace's name,
// which keeps the names of Nodes apart.
type fleet struct {
	*testing.T
	*management
	namespace string
}

// values are what a manifest in testdata is filled in with.
type values map[string]any

var fleets atomic.Int32

// newFleet makes a namespace with hosts, two pools, a data template and a workload kubeconfig.
func newFleet(t *testing.T, name string, hostCount int) *fleet {
	t.Parallel()
	return home.newFleet(t, name, hostCount)
}

func (m *management) newFleet(t *testing.T, name string, hostCount int) *fleet {
	f := &fleet{t, m, fmt.Sprintf("%s-%d", name, fleets.Add(1))}
	f.must(f.client.Create(f.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.namespace}}))
	f.apply("site.yaml", values{"Hosts": hostCount})
	for _, host := range f.list(hosts) {
		// The real operator makes a host the owner of its credentials.
		credentials := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: f.namespace, Name: host.GetName() + "-bmc"}}
		f.must(controllerutil.SetControllerReference(host.Unstructured, credentials, scheme))
		f.must(f.client.Create(f.Context(), credentials))
	}
	// Cluster API leaves a user's kubeconfig alone, and so has no use for the endpoint.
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
	return f
}

// apply creates the objects of a manifest in testdata.
func (f *fleet) apply(file string, given values) {
	f.Helper()
	// Should the kubeconfig go missing, the one that Cluster API generates still stays in the sandbox.
	server, err := url.Parse(home.config.Host)
	f.must(err)
	all := values{"Cluster": f.namespace, "Host": server.Hostname(), "Port": server.Port(), "Image": firstImage}
	for key, value := range given {
		all[key] = value
	}
	manifest, err := template.ParseFiles("testdata/" + file)
	f.must(err)
	var text bytes.Buffer
	f.must(manifest.Option("missingkey=error").Execute(&text, all))
	objects, err := utilyaml.ToUnstructured(text.Bytes())
	f.must(err)
	for _, object := range objects {
		object.SetNamespace(f.namespace)
		f.must(f.client.Create(f.Context(), &object))
	}
}

// provision makes a cluster of one control-plane machine and some workers, and waits for them.
func (f *fleet) provision(workers int, nodeReuse bool) servers {
	f.Helper()
	f.apply("machine-template.yaml", values{"Name": "control-plane", "NodeReuse": nodeReuse})
	f.apply("machine-template.yaml", values{"Name": "workers", "NodeReuse": nodeReuse})
	f.apply("cluster.yaml", values{"Workers": workers})
	return f.awaitRunning(workers, firstImage)
}

func (f *fleet) workers() string { return f.namespace + "-workers" }

func (f *fleet) scale(replicas int) {
	f.Helper()
	f.patch(deployments, f.workers(), fmt.Sprintf(`{"spec":{"replicas":%d}}`, replicas))
}

// server is what a Machine has been given.
type server struct {
	Host, Node, ProviderID, Index, Address, StorageAddress, Image string
	IsWorker                                                      bool
}

// servers are keyed by the Machine's name.
type servers map[string]server

func (s servers) workers() servers {
	workers := servers{}
	for name, server := range s {
		if server.IsWorker {
			workers[name] = server
		}
	}
	return workers
}

func (s servers) hosts() []string {
	var hosts []string
	for _, server := range s {
		hosts = append(hosts, server.Host)
	}
	slices.Sort(hosts)
	return hosts
}

// awaitRunning waits until the only Machines are one of the control plane and so many workers with
// this image, all Running, and no host or address is held for another.
func (f *fleet) awaitRunning(workers int, image string) servers {
	f.Helper()
	var found servers
	f.await(fmt.Sprintf("%d running workers", workers), func() error {
		found = servers{}
		all := f.list(machines)
		// The cheap test first: most polls end here.
		for _, machine := range all {
			if err := machine.expect("status.phase", "Running"); err != nil {
				return err
			}
		}
		if err := differ("Machines", workers+1, len(all)); err != nil {
			return err
		}
		for _, machine := range all {
			server, err := f.running(machine)
			if err != nil {
				return err
			}
			if server.IsWorker && server.Image != image {
				return fmt.Errorf("Machine %s runs %s", machine.GetName(), server.Image)
			}
			found[machine.GetName()] = server
		}
		var provisioned []string
		for _, host := range f.list(hosts) {
			if host.text("status.provisioning.state") != "available" {
				provisioned = append(provisioned, host.GetName())
			}
		}
		return errors.Join(
			differ("workers", workers, len(found.workers())),
			differ("hosts in use", found.hosts(), provisioned),
			differ("Metal3Data", len(found), len(f.list(m3Data))),
		)
	})
	return found
}

// running follows a Machine to its host, data, address and Node, and says where they disagree.
func (f *fleet) running(machine object) (server, error) {
	f.Helper()
	m3Machine := f.get(m3Machines, machine.text("spec.infrastructureRef.name"))
	if err := m3Machine.holds("Ready"); err != nil {
		return server{}, err
	}
	host := f.get(hosts, strings.TrimPrefix(m3Machine.GetAnnotations()["metal3.io/BareMetalHost"], f.namespace+"/"))
	data := f.get(m3Data, m3Machine.text("status.renderedData.name"))
	address := func(pool string) string {
		claim := f.get(ipClaims, data.GetName()+"-"+pool)
		return f.get(ipAddresses, claim.text("status.address.name")).text("spec.address")
	}
	workload := f
	if !f.ownNodes {
		// Nodes stay where they are when the cluster moves.
		workload = &fleet{f.T, home, f.namespace}
	}
	node := workload.get(nodes, machine.text("status.nodeRef.name"))
	_, isWorker := machine.GetLabels()[clusterv1.MachineDeploymentNameLabel]
	found := server{
		Host:           host.GetName(),
		Node:           node.GetName(),
		ProviderID:     machine.text("spec.providerID"),
		Index:          data.text("spec.index"),
		Address:        address("nodes"),
		StorageAddress: address("storage"),
		Image:          host.text("status.provisioning.image.url"),
		IsWorker:       isWorker,
	}
	return found, errors.Join(
		machine.holds(clusterv1.MachineInfrastructureReadyCondition),
		machine.expect("spec.providerID", fmt.Sprintf("metal3://%s/%s/%s", f.namespace, found.Host, m3Machine.GetName())),
		host.expect(
			"status.provisioning.state", "provisioned",
			"spec.consumerRef.name", m3Machine.GetName(),
			"spec.userData.name", machine.text("spec.bootstrap.dataSecretName"),
		),
		// The kubelet has its name and address from the rendered Secrets.
		node.expect(
			"spec.providerID", found.ProviderID,
			"status.addresses", fmt.Sprint([]map[string]string{
				{"type": "InternalIP", "address": found.Address},
				{"type": "InternalIP", "address": found.StorageAddress},
				{"type": "Hostname", "address": machine.GetName()},
			}),
		),
	)
}

// inventory returns the names, by kind, of everything in the namespace that is a Secret or has a CRD.
func (f *fleet) inventory() map[string][]string {
	f.Helper()
	found := map[string][]string{}
	for _, kind := range f.kinds {
		for _, object := range f.list(kind) {
			found[kind.Kind] = append(found[kind.Kind], object.GetName())
		}
	}
	return found
}
