package interop

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	oldbootstrap "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta1"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	oldcontrolplane "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta1"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	oldcore "sigs.k8s.io/cluster-api/api/core/v1beta1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	oldestipam "sigs.k8s.io/cluster-api/api/ipam/v1alpha1"
	oldipam "sigs.k8s.io/cluster-api/api/ipam/v1beta1"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"
	"sigs.k8s.io/cluster-api/bootstrap/kubeadm/reconcilers/kubeadmconfig"
	bootstraphooks "sigs.k8s.io/cluster-api/bootstrap/kubeadm/webhooks/admission"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	"sigs.k8s.io/cluster-api/controlplane/kubeadm/reconcilers/kubeadmcontrolplane"
	controlplanehooks "sigs.k8s.io/cluster-api/controlplane/kubeadm/webhooks/admission"
	"sigs.k8s.io/cluster-api/core/reconcilers/cluster"
	"sigs.k8s.io/cluster-api/core/reconcilers/clusterclass"
	"sigs.k8s.io/cluster-api/core/reconcilers/machine"
	"sigs.k8s.io/cluster-api/core/reconcilers/machinedeployment"
	"sigs.k8s.io/cluster-api/core/reconcilers/machinehealthcheck"
	"sigs.k8s.io/cluster-api/core/reconcilers/machineset"
	topologycluster "sigs.k8s.io/cluster-api/core/reconcilers/topology/cluster"
	topologydeployment "sigs.k8s.io/cluster-api/core/reconcilers/topology/machinedeployment"
	topologyset "sigs.k8s.io/cluster-api/core/reconcilers/topology/machineset"
	"sigs.k8s.io/cluster-api/core/setup"
	corehooks "sigs.k8s.io/cluster-api/core/webhooks/admission"
	"sigs.k8s.io/cluster-api/util/index"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

var scheme = func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	groups := runtime.NewSchemeBuilder(
		clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme, runtimev1.AddToScheme,
		clusterv1.AddToScheme, ipamv1.AddToScheme, bootstrapv1.AddToScheme, controlplanev1.AddToScheme,
		// These are not served, but the webhooks do not start without them.
		oldcore.AddToScheme, oldipam.AddToScheme, oldestipam.AddToScheme, oldbootstrap.AddToScheme, oldcontrolplane.AddToScheme,
	)
	utilruntime.Must(groups.AddToScheme(scheme))
	return scheme
}()

// startClusterAPI runs the core and kubeadm providers, with their webhooks, until ctx ends.
func (m *management) startClusterAPI(ctx context.Context, running *sync.WaitGroup, release release) error {
	// No kubeadm runs, and this is how the control plane provider sees that it has.
	initialized := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "kubeadm-config"}}
	if err := m.client.Create(ctx, initialized); err != nil {
		return err
	}
	hooks, err := release.webhooks()
	if err != nil {
		return err
	}
	if err := hooks.Install(m.config); err != nil {
		return err
	}
	running.Go(func() {
		<-ctx.Done()
		_ = hooks.Cleanup()
	})
	name := filepath.Base(m.dir)
	manager, err := ctrl.NewManager(m.config, ctrl.Options{
		Scheme:     scheme,
		Logger:     ctrl.Log.WithName(name),
		Cache:      setup.ManagerCacheOptions(scheme, name, "", 10*time.Minute),
		Client:     setup.ManagerClientOptions(),
		Controller: config.Controller{SkipNameValidation: new(true)},
		Metrics:    metrics.Options{BindAddress: "0"},
		WebhookServer: webhook.NewServer(webhook.Options{
			Host: hooks.LocalServingHost, Port: hooks.LocalServingPort, CertDir: hooks.LocalServingCertDir,
		}),
	})
	if err != nil {
		return err
	}
	if err := register(ctx, manager); err != nil {
		return err
	}
	running.Go(func() {
		if err := manager.Start(ctx); err != nil && ctx.Err() == nil {
			fmt.Fprintf(os.Stderr, "Cluster API stopped in %s: %v\n", name, err)
		}
	})
	return wait.PollUntilContextTimeout(ctx, interval, patience, true, func(context.Context) (bool, error) {
		return manager.GetWebhookServer().StartedChecker()(nil) == nil, nil
	})
}

func register(ctx context.Context, manager ctrl.Manager) error {
	const grace = 5 * time.Minute
	cached, live := manager.GetClient(), manager.GetAPIReader()
	options := controller.Options{MaxConcurrentReconciles: 10}
	workloads, err := clustercache.SetupWithManager(ctx, manager, clustercache.Options{
		SecretClient: cached,
		Cache:        setup.ClusterCacheCacheOptions(),
		Client:       setup.ClusterCacheClientOptions("interop", 100, 200),
	}, options)
	if err != nil {
		return err
	}
	errs := []error{index.AddDefaultIndexes(ctx, manager)}
	for _, reconciler := range []interface {
		SetupWithManager(context.Context, ctrl.Manager, controller.Options) error
	}{
		&cluster.Reconciler{Client: cached, APIReader: live, ClusterCache: workloads, RemoteConnectionGracePeriod: grace},
		&machine.Reconciler{Client: cached, APIReader: live, ClusterCache: workloads, RemoteConditionsGracePeriod: grace},
		&machineset.Reconciler{
			Client: cached, APIReader: live, ClusterCache: workloads,
			PreflightChecks: sets.New(clusterv1.MachineSetPreflightCheckAll),
		},
		&machinedeployment.Reconciler{Client: cached, APIReader: live},
		&machinehealthcheck.Reconciler{Client: cached, ClusterCache: workloads},
		&clusterclass.Reconciler{Client: cached},
		&topologycluster.Reconciler{Client: cached, APIReader: live, ClusterCache: workloads},
		&topologydeployment.Reconciler{Client: cached, APIReader: live},
		&topologyset.Reconciler{Client: cached, APIReader: live},
		&kubeadmconfig.Reconciler{
			Client: cached, SecretCachingClient: cached, APIReader: live, ClusterCache: workloads,
			TokenTTL: kubeadmconfig.DefaultTokenTTL,
		},
		&kubeadmcontrolplane.Reconciler{
			Client: cached, SecretCachingClient: cached, APIReader: live, ClusterCache: workloads,
			EtcdDialTimeout: time.Second, EtcdCallTimeout: time.Second, EtcdLogger: zap.NewNop(),
			RemoteConditionsGracePeriod: grace,
		},
	} {
		errs = append(errs, reconciler.SetupWithManager(ctx, manager, options))
	}
	for _, hook := range []interface{ SetupWebhookWithManager(ctrl.Manager) error }{
		&corehooks.Cluster{Client: cached, ClusterCacheReader: workloads},
		&corehooks.ClusterClass{Client: cached},
		&corehooks.Machine{},
		&corehooks.MachineSet{},
		&corehooks.MachineDeployment{},
		&corehooks.MachineHealthCheck{},
		&corehooks.IPAddress{Client: live},
		&corehooks.IPAddressClaim{},
		&bootstraphooks.KubeadmConfig{},
		&bootstraphooks.KubeadmConfigTemplate{},
		&controlplanehooks.KubeadmControlPlane{},
		&controlplanehooks.KubeadmControlPlaneTemplate{},
	} {
		errs = append(errs, hook.SetupWebhookWithManager(manager))
	}
	return errors.Join(errs...)
}
