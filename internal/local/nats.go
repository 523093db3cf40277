package local

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// NATS hosts the embedded NATS in the data folder, or joins the command that
// does. Each database id has a server and streams of its own. ctx bounds only
// the start.
//
// When the host ends, however it ends, a command that joined it takes over at
// the same URL. Clients see a short outage, which a first connection must
// also wait out.
func NATS(ctx context.Context, dataDir, databaseID string) (*Server, error) {
	n, err := openNATS(dataDir, databaseID)
	if err != nil {
		return nil, fmt.Errorf("start the embedded NATS: %w", err)
	}
	if err := n.home.inTurn(ctx, func() error { return n.join(ctx) }); err != nil {
		return nil, errors.Join(fmt.Errorf("start the embedded NATS: %w", err), n.leave())
	}
	return tend(n.url.String(), 25*time.Millisecond, n.revive, n.leave), nil
}

// embedded is one command's use of the embedded NATS.
type embedded struct {
	home   *home
	host   lock // held by the command that runs the server
	url    *url.URL
	server *server.Server // nil unless this command is the host
}

func openNATS(dataDir, databaseID string) (*embedded, error) {
	home, err := openHome(dataDir, "nats", "db-"+url.QueryEscape(databaseID))
	if err != nil {
		return nil, err
	}
	host, err := openLock(home.path("host.lock"))
	if err != nil {
		home.users.release()
		return nil, err
	}
	return &embedded{home: home, host: host}, nil
}

func (n *embedded) join(ctx context.Context) error {
	alone, err := n.home.enter()
	if err != nil {
		return err
	}
	if n.url, err = n.home.address(&url.URL{Scheme: "nats", User: url.User(rand.Text())}, alone); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, fmt.Errorf("no command serves %s. End the others that use %s", n.url.Host, n.home.dir))
	defer cancel()
	return poll(ctx, func() (bool, error) {
		hosting, err := n.tryHosting()
		return hosting || err == nil && n.answers(), err
	})
}

// tryHosting runs the server here, unless another command runs it.
func (n *embedded) tryHosting() (bool, error) {
	if n.server != nil {
		return true, nil
	}
	ours, err := n.host.try()
	if !ours {
		return false, err
	}
	// A killed host may lose its lock a moment before its port.
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = poll(ctx, func() (bool, error) { return bindable(n.url.Host) == nil, nil })
	n.server, err = startNATS(n.home.dir, n.url)
	return err == nil, err
}

func (n *embedded) answers() bool {
	conn, err := net.DialTimeout("tcp", n.url.Host, time.Second)
	return err == nil && conn.Close() == nil
}

// revive takes over from a host that has gone. A failure shows to callers as
// an outage until a later try works.
func (n *embedded) revive(context.Context) { _, _ = n.tryHosting() }

func (n *embedded) leave() error {
	if n.server != nil {
		n.server.Shutdown()
		n.server.WaitForShutdown()
	}
	n.host.release()
	n.home.users.release()
	return nil
}

func startNATS(dir string, address *url.URL) (*server.Server, error) {
	port, err := strconv.Atoi(address.Port())
	if err != nil {
		return nil, fmt.Errorf("read port: %w", err)
	}
	s, err := server.NewServer(&server.Options{
		ServerName:    "sluice",
		Host:          loopback,
		Port:          port,
		Authorization: address.User.Username(),
		MaxPayload:    8 << 20,
		NoSigs:        true,
		JetStream:     true,
		StoreDir:      dir,
		SyncAlways:    true,
	})
	if err != nil {
		return nil, err
	}
	log := new(fatalLog)
	s.SetLogger(log, false, false)
	s.Start()
	if s.Addr() == nil {
		s.Shutdown()
		return nil, cmp.Or(log.first(), errors.New("it does not listen"))
	}
	return s, nil
}

// fatalLog keeps the server quiet, and remembers why it could not start.
type fatalLog struct {
	mu  sync.Mutex
	err error
}

func (l *fatalLog) Fatalf(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.err = cmp.Or(l.err, fmt.Errorf(format, args...))
}

func (l *fatalLog) first() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}

func (*fatalLog) Errorf(string, ...any)  {}
func (*fatalLog) Warnf(string, ...any)   {}
func (*fatalLog) Noticef(string, ...any) {}
func (*fatalLog) Debugf(string, ...any)  {}
func (*fatalLog) Tracef(string, ...any)  {}
