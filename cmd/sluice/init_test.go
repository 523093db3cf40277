package main

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"testing"
)

// answering gives every request the same body.
func answering(t *testing.T, body string) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }))
	t.Cleanup(server.Close)
	return server
}

func TestInitWritesAFileThatRuns(t *testing.T) {
	const token, orders = "canary-4f9a1c", 230
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token || r.PostFormValue("state") != "paid" || r.PostFormValue("shop") != "7" {
			http.Error(w, "no", http.StatusForbidden)
			return
		}
		offset, _ := strconv.Atoi(r.PostFormValue("offset"))
		var records []string
		for id := offset; id < min(offset+40, orders); id++ {
			records = append(records, fmt.Sprintf(`{"id":%d}`, id))
		}
		fmt.Fprintf(w, `{"total":%d,"data":[%s]}`, orders, strings.Join(records, ","))
	}))
	defer server.Close()
	n := newNewcomer(t).withDatabase()
	n.saves("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	n.saves("form", "shop=7\n")

	output := n.types(0, "init", server.URL+"/orders", "-H", "Authorization: Bearer "+token, "-d", "state=paid", "-d", "@form", "--cacert", "ca.pem", "-o", "my shop.yaml")
	n.sees(output, "checked paging: {offset: offset, total: total}", "guess key: id", "export MY_SHOP_TOKEN=", "sluice run 'my shop.yaml'")
	if strings.Contains(output+n.opens("my shop.yaml"), token) {
		t.Error("the token was shown or written")
	}
	t.Setenv("MY_SHOP_TOKEN", token)
	n.types(0, "preview", "my shop.yaml", "orders")
	n.types(0, "run", "my shop.yaml")
	if got := n.counts("orders"); got != orders {
		t.Errorf("%d of %d orders were loaded", got, orders)
	}
}

func TestInitRefusesAndLeavesNothing(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/orders" {
			t.Error("a probe was made for a file that exists")
		}
		w.WriteHeader(http.StatusUnauthorized)
		_, _ = io.WriteString(w, "\x1b[2Jwho?")
	}))
	defer server.Close()
	n := newNewcomer(t)
	n.saves("orders.yaml", "# mine")

	n.sees(n.types(2, "init", server.URL+"/orders"), "orders.yaml exists already")
	n.sees(n.types(2, "init", "orders"), "the URL must be a whole one")
	n.sees(n.types(2, "init", server.URL+"/users", "-X", "DELETE"), "GET or POST")
	n.sees(n.types(2, "init", server.URL+"/users", "-d", "@missing"), "read -d")
	if output := n.types(1, "init", server.URL+"/users"); !strings.Contains(output, "401") || strings.Contains(output, "\x1b") {
		t.Errorf("a refusal printed %q", output)
	}
	if files, _ := os.ReadDir("."); len(files) != 1 || n.opens("orders.yaml") != "# mine" {
		t.Errorf("the folder has %v", files)
	}
}
