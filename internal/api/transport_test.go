package api

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"runtime"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/sluice/sluice/internal/source"
)

func TestRedirects(t *testing.T) {
	for _, c := range []struct {
		keys, to string
		status   int
		err      string
	}{
		{"", "/moved", 301, ""},
		{"method: POST", "/moved", 307, ""},
		{"method: POST", "/moved", 302, "would drop its body"},
		{"", "http://source.test:81/moved", 302, "credentials do not leave http://source.test:80"},
		{"", "https://source.test/moved", 302, "redirects to https://source.test:443"},
		{"", "/t", 302, "redirected 10 times"},
	} {
		f := serve(t, "", c.keys, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/t" {
				http.Redirect(w, r, c.to, c.status)
				return
			}
			equal(t, "host", r.Host, "source.test")
			fmt.Fprint(w, data("1"))
		})
		_, err := f.read(source.Segment{})
		says(t, c.to, message(err), c.err)
	}
}

func TestTheProxyVariablesAreObeyed(t *testing.T) {
	f := load(t, "http://behind.test", "", "", Shared{}).connect(script(data("1")))
	f.mustRead(source.Segment{})
	equal(t, "the request that a proxy gets", f.asked(), "http://behind.test/t")
}

func TestTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(script(data("1")))
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	der, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	cert := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	key := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})
	for top, want := range map[string]string{
		"":                                 "tls.ca",
		fmt.Sprintf("tls: {ca: %q}", cert): "Check",
		fmt.Sprintf("tls: {ca: %q, cert: %[1]q, key: %q}", cert, key): "",
	} {
		_, err := load(t, server.URL, top, "", Shared{}).read(source.Segment{})
		says(t, "error", message(err), want)
	}
}

func TestCompressedBodies(t *testing.T) {
	for _, c := range []struct {
		encoding string
		writer   func(io.Writer) io.WriteCloser
	}{
		{"gzip", func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }},
		{"deflate", func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) }},
		{"Deflate", func(w io.Writer) io.WriteCloser { z, _ := flate.NewWriter(w, 1); return z }},
		{"br", func(w io.Writer) io.WriteCloser { return brotli.NewWriter(w) }},
		{"identity, zstd", func(w io.Writer) io.WriteCloser { z, _ := zstd.NewWriter(w); return z }},
	} {
		var packed bytes.Buffer
		z := c.writer(&packed)
		fmt.Fprint(z, data(span(0, 3000)))
		z.Close()
		answer := script(packed.String()[:packed.Len()-3], packed.String())
		f := serve(t, "", "", func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Encoding", c.encoding)
			answer(w, r)
		})
		f.mustRead(source.Segment{})
		equal(t, c.encoding, f.ids(), span(0, 3000))
		equal(t, c.encoding+" requests, the first cut off", len(f.sent()), 2)
	}
}

func TestAHugeBodyIsRefusedUnderBoundedMemory(t *testing.T) {
	spaces := bytes.Repeat([]byte(" "), 1<<20)
	var packed bytes.Buffer
	z := gzip.NewWriter(&packed)
	_, _ = z.Write(spaces)
	z.Close()
	for name, c := range map[string]struct {
		header, value string
		piece         []byte
	}{
		"endless":  {"Content-Type", "application/json", spaces},
		"a bomb":   {"Content-Encoding", "gzip", packed.Bytes()},
		"declared": {"Content-Length", "999999999999", spaces},
	} {
		f := serve(t, "", "", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set(c.header, c.value)
			for err := error(nil); err == nil; {
				_, err = w.Write(c.piece)
			}
		})
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := f.read(source.Segment{})
		runtime.ReadMemStats(&after)
		says(t, name, message(err), "larger than 128 MiB")
		if used := after.TotalAlloc - before.TotalAlloc; used > maxBody+2*maxChunk {
			t.Errorf("%s: allocated %d MiB", name, used>>20)
		}
	}
}
