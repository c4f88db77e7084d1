//go:build capm3

// A sandbox runs no Pods and no cert-manager. These stand in for both, so that manifests apply as published.

package interop

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// podAddress is on the loopback interface of the suite's own network namespace. An EndpointSlice may not name 127.0.0.1.
const podAddress = "198.18.0.1"

var (
	crdKind        = apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition")
	mutatingKind   = admissionv1.SchemeGroupVersion.WithKind("MutatingWebhookConfiguration")
	validatingKind = admissionv1.SchemeGroupVersion.WithKind("ValidatingWebhookConfiguration")
)

// webhookService has an authority of its own, so a call fails if another's caBundle is left in place.
type webhookService struct {
	client.ObjectKey
	certificate string
	chain, key  []byte
	port        int
}

func (c *capm3Cluster) newWebhookService(namespace, name, certificate string) webhookService {
	chain, key, err := cert.GenerateSelfSignedCertKey(name+"."+namespace+".svc", nil, nil)
	c.must(err)
	return webhookService{
		ObjectKey:   client.ObjectKey{Namespace: namespace, Name: name},
		certificate: namespace + "/" + certificate, chain: chain, key: key,
	}
}

// frontFerrule passes calls under the Service's name on to the sandbox's reconciler, whose certificate is for loopback.
func (c *capm3Cluster) frontFerrule() webhookService {
	var installed admissionv1.ValidatingWebhookConfiguration
	c.must(c.client.Get(c.Context(), client.ObjectKey{Name: "ferrule-validating"}, &installed))
	backend := installed.Webhooks[0].ClientConfig
	target, err := url.Parse(*backend.URL)
	c.must(err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(backend.CABundle)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: target.Scheme, Host: target.Host})
	proxy.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}

	service := c.newWebhookService("ferrule-system", "ferrule-webhook", "ferrule-webhook")
	pair, err := tls.X509KeyPair(service.chain, service.key)
	c.must(err)
	listener, err := tls.Listen("tcp", podAddress+":0", &tls.Config{Certificates: []tls.Certificate{pair}})
	c.must(err)
	service.port = listener.Addr().(*net.TCPAddr).Port
	server := &http.Server{Handler: proxy, ErrorLog: log.New(c.Output(), "", 0)}
	go func() { _ = server.Serve(listener) }()
	c.Cleanup(func() { _ = server.Close() })
	return service
}

// addCertManagerKinds lets Certificates and Issuers be stored.
func (c *capm3Cluster) addCertManagerKinds() {
	for _, name := range []string{"Certificate", "Issuer"} {
		plural := strings.ToLower(name) + "s"
		anything := &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}
		c.must(c.client.Create(c.Context(), &apiextensionsv1.CustomResourceDefinition{
			ObjectMeta: metav1.ObjectMeta{Name: plural + ".cert-manager.io"},
			Spec: apiextensionsv1.CustomResourceDefinitionSpec{
				Group: "cert-manager.io",
				Scope: apiextensionsv1.NamespaceScoped,
				Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: name, Plural: plural},
				Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
					Name: "v1", Served: true, Storage: true,
					Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: anything},
				}},
			},
		}))
	}
	c.await("cert-manager's kinds", func() error { return c.try("kubectl get certificates,issuers") })
}

// converge does what a cluster's controllers would do after the last command.
func (c *capm3Cluster) converge() {
	c.Helper()
	c.injectCA(c.ferrule)
	c.route(c.ferrule)
	var installed appsv1.DeploymentList
	c.must(c.client.List(c.Context(), &installed, client.InNamespace(c.ferrule.Namespace)))
	for _, deployment := range installed.Items {
		deployment.Status.ObservedGeneration = deployment.Generation
		deployment.Status.Conditions = []appsv1.DeploymentCondition{{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue}}
		c.must(c.client.Status().Update(c.Context(), &deployment))
	}
	for _, p := range c.upstream {
		c.injectCA(p.webhooks)
		c.route(p.webhooks)
		var deployment appsv1.Deployment
		c.must(c.client.Get(c.Context(), client.ObjectKey{Namespace: p.namespace, Name: p.prefix + "-controller-manager"}, &deployment))
		switch wanted := *deployment.Spec.Replicas > 0; {
		case wanted && p.stop == nil:
			c.startUpstream(p)
		case !wanted && p.stop != nil:
			p.stop()
		}
	}
}

// route gives a Service its endpoint, if the Service exists.
func (c *capm3Cluster) route(s webhookService) {
	var service corev1.Service
	err := c.client.Get(c.Context(), s.ObjectKey, &service)
	if apierrors.IsNotFound(err) {
		return
	}
	c.must(err)
	c.must(client.IgnoreAlreadyExists(c.client.Create(c.Context(), &discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Namespace: s.Namespace, Name: s.Name, Labels: map[string]string{discoveryv1.LabelServiceName: s.Name}},
		AddressType: discoveryv1.AddressTypeIPv4,
		Endpoints:   []discoveryv1.Endpoint{{Addresses: []string{podAddress}}},
		Ports:       []discoveryv1.EndpointPort{{Name: &service.Spec.Ports[0].Name, Port: new(int32(s.port))}},
	})))
}

// injectCA fills in the caBundle of whatever asks for this service's.
func (c *capm3Cluster) injectCA(s webhookService) {
	bundle := base64.StdEncoding.EncodeToString(s.chain)
	c.must(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		for _, o := range c.listAll(crdKind, mutatingKind, validatingKind) {
			if o.GetAnnotations()["cert-manager.io/inject-ca-from"] != s.certificate {
				continue
			}
			hooks, _ := o.field("webhooks").([]any)
			if conversion := o.field("spec.conversion.webhook"); conversion != nil {
				hooks = append(hooks, conversion)
			}
			stale := false
			for _, hook := range hooks {
				config := hook.(map[string]any)["clientConfig"].(map[string]any)
				stale = stale || config["caBundle"] != bundle
				config["caBundle"] = bundle
			}
			if stale {
				if err := c.client.Update(c.Context(), o.Unstructured, client.FieldOwner("cainjector")); err != nil {
					return err
				}
			}
		}
		return nil
	}))
}

// listAll returns these kinds' objects that belong to a provider, from the whole cluster.
func (c *capm3Cluster) listAll(kinds ...kind) []object {
	var objects []object
	for _, kind := range kinds {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(kind)
		c.must(c.client.List(c.Context(), list, client.HasLabels{"cluster.x-k8s.io/provider"}))
		for i := range list.Items {
			objects = append(objects, object{&list.Items[i]})
		}
	}
	return objects
}
