package rig

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"time"
)

// Proxy stands between clients and one server, to cut or delay their connections.
type Proxy struct {
	// URL is the server's, with the proxy's address in place of its own.
	URL string

	server   string
	listener net.Listener
	delay    atomic.Int64

	mu  sync.Mutex
	era context.Context // of the connections made since the last cut
	cut context.CancelFunc
}

// NewProxy listens on loopback, in front of the server at a URL.
func NewProxy(server string) (*Proxy, error) {
	address, err := url.Parse(server)
	if err != nil {
		return nil, fmt.Errorf("start proxy: %w", err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start proxy: %w", err)
	}
	p := &Proxy{server: address.Host, listener: listener}
	address.Host = listener.Addr().String()
	p.URL = address.String()
	p.era, p.cut = context.WithCancel(context.Background())
	go p.accept()
	return p, nil
}

// Delay adds this much to each round trip from now on, by holding what clients
// send. Bytes are delayed side by side, as on a long wire, so throughput stays.
func (p *Proxy) Delay(d time.Duration) { p.delay.Store(int64(d)) }

// Cut closes every connection and drops the bytes on their way. New connections work.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut()
	p.era, p.cut = context.WithCancel(context.Background())
}

// Close cuts every connection and takes no more.
func (p *Proxy) Close() {
	_ = p.listener.Close()
	p.Cut()
}

func (p *Proxy) accept() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		p.mu.Lock()
		go p.join(p.era, client)
		p.mu.Unlock()
	}
}

func (p *Proxy) join(ctx context.Context, client net.Conn) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", p.server)
	if err != nil {
		return
	}
	defer server.Close()
	ctx, end := context.WithCancel(ctx)
	defer end()
	go func() { defer end(); carry(ctx, server, client, &p.delay) }()
	go func() { defer end(); carry(ctx, client, server, new(atomic.Int64)) }()
	<-ctx.Done()
}

// parcel is bytes on their way.
type parcel struct {
	bytes []byte
	due   time.Time
}

// carry copies until either side fails, and keeps reading while earlier bytes wait.
func carry(ctx context.Context, to, from net.Conn, delay *atomic.Int64) {
	wire := make(chan parcel, 1024)
	go func() {
		defer close(wire)
		buffer := make([]byte, 64<<10)
		for {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			select {
			case wire <- parcel{bytes.Clone(buffer[:n]), time.Now().Add(time.Duration(delay.Load()))}:
			case <-ctx.Done():
				return
			}
		}
	}()
	for next := range wire {
		time.Sleep(time.Until(next.due))
		if _, err := to.Write(next.bytes); err != nil {
			return
		}
	}
}
