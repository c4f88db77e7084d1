package interop

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// management is a management cluster: a `ferrule sandbox` process, and Cluster API in this one.
type management struct {
	dir    string
	stdout *bufio.Reader
	config *rest.Config
	client client.Client
	// Secret, and every namespaced kind that has a CRD.
	kinds []kind
	// Whether its clusters' Nodes are here, and not in home.
	ownNodes bool
}

// startSandbox starts a sandbox that runs until ctx ends, and does not wait for it.
func startSandbox(ctx context.Context, running *sync.WaitGroup, dir, crds string, flags ...string) (*management, error) {
	return startSandboxOf(ctx, running, os.Getenv("FERRULE"), dir, crds, flags...)
}

func startSandboxOf(ctx context.Context, running *sync.WaitGroup, ferrule, dir, crds string, flags ...string) (*management, error) {
	cmd := exec.CommandContext(ctx, ferrule, "sandbox", "--dir", dir, "--crds", crds, "--without", "cluster-api")
	cmd.Args = append(cmd.Args, "--reconciler-arg="+exampleProvider())
	cmd.Args = append(cmd.Args, flags...)
	cmd.Stderr = os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = time.Minute
	// A panic or a timeout runs no deferred call.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("cannot start a sandbox: %w", err)
	}
	running.Go(func() { _ = cmd.Wait() })
	return &management{dir: dir, stdout: bufio.NewReader(stdout)}, nil
}

func (m *management) awaitSandbox(ctx context.Context) error {
	line, err := m.stdout.ReadString('\n')
	if !strings.HasPrefix(line, "ready") {
		return fmt.Errorf("the sandbox did not start: read %q, %v", line, err)
	}
	if m.config, err = clientcmd.BuildConfigFromFlags("", m.kubeconfig()); err != nil {
		return err
	}
	m.config.QPS = -1
	if m.client, err = client.New(m.config, client.Options{Scheme: scheme, FieldValidation: "Strict"}); err != nil {
		return err
	}
	var crds apiextensionsv1.CustomResourceDefinitionList
	if err := m.client.List(ctx, &crds); err != nil {
		return err
	}
	m.kinds = []kind{secrets}
	for _, crd := range crds.Items {
		if crd.Spec.Scope == apiextensionsv1.NamespaceScoped {
			m.kinds = append(m.kinds, kind{Group: crd.Spec.Group, Version: crd.Status.StoredVersions[0], Kind: crd.Spec.Names.Kind})
		}
	}
	return nil
}

func (m *management) kubeconfig() string { return filepath.Join(m.dir, "kubeconfig") }

// write is a write in the audit log.
type write struct {
	Verb           string
	User           struct{ Username string }
	ObjectRef      struct{ APIGroup, Resource, Subresource, Namespace, Name string }
	ResponseStatus struct{ Code int }
	RequestObject  json.RawMessage
}

func (w write) byFerrule() bool { return strings.Contains(w.User.Username, "ferrule") }

func (w write) on(resource, name string) bool {
	return w.ObjectRef.Resource == resource && w.ObjectRef.Name == name
}

func (w write) has(text string) bool { return bytes.Contains(w.RequestObject, []byte(text)) }

func (w write) String() string {
	return fmt.Sprintf("%s: %s %s/%s %s", w.User.Username, w.Verb, w.ObjectRef.Resource, w.ObjectRef.Name, w.RequestObject)
}

// writes returns the attempts that succeeded.
func (f *fleet) writes() []write {
	f.Helper()
	return slices.DeleteFunc(f.attempts(), func(w write) bool { return w.ResponseStatus.Code >= 300 })
}

// attempts returns, oldest first, the writes to a namespace and to Nodes.
func (f *fleet) attempts() []write {
	f.Helper()
	log, err := os.ReadFile(filepath.Join(f.dir, "audit.log"))
	f.must(err)
	var writes []write
	for line := range bytes.Lines(log) {
		// The last line may be half written.
		if !bytes.HasSuffix(line, []byte("\n")) || !bytes.Contains(line, []byte(f.namespace)) {
			continue
		}
		var w write
		f.must(json.Unmarshal(line, &w))
		if w.ObjectRef.Namespace == f.namespace || w.ObjectRef.Resource == "nodes" {
			writes = append(writes, w)
		}
	}
	return writes
}

// check waits for `ferrule check` to pass, since some invariants hold only once work has settled.
func (f *fleet) check() {
	f.Helper()
	f.await("ferrule check to pass", func() error {
		cmd := exec.Command(os.Getenv("FERRULE"), "check", "--kubeconfig", f.kubeconfig(), "-n", f.namespace)
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return nil
	})
}
