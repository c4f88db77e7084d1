//go:build tracing

package interop

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

const (
	jaegerHost = "127.0.0.2"
	// What the Collector logs once it listens. Jaeger is built on it, and logs the same.
	collectorReady = "Everything is ready"
)

// daemon is a program that runs until its test ends.
type daemon struct {
	*fleet
	log   string
	ended chan struct{}
	// Where it listens, if it is a server of Ferrule's.
	address string
}

// startDaemon gives the program no variables but these.
func (f *fleet) startDaemon(program string, variables map[string]string, args ...string) *daemon {
	f.Helper()
	// Beside the sandboxes, so that a failed run keeps it.
	log, err := os.CreateTemp(filepath.Dir(home.dir), filepath.Base(program)+"-*.log")
	f.must(err)
	defer log.Close()
	cmd := exec.Command(program, args...)
	cmd.Env = []string{}
	for name, value := range variables {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	f.must(cmd.Start())
	d := &daemon{fleet: f, log: log.Name(), ended: make(chan struct{})}
	go func() { _ = cmd.Wait(); close(d.ended) }()
	f.Cleanup(func() { _ = cmd.Process.Kill(); <-d.ended })
	return d
}

func (d *daemon) logged() string {
	text, err := os.ReadFile(d.log)
	d.must(err)
	return string(text)
}

// awaitLine returns the first line of the log that has this text.
func (d *daemon) awaitLine(text string) string {
	d.Helper()
	deadline := time.After(time.Minute)
	for {
		for line := range strings.Lines(d.logged()) {
			if strings.Contains(line, text) && strings.HasSuffix(line, "\n") {
				return strings.TrimSpace(line)
			}
		}
		select {
		case <-d.ended:
			d.Fatalf("the program ended while the test waited for %q:\n%s", text, d.logged())
		case <-deadline:
			d.Fatalf("gave up waiting for %q:\n%s", text, d.logged())
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// complaints returns the Collector's warnings and errors, among which are those about deprecated settings.
func (d *daemon) complaints() []string {
	var lines []string
	for line := range strings.Lines(d.logged()) {
		if strings.Contains(line, "\twarn\t") || strings.Contains(line, "\terror\t") {
			lines = append(lines, line)
		}
	}
	return lines
}

func (f *fleet) startJaeger() {
	f.Helper()
	variables := map[string]string{"HOST": jaegerHost}
	program := filepath.Join(os.Getenv("FERRULE_PROGRAMS"), "jaeger")
	f.startDaemon(program, variables, "--config=programs/tracing-jaeger/testdata/jaeger.yaml").awaitLine(collectorReady)
}

// startCollector runs the shipped Deployment's container: its release, arguments, variables and
// configuration. Only the pod's address and the trace store's are the test's.
func (f *fleet) startCollector(podIP string, moreArgs ...string) *daemon {
	f.Helper()
	var deployment appsv1.Deployment
	f.must(shipped("Deployment", collectorName, &deployment))
	pod := deployment.Spec.Template.Spec
	container := pod.Containers[0]

	program := filepath.Join(os.Getenv("FERRULE_PROGRAMS"), "tracing-collector")
	_, tag, _ := strings.Cut(container.Image, ":")
	if !strings.Contains(string(f.output("go", "version", "-m", program)), fmt.Sprintf("/collector/otelcol\tv%s\t", tag)) {
		f.Fatalf("programs/tracing-collector is not the release of %s", container.Image)
	}

	var config corev1.ConfigMap
	f.must(shipped("ConfigMap", pod.Volumes[0].ConfigMap.Name, &config))
	volume := f.TempDir()
	for name, text := range config.Data {
		f.must(os.WriteFile(filepath.Join(volume, name), []byte(text), 0o600))
	}
	var args []string
	for _, arg := range container.Args {
		args = append(args, strings.Replace(arg, container.VolumeMounts[0].MountPath, volume, 1))
	}

	variables := podEnvironment(container, podIP)
	if variables["TRACES_ENDPOINT"] == "" {
		f.Fatal("the Collector's Deployment does not set TRACES_ENDPOINT")
	}
	variables["TRACES_ENDPOINT"] = jaegerHost + ":4317"
	collector := f.startDaemon(program, variables, append(args, moreArgs...)...)
	collector.awaitLine(collectorReady)
	return collector
}
