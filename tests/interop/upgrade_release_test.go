//go:build upgrade

package interop

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	utilyaml "sigs.k8s.io/cluster-api/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// installation is a sandbox of the last release, in which Ferrule can be upgraded.
type installation struct {
	*fleet
	// Where the operator stands. The sandbox runs its servers from the file `ferrule` there.
	workDir  string
	webhooks admissionv1.WebhookClientConfig
}

func installReleased(t *testing.T) *installation {
	i := &installation{fleet: &fleet{T: t}, workDir: t.TempDir()}
	i.putProgram(os.Getenv("FERRULE_RELEASED"))
	// Beside the other sandboxes, so that a failed run keeps its logs.
	logs := filepath.Dir(home.dir)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	var err error
	i.management, err = startSandboxOf(t.Context(), &running, i.program(), filepath.Join(logs, "upgrade"), filepath.Join(logs, "crds"))
	i.must(err)
	i.must(i.awaitSandbox(t.Context()))
	i.ownNodes = true

	var installed admissionv1.ValidatingWebhookConfiguration
	i.must(i.client.Get(i.Context(), client.ObjectKey{Name: "ferrule-validating"}, &installed))
	i.webhooks = installed.Webhooks[0].ClientConfig
	// The sandbox has installed most of it, but not with kubectl, whose record decides what the next apply removes.
	i.stage(filepath.Join(os.Getenv("FERRULE_PROGRAMS"), "source/deploy/base"), "site")
	i.shell("kubectl apply -k site")

	release, err := readRelease()
	i.must(err)
	i.must(i.startClusterAPI(t.Context(), &running, release))
	return i
}

func (i *installation) program() string { return filepath.Join(i.workDir, "ferrule") }

// putProgram copies, since a sandbox would resolve a link when it starts.
func (i *installation) putProgram(from string) {
	i.Helper()
	i.output("cp", from, i.program()+".new")
	i.must(os.Rename(i.program()+".new", i.program()))
}

// stage puts a kustomization's output into the working folder, with its webhooks on loopback, as no Pod runs.
func (i *installation) stage(kustomization, name string) {
	i.Helper()
	objects, err := utilyaml.ToUnstructured(i.output("kubectl", "kustomize", kustomization))
	i.must(err)
	server := "https://" + strings.Split(*i.webhooks.URL, "/")[2]
	for _, o := range objects {
		hooks, _ := o.Object["webhooks"].([]any)
		if conversion := (object{&o}).field("spec.conversion.webhook"); conversion != nil {
			hooks = append(hooks, conversion)
		}
		for _, hook := range hooks {
			hook := hook.(map[string]any)
			service := hook["clientConfig"].(map[string]any)["service"].(map[string]any)
			hook["clientConfig"] = map[string]any{"url": server + service["path"].(string), "caBundle": i.webhooks.CABundle}
		}
	}
	text, err := utilyaml.FromUnstructured(objects)
	i.must(err)
	dir := filepath.Join(i.workDir, name)
	i.must(os.MkdirAll(dir, 0o700))
	i.must(os.WriteFile(filepath.Join(dir, "all.yaml"), text, 0o600))
	i.must(os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte("resources: [all.yaml]\n"), 0o600))
}

func (i *installation) shell(script string) {
	i.Helper()
	i.Log("$", script)
	cmd := exec.CommandContext(i.Context(), "bash", "-e", "-c", script)
	cmd.Dir = i.workDir
	cmd.Env = append(os.Environ(), "KUBECONFIG="+i.kubeconfig(), "KUBECACHEDIR="+filepath.Join(i.workDir, "cache"))
	if output, err := cmd.CombinedOutput(); err != nil {
		i.Fatalf("%v: %s", err, output)
	}
}

// upgrade runs the changelog's commands as written, applies the rest, and replaces the four servers.
func (i *installation) upgrade() {
	i.Helper()
	changelog, err := os.ReadFile("../../CHANGELOG.md")
	i.must(err)
	_, section, _ := strings.Cut(string(changelog), "\n### Upgrading from 0.1.0\n")
	section, _, _ = strings.Cut(section, "\n##")
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(section, -1)
	if blocks == nil {
		i.Fatal("the changelog has no commands for this upgrade")
	}
	i.stage("../../deploy/crds", "deploy/crds")
	i.stage("../../deploy/base", "site")
	for _, block := range blocks {
		i.shell(block[1])
	}
	// Or pruning the installation would take them, and every record with them.
	i.shell(`crds=$(kubectl get crd -l app.kubernetes.io/part-of -o name); echo "$crds"; test -z "$crds"`)
	i.shell("kubectl apply -k site")

	i.putProgram(os.Getenv("FERRULE"))
	names := []string{"host-selector", "ipam", "data-renderer", "reconciler"}
	for _, name := range names {
		pid, err := i.pid(name)
		i.must(err)
		// The sandbox starts it again, with the same arguments.
		i.must(syscall.Kill(pid, syscall.SIGTERM))
	}
	for _, name := range names {
		i.await("the new "+name, func() error { return i.runsProgram(name) })
	}
}

func (i *installation) pid(server string) (int, error) {
	text, err := os.ReadFile(filepath.Join(i.dir, "ferrule-"+server+".pid"))
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(text)))
}

// runsProgram says why a server is not a ready process of the file that is in place now.
func (i *installation) runsProgram(server string) error {
	pid, err := i.pid(server)
	if err != nil {
		return err
	}
	// For a file that was replaced, the link ends in " (deleted)".
	running, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
	if err := errors.Join(err, differ("the program", i.program(), running)); err != nil {
		return err
	}
	address, err := os.ReadFile(filepath.Join(i.dir, "ferrule-"+server+".http"))
	if err != nil {
		return err
	}
	response, err := http.Get("http://" + strings.TrimSpace(string(address)) + "/readyz")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return differ("the probe's status", http.StatusOK, response.StatusCode)
}
