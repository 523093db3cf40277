// Package queue carries pages and batches between the services, over NATS JetStream.
//
// The RAW stream takes pages from fetchers to normalizers and keeps them for
// replay. The ROWS stream is a work queue from normalizers to loaders. Delivery
// is at least once, in any order, and a wipe of NATS loses messages: PostgreSQL
// is the record, and ID and Waiting let a service notice a loss.
package queue

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

var (
	// ErrUnreachable marks a failure that may pass: NATS is down, starting or electing.
	ErrUnreachable = errors.New("NATS is unreachable")
	// ErrGone means that a page is no longer kept.
	ErrGone = errors.New("the page is no longer kept")

	errClosed        = errors.New("the queue is closed")
	errOtherDatabase = errors.New("the streams serve another database")
)

// Config says which streams to use, and how to make them.
type Config struct {
	// URL may list several servers, with commas between.
	URL string
	// Namespace prefixes streams and subjects. The default is "sluice".
	Namespace string
	// Database is the database's id. The first process that has one binds the
	// streams to it. Empty binds nothing and checks nothing.
	Database string
	// Adopt binds streams that serve another database to this one.
	Adopt bool

	// Keep, KeepBytes and Replicas leave existing streams as they are when zero.
	// New streams then keep pages for 30 days, up to 16 GiB or what there is
	// room for, on three replicas in a cluster.
	Keep      time.Duration
	KeepBytes int64
	Replicas  int

	// Trail bounds the server's memory under a flood of pages, by leaving some
	// waiting. That shows as a backlog, so it is not for normalizers that autoscale.
	Trail bool

	// Credentials, CA, Cert and Key are files: a NATS .creds file, then PEM.
	Credentials, CA, Cert, Key string

	// Log gets outages and messages that fail. Nil discards them.
	Log *slog.Logger
}

// Queue is a connection to the two streams, safe for concurrent use. It
// reconnects for ever, and makes the streams again when they vanish.
type Queue struct {
	config Config
	names  names
	log    *slog.Logger
	conn   *nats.Conn
	js     jetstream.JetStream
	trail  trail

	life     context.Context // ends at Close
	end      context.CancelCauseFunc
	watching sync.WaitGroup
	recheck  chan struct{}
	met      map[string]meeting // by stream; only checks use it, one at a time

	mu       sync.Mutex
	link     *link
	renewed  chan struct{}      // closed when link is replaced
	trouble  error              // why the last check failed
	endCheck context.CancelFunc // ends the check under way
}

// Connect makes one try at reaching NATS and setting up the streams. A later
// try may work if the error is ErrUnreachable. ctx bounds only this call.
func Connect(ctx context.Context, config Config) (*Queue, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	q := &Queue{
		config:   config,
		names:    newNames(config.Namespace),
		log:      config.Log,
		recheck:  make(chan struct{}, 1),
		met:      map[string]meeting{},
		renewed:  make(chan struct{}),
		endCheck: func() {},
	}
	if q.log == nil {
		q.log = slog.New(slog.DiscardHandler)
	}
	q.life, q.end = context.WithCancelCause(context.Background())
	if err := q.dial(); err != nil {
		q.end(errClosed)
		return nil, err
	}
	if err := q.check(ctx, config.Adopt); err != nil {
		q.Close()
		return nil, err
	}
	q.watching.Go(q.watch)
	return q, nil
}

// ID names this incarnation of the streams. It is the same for every process
// on them, and new after they were wiped.
func (q *Queue) ID() string {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.link.id
}

// Healthy returns why the streams cannot be used just now, or nil. It does no I/O.
func (q *Queue) Healthy() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.trouble != nil {
		return q.trouble
	}
	return context.Cause(q.link.life)
}

// Close disconnects. Calls that are waiting return an error.
func (q *Queue) Close() {
	q.end(errClosed)
	q.watching.Wait()
	if q.conn.IsConnected() {
		_ = q.conn.FlushTimeout(time.Second) // so that the last acks arrive
	}
	q.conn.Close()
}

func (c Config) validate() error {
	switch {
	case c.Namespace != "" && !validNamespace.MatchString(c.Namespace):
		return fmt.Errorf("the namespace %q is not valid: use up to 64 lower-case letters, digits, - and _", c.Namespace)
	case c.Keep < 0 || c.Keep > 0 && c.Keep < time.Second:
		return fmt.Errorf("pages cannot be kept for %v: give --keep a second or more", c.Keep)
	case c.KeepBytes < 0 || c.KeepBytes > 0 && c.KeepBytes < leastKeepBytes:
		return fmt.Errorf("pages cannot be kept in %d bytes: give --keep-bytes 1 MiB or more", c.KeepBytes)
	case c.Replicas < 0 || c.Replicas > 5:
		return fmt.Errorf("a stream has 1 to 5 replicas, not %d", c.Replicas)
	case (c.Cert == "") != (c.Key == ""):
		return errors.New("a client certificate for NATS needs both its certificate file and its key file")
	}
	return validateURL(c.URL)
}
