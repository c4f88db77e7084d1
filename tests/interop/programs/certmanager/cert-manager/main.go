// Command cert-manager runs cert-manager's controllers, CA injector and webhook in one process, against
// the cluster in KUBECONFIG. Their own main packages are in modules that the Go proxy does not serve.
package main

import (
	"context"
	"errors"
	"flag"
	"os"
	"regexp"
	"testing"

	"github.com/cert-manager/cert-manager/pkg/api"
	"github.com/cert-manager/cert-manager/pkg/controller"
	"github.com/cert-manager/cert-manager/pkg/controller/cainjector"
	"github.com/cert-manager/cert-manager/pkg/webhook/server"
	webhook "github.com/cert-manager/cert-manager/test/webhook"
	corev1 "k8s.io/api/core/v1"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	// These register what self-signed and CA issuers need. No issuer that dials out is linked in.
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificaterequests/approver"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificaterequests/ca"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificaterequests/selfsigned"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/issuing"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/keymanager"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/readiness"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/requestmanager"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/revisionmanager"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/trigger"
	_ "github.com/cert-manager/cert-manager/pkg/controller/issuers"
	_ "github.com/cert-manager/cert-manager/pkg/issuer/ca"
	_ "github.com/cert-manager/cert-manager/pkg/issuer/selfsigned"
)

var port = flag.Int("webhook-port", 0, "where the webhook listens, on every interface; other arguments are its own flags")

// The webhook's only public constructor takes a *testing.T.
func main() {
	testing.Main(regexp.MatchString, []testing.InternalTest{{Name: "cert-manager", F: run}}, nil, nil)
}

func run(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx, kubeconfig := t.Context(), os.Getenv("KUBECONFIG")
	webhook.StartWebhookServer(t, append(flag.Args(), "--kubeconfig="+kubeconfig), func(s *server.Server) {
		s.ListenAddr, s.HealthzAddr = *port, nil
	})

	must(errors.Join(api.AddToScheme(scheme.Scheme), apiextensions.AddToScheme(scheme.Scheme)))
	// The injector takes its field manager's name from the user agent.
	runner, err := ctrl.NewManager(rest.AddUserAgent(ctrl.GetConfigOrDie(), "cainjector"), ctrl.Options{
		Metrics: metrics.Options{BindAddress: "0"},
		// It watches only their metadata, so a cache of their content could lag behind an event.
		Client: client.Options{Cache: &client.CacheOptions{DisableFor: []client.Object{&corev1.Secret{}}}},
	})
	must(err)
	must(cainjector.RegisterAllInjectors(ctx, runner, cainjector.SetupOptions{
		EnableCertificatesDataSource: true,
		EnabledReconcilersFor: map[string]bool{
			cainjector.MutatingWebhookConfigurationName:   true,
			cainjector.ValidatingWebhookConfigurationName: true,
			cainjector.CustomResourceDefinitionName:       true,
		},
	}))

	factory, err := controller.NewContextFactory(ctx, controller.ContextOptions{Kubeconfig: kubeconfig, KubernetesAPIQPS: -1})
	must(err)
	for _, construct := range controller.Known() {
		loop, err := construct(factory)
		must(err)
		must(runner.Add(manager.RunnableFunc(func(ctx context.Context) error { return loop.Run(5, ctx) })))
	}
	shared, err := factory.Build()
	must(err)
	shared.SharedInformerFactory.Start(ctx.Done())
	shared.KubeSharedInformerFactory.Start(ctx.Done())
	must(runner.Start(ctx))
}
