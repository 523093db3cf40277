package host

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sluice/sluice/internal/queue"
	"github.com/sluice/sluice/internal/store"
)

const (
	forever = time.Duration(math.MaxInt64)
	// handOver is how long the embedded NATS may be away while another command takes it over.
	handOver = 10 * time.Second
	// slowStart is how long the embedded NATS may take to start before the user is told why.
	slowStart = 2 * time.Second
)

// HasDB reports whether the user named a database.
func (h *Host) HasDB() bool { return h.settings.db != "" }

// HasNATS reports whether the user named a NATS.
func (h *Host) HasNATS() bool { return h.settings.queue.URL != "" }

// DB returns the database. The first call opens it, with at most that many connections.
func (h *Host) DB(ctx context.Context, connections int) (*store.DB, error) {
	if db := h.db.Load(); db != nil {
		return db, nil
	}
	url, err := h.dbURL(ctx)
	if err != nil {
		return nil, err
	}
	db, err := retry(ctx, h, h.patience(0), store.Transient, func() (*store.DB, error) {
		db, err := store.Open(ctx, url, connections)
		return db, explain(err, url)
	})
	if err != nil {
		return nil, err
	}
	h.db.Store(db)
	h.onClose(func() error { db.Close(); return nil })
	return db, nil
}

func (h *Host) dbURL(ctx context.Context) (string, error) {
	switch {
	case h.HasDB():
		return h.settings.db, nil
	case h.Private.Postgres == nil:
		return "", Usage(errors.New("there is no database to use. Give --db, SLUICE_DB or SLUICE_DB_FILE"))
	}
	url, server, err := h.Private.Postgres(ctx)
	if err == nil {
		h.onClose(server.Close)
	}
	return url, err
}

// Queue returns the streams. The first call connects, and binds them to the
// database if DB was called before.
func (h *Host) Queue(ctx context.Context) (*queue.Queue, error) {
	if q := h.queue.Load(); q != nil {
		return q, nil
	}
	config, patience := h.settings.queue, h.patience(0)
	config.Log = h.Log
	if db := h.db.Load(); db != nil {
		config.Database = db.ID
	}
	if !h.HasNATS() {
		url, err := h.privateNATS(ctx, config.Database)
		if err != nil {
			return nil, err
		}
		config.URL, config.Trail, patience = url, true, h.patience(handOver)
	}
	away := func(err error) bool { return errors.Is(err, queue.ErrUnreachable) }
	q, err := retry(ctx, h, patience, away, func() (*queue.Queue, error) { return queue.Connect(ctx, config) })
	if err != nil {
		return nil, err
	}
	h.queue.Store(q)
	h.onClose(func() error { q.Close(); return nil })
	return q, nil
}

var errNoNATS = Usage(errors.New("there is no NATS to use. Give --nats, SLUICE_NATS or SLUICE_NATS_FILE"))

func (h *Host) privateNATS(ctx context.Context, databaseID string) (string, error) {
	if h.Private.NATS == nil {
		return "", errNoNATS
	}
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(cores + 2) // each stream waits for the disk at each message, and meanwhile holds one of these
	}
	notice := time.AfterFunc(slowStart, func() {
		h.Log.Warn("the embedded NATS is still starting; after a kill it first reads through the kept pages")
	})
	defer notice.Stop()
	url, server, err := h.Private.NATS(ctx, databaseID)
	if err == nil {
		h.onClose(server.Close)
	}
	return url, err
}

// Both returns the database and the streams that are bound to it.
func (h *Host) Both(ctx context.Context, connections int) (*store.DB, *queue.Queue, error) {
	if !h.HasNATS() && h.Private.NATS == nil {
		return nil, nil, errNoNATS // said now, not after a wait for the database
	}
	db, err := h.DB(ctx, connections)
	if err != nil {
		return nil, nil, err
	}
	q, err := h.Queue(ctx)
	return db, q, err
}

func (h *Host) patience(ofCommand time.Duration) time.Duration {
	if h.patient {
		return forever
	}
	return ofCommand
}

// retry calls open again while its server is away, for as long as patience
// lasts. A service logs each new reason why it waits.
func retry[T any](ctx context.Context, h *Host, patience time.Duration, away func(error) bool, open func() (T, error)) (T, error) {
	pauses := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(20*time.Millisecond), backoff.WithMaxInterval(time.Second), backoff.WithMaxElapsedTime(0))
	began, said := time.Now(), ""
	return backoff.RetryNotifyWithData(func() (T, error) {
		opened, err := open()
		if err != nil && (!away(err) || time.Since(began) >= patience) {
			err = backoff.Permanent(err)
		}
		return opened, err
	}, backoff.WithContext(pauses, ctx), func(err error, _ time.Duration) {
		if h.patient && err.Error() != said {
			said = err.Error()
			h.Log.Warn("waiting for a server", "error", said)
		}
	})
}

// explained is an error in better words.
type explained struct {
	text  string
	cause error
}

func (e explained) Error() string { return e.text }
func (e explained) Unwrap() error { return e.cause }

// explain says why a database could not be opened, and what to do next.
func explain(err error, url string) error {
	if err == nil {
		return nil
	}
	config, bad := pgconn.ParseConfig(url)
	if bad != nil || errors.Is(err, store.ErrBadURL) || misread(url) {
		return Usage(fmt.Errorf("--db: %w. Percent-encode any symbols in the password", store.ErrBadURL))
	}
	at := net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port)))
	say := func(format string, args ...any) error { return explained{fmt.Sprintf(format, args...), err} }

	refusal, refused := errors.AsType[*pgconn.PgError](err)
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	switch {
	case !refused && connecting:
		return say("PostgreSQL is unreachable at %s: %v. Check --db, and that the server runs", at, rootCause(err))
	case !refused:
		return err
	case refusal.Code == "28P01":
		return say("PostgreSQL at %s refused the password of the user %q. Check both in --db", at, config.User)
	case refusal.Code == "3D000":
		return say("PostgreSQL at %s says: %s. Check its name in --db, or make it with CREATE DATABASE", at, refusal.Message)
	case refusal.Code == "42501" && !connecting:
		return say("the user %q cannot set up the schema sluice: %s. Grant it CREATE on the database, or have it own that schema and its tables",
			config.User, refusal.Message)
	case connecting:
		return say("PostgreSQL at %s refused the connection: %s. Check --db", at, refusal.Message)
	}
	return say("open the database at %s: %s", at, store.Explain(err))
}

// misread reports whether a URL has an @ past its host, as when a password holds
// a bare / or ?. Its pieces then pass for a port and a database, and must not be shown.
func misread(url string) bool {
	_, rest, _ := strings.Cut(url, "://")
	host := strings.IndexAny(rest, "/?#")
	return host >= 0 && !strings.Contains(rest[:host], "@") && strings.Contains(rest[host:], "@") && !strings.Contains(rest[host:], "user=")
}

// rootCause is the last error of a chain. pgx lists every address and TLS mode that it tried.
func rootCause(err error) error {
	for {
		switch wrapper := err.(type) { //nolint:errorlint // this is the unwrapping
		case interface{ Unwrap() []error }:
			causes := wrapper.Unwrap()
			err = causes[len(causes)-1]
		default:
			if errors.Unwrap(err) == nil {
				return err
			}
			err = errors.Unwrap(err)
		}
	}
}
