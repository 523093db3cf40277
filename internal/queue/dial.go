package queue

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

func (q *Queue) dial() (err error) {
	options := []nats.Option{
		nats.Name("sluice"),
		nats.Timeout(5 * time.Second),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(100 * time.Millisecond),
		nats.IgnoreAuthErrorAbort(), // credentials may be mid-rotation
		nats.ReconnectBufSize(-1),   // a held-back ack must not reach streams that were wiped meanwhile
		nats.PingInterval(5 * time.Second),
		nats.MaxPingsOutstanding(3),
		nats.DisconnectErrHandler(func(*nats.Conn, error) { q.cut(q.unreachable(nats.ErrDisconnected)) }),
		nats.ReconnectHandler(func(*nats.Conn) { q.checkSoon() }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			q.log.Warn("NATS reported an error", "error", err)
		}),
		nats.NoCallbacksAfterClientClose(),
	}
	if q.config.Credentials != "" {
		options = append(options, nats.UserCredentials(q.config.Credentials))
	}
	if q.config.CA != "" {
		options = append(options, nats.RootCAs(q.config.CA))
	}
	if q.config.Cert != "" {
		options = append(options, nats.ClientCert(q.config.Cert, q.config.Key))
	}
	if q.conn, err = nats.Connect(q.config.URL, options...); err != nil {
		if dialMayPass(err) {
			return q.unreachable(err)
		}
		return fmt.Errorf("connect to NATS at %s: %w. Check --nats, and its credentials and certificates", q.hosts(), err)
	}
	q.js, err = jetstream.New(q.conn)
	return err
}

// dialMayPass tells a server that is away from one that refuses us.
func dialMayPass(err error) bool {
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network.Op != "remote error" // which is a TLS alert
	}
	return isAny(err, nats.ErrNoServers, nats.ErrTimeout, nats.ErrMaxConnectionsExceeded,
		io.EOF, os.ErrDeadlineExceeded, context.DeadlineExceeded)
}

func (q *Queue) unreachable(cause error) error {
	return fmt.Errorf("%w at %s: %w. Check --nats, and that the server runs with JetStream", ErrUnreachable, q.hosts(), cause)
}

// hosts is what may be shown of the URL: all that follows its last credentials.
func (q *Queue) hosts() string {
	return q.config.URL[strings.LastIndex(q.config.URL, "@")+1:]
}

// validateURL refuses what the client would misread. Its errors would then
// quote the credentials, or take a piece of them for a host.
func validateURL(list string) error {
	for i, server := range strings.Split(list, ",") {
		server = strings.TrimSpace(server)
		hasScheme, hasCredentials := strings.Contains(server, "://"), strings.Contains(server, "@")
		if !hasScheme {
			server = "nats://" + server
		}
		parsed, err := url.Parse(server)
		if err != nil || parsed.Host == "" || hasCredentials && (parsed.User == nil || i > 0 && !hasScheme) {
			return errors.New("the NATS URL is not valid: write --nats as nats://[user:password@]host:port, with any symbols in the credentials percent-encoded")
		}
	}
	return nil
}
