package rig

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// Until calls check until it returns nil, and fails the test with its last
// error once Patience has run out.
func Until(t testing.TB, check func() error) {
	t.Helper()
	if err := Poll(Patience, check); err != nil {
		t.Fatal(err)
	}
}

// Poll calls check until it returns nil, or the limit has passed.
func Poll(limit time.Duration, check func() error) error {
	deadline := time.Now().Add(limit)
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		err := check()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("after %s: %w", limit, err)
		}
		time.Sleep(pause)
	}
}

// Address returns a free host:port on loopback.
func Address(t testing.TB) string {
	t.Helper()
	address, err := FreeAddress()
	if err != nil {
		t.Fatal(err)
	}
	return address
}

var givenOut sync.Map

// FreeAddress returns a host:port on loopback that was free just now, and never the same one twice.
func FreeAddress() (string, error) {
	for {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return "", fmt.Errorf("find a free port: %w", err)
		}
		address := listener.Addr().String()
		_ = listener.Close()
		if _, given := givenOut.LoadOrStore(address, true); !given {
			return address, nil
		}
	}
}

var client = &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

// Get returns the body at a path of a host:port. Any status but 200 is an error.
func Get(address, path string) (string, error) {
	response, err := client.Get("http://" + address + path)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("get %s%s: %s: %s", address, path, response.Status, body)
	}
	return string(body), err
}

// Ready returns nil if the service that listens at a host:port says that it is ready.
func Ready(address string) error {
	_, err := Get(address, "/readyz")
	return err
}

// Metric sums the series of one name that have all the given labels, each
// written as name="value". It is an error if there is none.
func Metric(address, name string, labels ...string) (sum float64, err error) {
	page, err := Get(address, "/metrics")
	if err != nil {
		return 0, err
	}
	err = fmt.Errorf("%s has no metric %s%v", address, name, labels)
	for line := range strings.Lines(page) {
		if !isSeries(line, name, labels) {
			continue
		}
		var value float64
		if value, err = strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64); err != nil {
			return 0, fmt.Errorf("read %s: %w", name, err)
		}
		sum += value
	}
	return sum, err
}

func isSeries(line, name string, labels []string) bool {
	for _, label := range labels {
		if !strings.Contains(line, label) {
			return false
		}
	}
	return strings.HasPrefix(line, name+" ") || strings.HasPrefix(line, name+"{")
}
