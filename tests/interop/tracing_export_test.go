//go:build tracing

package interop

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// These tests are not parallel: every Collector has its own metrics on the same port.

func TestRealTracingOverMutualTLS(t *testing.T) {
	f := &fleet{T: t}
	trusted, stranger := f.newIssuer(), f.newIssuer()
	server, client, outsider := trusted("collector"), trusted("ferrule"), stranger("ferrule")
	tls := fmt.Sprintf("{cert_file: %q, key_file: %q, client_ca_file: %q}", server.cert, server.key, server.authority)
	f.startJaeger()
	f.startCollector(collectorHost, fmt.Sprintf(
		`--config=yaml:receivers::otlp::protocols: {grpc: {tls: %s}, http: {tls: %[1]s, endpoint: "%s:4318"}}`, tls, collectorHost))

	for protocol, port := range map[string]string{"grpc": "4317", "http/protobuf": "4318"} {
		t.Run(protocol, func(t *testing.T) {
			f := &fleet{T: t}
			send := func(more map[string]string) (string, *daemon) {
				variables := map[string]string{
					"ENDPOINT": "https://" + net.JoinHostPort(collectorHost, port), "PROTOCOL": protocol, "CERTIFICATE": server.authority,
				}
				maps.Copy(variables, more)
				return f.sendOneSpan(variables)
			}

			refused := map[string]string{}
			for what, variables := range map[string]map[string]string{
				"no certificate":                  nil,
				"another authority's certificate": {"CLIENT_CERTIFICATE": outsider.cert, "CLIENT_KEY": outsider.key},
				"no trust in the Collector":       {"CLIENT_CERTIFICATE": client.cert, "CLIENT_KEY": client.key, "CERTIFICATE": outsider.authority},
			} {
				id, sender := send(variables)
				t.Logf("with %s: %s", what, sender.awaitLine("cannot export traces"))
				refused[what] = id
			}
			for _, variables := range []map[string]string{
				{"CLIENT_CERTIFICATE": client.cert, "CLIENT_KEY": client.key},
				// The variables for traces win over the general ones.
				{
					"TRACES_CLIENT_CERTIFICATE": client.cert, "TRACES_CLIENT_KEY": client.key,
					"CLIENT_CERTIFICATE": outsider.cert, "CLIENT_KEY": outsider.key,
				},
			} {
				id, _ := send(variables)
				f.awaitTrace(byID(id), hasSpans("ferrule-host-selector", selectCall))
			}
			f.renewsWithoutRestart(send, outsider, client)
			// Later spans have come through the same queue by now.
			for what, id := range refused {
				f.must(differ("traces sent with "+what, 0, len(f.askJaeger(byID(id)))))
			}
		})
	}
}

// renewsWithoutRestart starts a server with a certificate that is refused, and replaces the files.
func (f *fleet) renewsWithoutRestart(send func(map[string]string) (string, *daemon), old, renewed pemFiles) {
	cert, key := filepath.Join(f.TempDir(), "tls.crt"), filepath.Join(f.TempDir(), "tls.key")
	mount := func(files pemFiles) {
		for to, from := range map[string]string{cert: files.cert, key: files.key} {
			pem, err := os.ReadFile(from)
			f.must(err)
			f.must(os.WriteFile(to, pem, 0o600))
		}
	}
	mount(old)
	_, sender := send(map[string]string{"CLIENT_CERTIFICATE": cert, "CLIENT_KEY": key})
	sender.awaitLine("cannot export traces")
	mount(renewed)
	// The export that fails is the one that has the files read again.
	for range 20 {
		f.callInNewTrace(sender.address)
		time.Sleep(100 * time.Millisecond)
	}
	sender.awaitLine("exporting traces again")
	f.awaitTrace(byID(f.callInNewTrace(sender.address)), hasSpans("ferrule-host-selector", selectCall))
}

func TestRealTracingOnIPv6WhileTheStoreIsDown(t *testing.T) {
	f := &fleet{T: t}
	collector := f.startCollector("::1")
	id, _ := f.sendOneSpan(map[string]string{"ENDPOINT": "http://[::1]:4317"})
	collector.awaitLine("Will retry")
	f.startJaeger()
	f.awaitTrace(byID(id), hasSpans("ferrule-host-selector", selectCall))
}

// sendOneSpan starts a host selector with these OTEL_EXPORTER_OTLP_ variables, and calls it in a new
// trace. All the servers have the same exporter, and this one needs no cluster.
func (f *fleet) sendOneSpan(otlp map[string]string) (traceID string, sender *daemon) {
	f.Helper()
	variables := map[string]string{"OTEL_BSP_SCHEDULE_DELAY": "50"}
	for name, value := range otlp {
		variables["OTEL_EXPORTER_OTLP_"+name] = value
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	f.must(err)
	address := listener.Addr().String()
	f.must(listener.Close())
	sender = f.startDaemon(os.Getenv("FERRULE"), variables, "serve", "host-selector", "--plaintext", "--listen="+address)
	sender.address = address
	sender.awaitLine(address)
	return f.callInNewTrace(address), sender
}

func (f *fleet) callInNewTrace(address string) (traceID string) {
	f.Helper()
	var id [16]byte
	_, _ = rand.Read(id[:])
	traceID = hex.EncodeToString(id[:])
	// Five zeros are an empty gRPC message.
	request, err := http.NewRequestWithContext(f.Context(), "POST", "http://"+address+"/"+selectCall, bytes.NewReader(make([]byte, 5)))
	f.must(err)
	request.Header.Set("Content-Type", "application/grpc")
	request.Header.Set("Traceparent", "00-"+traceID+"-0000000000000001-01")
	transport := &http.Transport{Protocols: &http.Protocols{}}
	transport.Protocols.SetUnencryptedHTTP2(true)
	defer transport.CloseIdleConnections()
	response, err := transport.RoundTrip(request)
	f.must(err)
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	f.must(err)
	f.must(differ("the call's status", "0", response.Trailer.Get("Grpc-Status")))
	return traceID
}

// pemFiles are a certificate, its key and its authority.
type pemFiles struct{ authority, cert, key string }

func (f *fleet) newIssuer() func(name string) pemFiles {
	issue := newAuthority(f, f.TempDir())
	return func(name string) pemFiles {
		flags := issue(name)
		return pemFiles{flags[1], flags[3], flags[5]}
	}
}
