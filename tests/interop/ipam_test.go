package interop

import (
	"bufio"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

const exampleSource = "../../examples/ipam-go"

// The sandboxes must know the example server's port before it starts, and it restarts.
var examplePort = sync.OnceValue(func() net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	return listener
})

func exampleProvider() string {
	return "--ipam-provider=name=example,plaintext=true,url=http://" + examplePort().Addr().String()
}

func TestTheExampleIPAMServer(t *testing.T) {
	f := newFleet(t, "ipam", 1)
	dir := t.TempDir()
	program := buildExample(f, dir)

	t.Run("passes conformance over TLS, and serves only the reconciler", func(t *testing.T) {
		f := &fleet{t, f.management, f.namespace}
		file, flags := filepath.Join(dir, "conformance.json"), newAuthority(f, dir)
		address, _ := startExample(f, program, append(flags("server"), "--file", file)...)
		conformance := func(caller string, pool ...string) (string, error) {
			args := slices.Concat([]string{"ipam", "conformance", "--endpoint", "https://" + address}, flags(caller), pool)
			output, err := exec.Command(os.Getenv("FERRULE"), args...).CombinedOutput()
			return string(output), err
		}
		for _, pool := range [][]string{nil, {"--range=2001:db8::10-2001:db8::2f", "--prefix=64", "--gateway=2001:db8::10"}} {
			output, err := conformance("ferrule-reconciler", pool...)
			if err != nil || !strings.Contains(output, "failed: 0, skipped: 0. Leases left behind: 0.") {
				t.Fatalf("%v: %s", err, output)
			}
		}
		f.must(differ("leases", 0, len(leasesIn(f, file))))
		if output, err := conformance("ferrule-host-selector"); err == nil || !strings.Contains(output, "closed the connection") {
			t.Fatalf("another program's certificate got %v: %s", err, output)
		}
	})

	t.Run("provisions a machine, and keeps its lease through a crash", func(t *testing.T) {
		f := &fleet{t, f.management, f.namespace}
		file := filepath.Join(dir, "leases.json")
		// The machine shows whose choice it got: the built-in server would pick this address.
		f.must(os.WriteFile(file, []byte(`[{"pool": "other", "key": "k", "address": "192.0.2.100"}]`), 0o600))
		address, kill := startExample(f, program, "--plaintext", "--file", file)
		var target atomic.Value
		target.Store(address)
		go forward(examplePort(), func() string { return target.Load().(string) })

		f.patch(pools, "nodes", `{"spec":{"provider":{"name":"example"}}}`)
		for _, server := range f.provision(0, false) {
			f.must(differ("the machine's address", "192.0.2.101", server.Address))
		}
		f.must(differ("leases", []string{"192.0.2.100", "192.0.2.101"}, leasesIn(f, file)))

		second, err := exec.Command(program, "--plaintext", "--listen=127.0.0.1:0", "--file", file).CombinedOutput()
		if err == nil || !strings.Contains(string(second), "another process has") {
			t.Fatalf("a second server on the file got %v: %s", err, second)
		}
		kill()
		address, _ = startExample(f, program, "--plaintext", "--file", file)
		target.Store(address)
		check := exec.Command(os.Getenv("FERRULE"), "check", "--kubeconfig", f.kubeconfig(), "-n", f.namespace, exampleProvider())
		if output, err := check.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}

		f.must(f.client.Delete(f.Context(), f.named(clusters, f.namespace).Unstructured))
		f.await("the lease to be released", func() error {
			return differ("leases", []string{"192.0.2.100"}, leasesIn(f, file))
		})
		f.await("the addresses to be gone", func() error { return differ("IPAddresses", 0, len(f.list(ipAddresses))) })
		f.check()
	})
}

// buildExample generates the server's code from the contract, checks it, and returns the program.
func buildExample(f *fleet, dir string) string {
	program := filepath.Join(dir, "ipam-go")
	for _, words := range [][]string{{"go", "generate"}, {"gofmt", "-l", "."}, {"go", "vet"}, {"go", "build", "-o", program}} {
		cmd := exec.Command(words[0], words[1:]...)
		// With the flags of .ci/interop, most of gRPC is compiled already.
		cmd.Dir, cmd.Env = exampleSource, append(os.Environ(), "GOFLAGS='-gcflags=all=-l -dwarf=false' -ldflags=-s -buildvcs=false")
		cmd.Stderr = os.Stderr
		if output, err := cmd.Output(); err != nil || len(output) > 0 {
			f.Fatalf("%s: %v: %s", words, err, output)
		}
	}
	return program
}

// startExample returns where the server listens, and how to end it without warning.
func startExample(f *fleet, program string, args ...string) (string, func()) {
	cmd := exec.Command(program, append(args, "--listen=127.0.0.1:0")...)
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	stdout, err := cmd.StdoutPipe()
	f.must(err)
	f.must(cmd.Start())
	kill := sync.OnceFunc(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	f.Cleanup(kill)
	line, err := bufio.NewReader(stdout).ReadString('\n')
	f.must(err)
	return strings.TrimSpace(strings.TrimPrefix(line, "serving on")), kill
}

func forward(listener net.Listener, target func() string) {
	pipe := func(to, from net.Conn) { _, _ = io.Copy(to, from); _ = to.Close() }
	for {
		outer, err := listener.Accept()
		if err != nil {
			return
		}
		if inner, err := net.Dial("tcp", target()); err != nil {
			_ = outer.Close()
		} else {
			go pipe(inner, outer)
			go pipe(outer, inner)
		}
	}
}

func leasesIn(f *fleet, file string) []string {
	content, err := os.ReadFile(file)
	f.must(err)
	var records []struct{ Address string }
	f.must(json.Unmarshal(content, &records))
	var addresses []string
	for _, record := range records {
		addresses = append(addresses, record.Address)
	}
	return addresses
}

// newAuthority returns a function that issues a certificate for a name, as the three TLS flags.
func newAuthority(f *fleet, dir string) func(name string) []string {
	write := func(name, kind string, der []byte, err error) string {
		f.must(err)
		path := filepath.Join(dir, name)
		f.must(os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	newKey := func() *ecdsa.PrivateKey {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		f.must(err)
		return key
	}
	expiry, signer := time.Now().Add(time.Hour), newKey()
	authority := &x509.Certificate{IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign, NotAfter: expiry}
	authority.Subject.CommonName, authority.NotBefore = "test authority", time.Now().Add(-time.Hour)
	der, err := x509.CreateCertificate(rand.Reader, authority, authority, signer.Public(), signer)
	ca := write("ca.crt", "CERTIFICATE", der, err)
	return func(name string) []string {
		key := newKey()
		leaf := &x509.Certificate{DNSNames: []string{name}, IPAddresses: []net.IP{{127, 0, 0, 1}}, NotBefore: authority.NotBefore, NotAfter: expiry}
		leaf.Subject.CommonName = name
		der, err := x509.CreateCertificate(rand.Reader, leaf, authority, key.Public(), signer)
		cert := write(name+".crt", "CERTIFICATE", der, err)
		der, err = x509.MarshalPKCS8PrivateKey(key)
		return []string{"--tls-ca", ca, "--tls-cert", cert, "--tls-key", write(name+".key", "PRIVATE KEY", der, err)}
	}
}
