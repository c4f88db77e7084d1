//go:build kubeadm

package interop

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/util/cert"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/cmd/clusterctl/client/yamlprocessor"
	utilyaml "sigs.k8s.io/cluster-api/util/yaml"
)

const (
	firstVersion  = "v1.33.5"
	secondVersion = "v1.34.3"
)

var kubeadmControlPlanes = controlplanev1.GroupVersion.WithKind("KubeadmControlPlane")

// kubeadmCluster is the shipped cluster template, with three control-plane machines.
type kubeadmCluster struct {
	*workloadCluster
	workerCount int
}

// etcdCredentials must parse, though nothing uses them.
var etcdCredentials = sync.OnceValues(func() (chain, key []byte) {
	chain, key, err := cert.GenerateSelfSignedCertKey("etcd.example.com", nil, nil)
	utilruntime.Must(err)
	return chain, key
})

// newKubeadmCluster makes the hosts and all else that is there before the cluster.
func newKubeadmCluster(t *testing.T, name string, hostCount, workerCount int) *kubeadmCluster {
	f := newFleet(t, name, hostCount)
	// The control plane provider is to make the one that Ferrule uses.
	f.must(f.client.Delete(f.Context(), f.named(secrets, f.namespace+"-kubeconfig").Unstructured))
	chain, key := etcdCredentials()
	for suffix, data := range map[string]map[string][]byte{
		"-etcd":                  {corev1.TLSCertKey: chain},
		"-apiserver-etcd-client": {corev1.TLSCertKey: chain, corev1.TLSPrivateKeyKey: key},
	} {
		f.must(f.client.Create(f.Context(), &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: f.namespace, Name: f.namespace + suffix}, Data: data,
		}))
	}
	f.await("the hosts to be inspected", func() error {
		var errs []error
		for _, host := range f.list(hosts) {
			errs = append(errs, host.expect("status.provisioning.state", "available"))
		}
		return errors.Join(errs...)
	})
	return &kubeadmCluster{f.startWorkloadCluster(), workerCount}
}

// manifest fills in the shipped template, and adds node reuse, rollouts without surge, and an external etcd.
func (c *kubeadmCluster) manifest(image string) []unstructured.Unstructured {
	c.Helper()
	variables := map[string]string{
		"CLUSTER_NAME":                c.namespace,
		"KUBERNETES_VERSION":          firstVersion,
		"CONTROL_PLANE_MACHINE_COUNT": "3",
		"WORKER_MACHINE_COUNT":        strconv.Itoa(c.workerCount),
		"CLUSTER_APIENDPOINT_HOST":    c.endpoint.IP.String(),
		"CLUSTER_APIENDPOINT_PORT":    strconv.Itoa(c.endpoint.Port),
		"IMAGE_URL":                   image,
		"IMAGE_CHECKSUM":              image + ".sha256sum",
		"NODE_INTERFACE":              "eno1",
		"NODE_GATEWAY":                "192.0.2.1",
		"NODE_DNS_SERVER":             "192.0.2.2",
		// None to spare: a replacement needs the address of the machine before it.
		"NODE_FIRST_ADDRESS": "192.0.2.20",
		"NODE_LAST_ADDRESS":  fmt.Sprintf("192.0.2.%d", 22+c.workerCount),
	}
	text, err := os.ReadFile("../../deploy/clusterctl/cluster-template.yaml")
	c.must(err)
	text, err = yamlprocessor.NewSimpleProcessor().Process(text, func(name string) (string, error) {
		if value, ok := variables[name]; ok {
			return value, nil
		}
		return "", errors.New("not set")
	})
	c.must(err)
	objects, err := utilyaml.ToUnstructured(text)
	c.must(err)

	type fields = map[string]any
	strategy := func(limits fields) fields { return fields{"type": "RollingUpdate", "rollingUpdate": limits} }
	additions := map[string]fields{
		m3Templates.Kind: {"spec.nodeReuse": true},
		deployments.Kind: {"spec.rollout.strategy": strategy(fields{"maxSurge": int64(0), "maxUnavailable": int64(1)})},
		kubeadmControlPlanes.Kind: {
			"spec.rollout.strategy": strategy(fields{"maxSurge": int64(0)}),
			// RSA keys take seconds to make on a busy machine.
			"spec.kubeadmConfigSpec.clusterConfiguration.encryptionAlgorithm": "ECDSA-P256",
			// The provider dials no etcd that it does not manage.
			"spec.kubeadmConfigSpec.clusterConfiguration.etcd.external": fields{
				"endpoints": []any{"https://etcd.example.com:2379"},
				"caFile":    "/etc/kubernetes/pki/etcd/ca.crt",
				"certFile":  "/etc/kubernetes/pki/apiserver-etcd-client.crt",
				"keyFile":   "/etc/kubernetes/pki/apiserver-etcd-client.key",
			},
		},
	}
	for _, o := range objects {
		o.SetNamespace(c.namespace)
		for path, value := range additions[o.GetKind()] {
			c.must(unstructured.SetNestedField(o.Object, value, strings.Split(path, ".")...))
		}
	}
	return objects
}

func (c *kubeadmCluster) create() {
	c.Helper()
	for _, o := range c.manifest(firstImage) {
		c.must(c.client.Create(c.Context(), &o))
	}
}

// bringUp creates the cluster, and waits until Cluster API counts it as available.
func (c *kubeadmCluster) bringUp() servers {
	c.Helper()
	c.create()
	c.awaitUpToDate(kubeadmControlPlanes, c.namespace, 3)
	c.awaitUpToDate(deployments, c.workers(), c.workerCount)
	return c.awaitAvailable(firstImage, firstVersion)
}

// nextTemplate makes a copy of a machine template that has the second image, and returns its name.
func (c *kubeadmCluster) nextTemplate(name string) string {
	c.Helper()
	all := c.manifest(secondImage)
	next := all[slices.IndexFunc(all, func(o unstructured.Unstructured) bool {
		return o.GetKind() == m3Templates.Kind && o.GetName() == name
	})]
	next.SetName(name + "-next")
	c.must(c.client.Create(c.Context(), &next))
	return next.GetName()
}

func (c *kubeadmCluster) upgradeControlPlane() {
	c.Helper()
	c.patch(kubeadmControlPlanes, c.namespace, fmt.Sprintf(
		`{"spec":{"version":%q,"machineTemplate":{"spec":{"infrastructureRef":{"name":%q}}}}}`,
		secondVersion, c.nextTemplate(c.namespace+"-control-plane")))
}

func (c *kubeadmCluster) upgradeWorkers() {
	c.Helper()
	c.patch(deployments, c.workers(), fmt.Sprintf(
		`{"spec":{"template":{"spec":{"version":%q,"infrastructureRef":{"name":%q}}}}}`,
		secondVersion, c.nextTemplate(c.workers())))
}

// awaitUpToDate waits machine by machine, since the providers pause between them.
func (c *kubeadmCluster) awaitUpToDate(kind kind, name string, count int) {
	c.Helper()
	for wanted := 1; wanted <= count; wanted++ {
		c.await(fmt.Sprintf("machine %d of the %s", wanted, kind.Kind), func() error {
			group := c.get(kind, name)
			if got, _ := group.field("status.upToDateReplicas").(int64); int(got) < wanted {
				return group.expect("status.upToDateReplicas", strconv.Itoa(wanted))
			}
			return group.expect("status.observedGeneration", group.text("metadata.generation"))
		})
	}
}

// awaitAvailable waits until every Machine runs this image and version, and no host is held for another.
func (c *kubeadmCluster) awaitAvailable(image, version string) servers {
	c.Helper()
	var found servers
	c.await("the cluster to be available at "+version, func() error {
		if err := errors.Join(
			c.get(kubeadmControlPlanes, c.namespace).expect("status.availableReplicas", "3", "status.upToDateReplicas", "3"),
			c.get(deployments, c.workers()).expect("status.availableReplicas", strconv.Itoa(c.workerCount)),
			c.get(clusters, c.namespace).holds(clusterv1.ClusterAvailableCondition),
		); err != nil {
			return err
		}
		found = servers{}
		var errs []error
		for _, machine := range c.list(machines) {
			server, err := c.serverOf(machine)
			found[machine.GetName()] = server
			errs = append(errs, err, machine.expect("spec.version", version), differ("the image", image, server.Image))
		}
		return errors.Join(append(errs,
			differ("Machines and workers", []int{3 + c.workerCount, c.workerCount}, []int{len(found), len(found.workers())}),
			differ("claimed hosts", found.hosts(), c.hostsWith("spec.consumerRef.kind", m3Machines.Kind)),
			differ("reserved hosts", nil, c.hostsWith("spec.consumerRef.kind", clusters.Kind)),
			differ("addresses", len(found), len(c.list(ipAddresses))),
		)...)
	})
	return found
}

// serverOf follows a Machine to its host and Node, and says where they disagree.
func (c *kubeadmCluster) serverOf(machine object) (server, error) {
	c.Helper()
	node := c.get(nodes, machine.text("status.nodeRef.name"))
	host := c.get(hosts, node.GetAnnotations()[nodeHost])
	m3Machine := c.get(m3Machines, machine.text("spec.infrastructureRef.name"))
	claim := c.get(ipClaims, m3Machine.text("status.renderedData.name")+"-"+c.namespace)
	_, isWorker := machine.GetLabels()[clusterv1.MachineDeploymentNameLabel]
	found := server{
		Host:       host.GetName(),
		Node:       node.GetName(),
		ProviderID: fmt.Sprintf("metal3://%s/%s/%s", c.namespace, host.GetName(), m3Machine.GetName()),
		Address:    c.get(ipAddresses, claim.text("status.address.name")).text("spec.address"),
		Image:      host.text("status.provisioning.image.url"),
		IsWorker:   isWorker,
	}
	return found, errors.Join(
		machine.expect("spec.providerID", found.ProviderID),
		m3Machine.holds("Ready"),
		host.expect("spec.consumerRef.name", m3Machine.GetName(), "spec.userData.name", machine.text("spec.bootstrap.dataSecretName")),
		node.expect("status.addresses", fmt.Sprint([]map[string]string{
			{"type": "InternalIP", "address": found.Address},
			{"type": "Hostname", "address": machine.GetName()},
		})),
	)
}

// hostsWith returns the sorted names of the hosts that have this text at a path.
func (f *fleet) hostsWith(path, text string) []string {
	f.Helper()
	var names []string
	for _, host := range f.list(hosts) {
		if host.text(path) == text {
			names = append(names, host.GetName())
		}
	}
	return names
}

// annotateHosts takes the value as JSON, so null removes it.
func (f *fleet) annotateHosts(names []string, key, value string) {
	f.Helper()
	for _, name := range names {
		f.patch(hosts, name, fmt.Sprintf(`{"metadata":{"annotations":{%q:%s}}}`, key, value))
	}
}

// kubeadmRuns counts the Nodes by how they came into the cluster.
func (c *kubeadmCluster) kubeadmRuns(all servers) map[string]int {
	runs := map[string]int{}
	for _, server := range all {
		runs[c.get(nodes, server.Node).GetAnnotations()[kubeadmRan]]++
	}
	return runs
}
