// Package interop runs Cluster API's own controllers and clusterctl against Ferrule.
// README.md says what is real and what is simulated.
package interop

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"testing"

	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"
	"sigs.k8s.io/cluster-api/feature"
	ctrl "sigs.k8s.io/controller-runtime"
)

// The two management clusters. Every test has a namespace in home; only a move uses away.
var home, away *management

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) error {
	for _, name := range []string{"FERRULE", "FERRULE_REFERENCE_DIR"} {
		if os.Getenv(name) == "" {
			return fmt.Errorf("%s is not set: see README.md", name)
		}
	}
	// Memory is to spare here, and processor time is not.
	debug.SetGCPercent(400)
	dir, err := os.MkdirTemp("", "ferrule-interop-")
	if err != nil {
		return err
	}
	if err := runIn(dir, m); err != nil {
		return fmt.Errorf("%w; the logs are in %s", err, dir)
	}
	return os.RemoveAll(dir)
}

func runIn(dir string, m *testing.M) error {
	log, err := os.Create(filepath.Join(dir, "cluster-api.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	logger := textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(log)))
	ctrl.SetLogger(logger)
	klog.SetLogger(logger)
	if err := feature.MutableGates.Set("ClusterTopology=true"); err != nil {
		return err
	}
	release, err := readRelease()
	if err != nil {
		return err
	}
	crds := filepath.Join(dir, "crds")
	if err := release.writeCRDs(crds); err != nil {
		return err
	}

	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	if home, err = startSandbox(ctx, &running, filepath.Join(dir, "home"), crds); err != nil {
		return err
	}
	if away, err = startSandbox(ctx, &running, filepath.Join(dir, "away"), crds); err != nil {
		return err
	}
	for _, cluster := range []*management{home, away} {
		if err := cluster.awaitSandbox(ctx); err != nil {
			return err
		}
		if err := cluster.startClusterAPI(ctx, &running, release); err != nil {
			return fmt.Errorf("cannot start Cluster API: %w", err)
		}
	}
	if code := m.Run(); code != 0 {
		return fmt.Errorf("the tests ended with status %d", code)
	}
	return nil
}
