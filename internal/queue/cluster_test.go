package queue

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"
)

func ok[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func writeFile(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, content, 0o600))
	return path
}

// certificate returns the files of a self-signed certificate for loopback.
func certificate(t *testing.T) (cert, key string) {
	private := ok(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	signed := ok(x509.CreateCertificate(rand.Reader, template, template, private.Public(), private))
	return writeFile(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})),
		writeFile(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: ok(x509.MarshalPKCS8PrivateKey(private))}))
}

// operator returns a server's options for one account with 3 GiB, and a user's .creds file.
func operator(t *testing.T) (server.Options, string) {
	operator, resolver := ok(nkeys.CreateOperator()), new(server.MemAccResolver)
	newAccount := func(disk int64) nkeys.KeyPair {
		key := ok(nkeys.CreateAccount())
		claims := jwt.NewAccountClaims(ok(key.PublicKey()))
		claims.Limits.DiskStorage = disk
		must(t, resolver.Store(claims.Subject, ok(claims.Encode(operator))))
		return key
	}
	system, account, user := newAccount(0), newAccount(3<<30), ok(nkeys.CreateUser())
	userJWT := ok(jwt.NewUserClaims(ok(user.PublicKey())).Encode(account))
	options := server.Options{
		TrustedOperators: []*jwt.OperatorClaims{ok(jwt.DecodeOperatorClaims(ok(jwt.NewOperatorClaims(ok(operator.PublicKey())).Encode(operator))))},
		AccountResolver:  resolver,
		SystemAccount:    ok(system.PublicKey()),
	}
	return options, writeFile(t, ok(jwt.FormatUserConfig(userJWT, ok(user.Seed()))))
}

// cluster starts three nodes that demand a client certificate and credentials.
func cluster(t *testing.T) (map[string]*server.Server, Config) {
	cert, key := certificate(t)
	options, credentials := operator(t)
	options.TLSConfig = ok(server.GenTLSConfig(&server.TLSConfigOpts{CertFile: cert, KeyFile: key, CaFile: cert, Verify: true}))
	options.TLS, options.TLSVerify, options.TLSTimeout, options.AuthTimeout = true, true, 10, 10

	listeners := make([]net.Listener, 3) // to find three free ports
	for i := range listeners {
		listeners[i] = ok(net.Listen("tcp", "127.0.0.1:0"))
		options.Routes = append(options.Routes, &url.URL{Scheme: "nats", Host: listeners[i].Addr().String()})
	}
	for _, listener := range listeners {
		must(t, listener.Close())
	}
	nodes, urls := map[string]*server.Server{}, []string{}
	for i, listener := range listeners {
		options.ServerName = fmt.Sprint("node", i)
		options.Cluster = server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port}
		nodes[options.ServerName] = external(t, *options.Clone())
		urls = append(urls, nodes[options.ServerName].ClientURL())
	}
	eventually(t, "the nodes have a leader", func() bool {
		for _, node := range nodes {
			if len(node.JetStreamClusterPeers()) == len(nodes) {
				return true
			}
		}
		return false
	})
	return nodes, Config{URL: strings.Join(urls, ","), Database: "one", Credentials: credentials, CA: cert, Cert: cert, Key: key}
}

func TestASecureClusterOutlivesItsLeader(t *testing.T) {
	t.Parallel()
	nodes, config := cluster(t)
	queues := connectAtOnce(t, config, config, config)
	fetcher, workers := queues[0], queues[1]
	if got := rawSettings(t, fetcher).Replicas; got != 3 {
		t.Fatalf("RAW has %d replicas", got)
	}

	stranger, distrustful := config, config
	stranger.Credentials = ""
	distrustful.CA, _ = certificate(t)
	for _, config := range []Config{stranger, distrustful} {
		if _, err := Connect(t.Context(), config); err == nil || errors.Is(err, ErrUnreachable) {
			t.Fatalf("got %v, want a refusal", err)
		}
	}

	id, batches := fetcher.ID(), relay(t, workers)
	for n := range 2 {
		if n == 1 {
			drained(t, workers)
			nodes[ok(live(t, fetcher).raw.Info(t.Context())).Cluster.Leader].Shutdown()
		}
		large := noisy(n, 3<<20)
		must(t, fetcher.PublishPage(t.Context(), large))
		got := receive(t, batches)
		for got.GetPlace().GetPage() < int32(n) { // an ack may be lost with the leader
			got = receive(t, batches)
		}
		same(t, got, batchOf(large))
	}
	kept := list(t, fetcher, time.Time{})
	if len(kept) != 2 || fetcher.ID() != id {
		t.Fatalf("%d pages are kept, and the id went from %s to %s", len(kept), id, fetcher.ID())
	}
	same(t, ok(workers.Page(t.Context(), kept[0].Reference)), noisy(0, 3<<20))
}
