// Command ipam-go serves Ferrule's Ipam contract from a JSON file.
package main

//go:generate buf generate

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"

	pb "ferrule.io/ipam-go/gen/ferrule/ipam/v1"
)

var (
	listen    = flag.String("listen", "127.0.0.1:50051", "the address and port to serve gRPC on")
	file      = flag.String("file", "leases.json", "where the leases are kept")
	tlsCert   = flag.String("tls-cert", "", "this server's certificate chain, as a PEM file")
	tlsKey    = flag.String("tls-key", "", "the certificate's private key, as a PEM file")
	tlsCA     = flag.String("tls-ca", "", "the authorities that may sign the caller's certificate, as a PEM file")
	plaintext = flag.Bool("plaintext", false, "use no encryption and no authentication, for development")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run() error {
	options := []grpc.ServerOption{grpc.MaxRecvMsgSize(64 << 20)}
	switch {
	case *plaintext && *tlsCert+*tlsKey+*tlsCA == "":
	case *plaintext || *tlsCert == "" || *tlsKey == "" || *tlsCA == "":
		return errors.New("give --tls-cert, --tls-key and --tls-ca, or else --plaintext")
	default:
		if _, err := loadTLS(nil); err != nil {
			return err
		}
		options = append(options, grpc.Creds(credentials.NewTLS(&tls.Config{GetConfigForClient: loadTLS})))
	}
	store, err := openStore(*file)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", *listen)
	if err != nil {
		return err
	}
	grpcServer := grpc.NewServer(options...)
	pb.RegisterIpamServer(grpcServer, &server{store: store})
	grpc_health_v1.RegisterHealthServer(grpcServer, health.NewServer())

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// Every call is safe to repeat, so none needs to be waited for.
	context.AfterFunc(ctx, grpcServer.Stop)
	fmt.Println("serving on", listener.Addr())
	return grpcServer.Serve(listener)
}

// loadTLS runs for each connection, so that renewed certificates need no restart.
func loadTLS(*tls.ClientHelloInfo) (*tls.Config, error) {
	certificate, err := tls.LoadX509KeyPair(*tlsCert, *tlsKey)
	if err != nil {
		return nil, err
	}
	pem, err := os.ReadFile(*tlsCA)
	if err != nil {
		return nil, err
	}
	authorities := x509.NewCertPool()
	if !authorities.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no certificate", *tlsCA)
	}
	return &tls.Config{
		Certificates: []tls.Certificate{certificate},
		ClientAuth:   tls.RequireAndVerifyClientCert,
		ClientCAs:    authorities,
		// The authority signs other programs' certificates too.
		VerifyConnection: func(state tls.ConnectionState) error {
			return state.PeerCertificates[0].VerifyHostname("ferrule-reconciler")
		},
	}, nil
}
