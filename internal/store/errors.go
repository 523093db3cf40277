package store

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/jackc/pgx/v5/pgconn"
)

// This file is the one place that sorts database errors.

// Transient reports whether the same statement may succeed later.
func Transient(err error) bool {
	if code := code(err); code != "" {
		return nameRace(err) || hasPrefix(code,
			"08",    // connection
			"25006", // read-only, as during a failover
			"25P03", // idle in a transaction for too long
			"40",    // deadlock, serialization
			"53",    // out of connections, memory or disk
			"55P03", // lock timeout
			"57P",   // shutting down, starting up
			"58",    // I/O
		)
	}
	var connect *pgconn.ConnectError
	var network net.Error
	return errors.As(err, &connect) || errors.As(err, &network) || pgconn.SafeToRetry(err) ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed) ||
		errors.Is(err, context.Canceled)
}

// nameRace reports whether another session made an object of the same name at the same moment.
func nameRace(err error) bool {
	server, ok := errors.AsType[*pgconn.PgError](err)
	return ok && server.Code == "23505" && server.SchemaName == "pg_catalog"
}

// Outage reports whether the database as a whole is out of use, so that the
// error is no fault of the task that met it.
func Outage(err error) bool {
	var connect *pgconn.ConnectError
	return Transient(err) || errors.As(err, &connect)
}

// BadData reports whether a record, rather than the table, was refused.
func BadData(err error) bool {
	return hasPrefix(code(err),
		"21000", // two spellings of one key
		"22",    // a value
		"23",    // a constraint
		"44",    // a view's check option
		"54",    // a row or an index entry too large
		"P0",    // raised by a trigger
	)
}

// Locked reports whether a statement gave up waiting for a lock.
func Locked(err error) bool { return code(err) == "55P03" }

// TimedOut reports whether a statement passed its time limit.
func TimedOut(err error) bool { return code(err) == "57014" }

// Unworkable reports an error that passes for an outage, but that a user's query
// may cause each time: it needs too much memory or disk, or a server or file that is not there.
func Unworkable(err error) bool { return hasPrefix(code(err), "08", "53100", "53200", "53400", "58") }

// OutOfLocks reports whether a transaction needed more locks than the server has room for.
func OutOfLocks(err error) bool {
	server, ok := errors.AsType[*pgconn.PgError](err)
	return ok && server.Code == "53200" && strings.Contains(server.Hint, "max_locks_per_transaction")
}

// BreaksCheck reports whether a row failed a check constraint.
func BreaksCheck(err error) bool { return code(err) == "23514" }

// ReadOnly reports whether a statement tried to write where it may only read.
func ReadOnly(err error) bool { return code(err) == "25006" }

// Missing reports whether a statement named a schema, table or column that is not there.
func Missing(err error) bool { return hasPrefix(code(err), "3F000", "42P01", "42703") }

// DependedOn reports whether a change was refused in the way that one is when a view uses what it would change.
func DependedOn(err error) bool { return hasPrefix(code(err), "2BP01", "0A000") }

// SecondReceipt reports whether a batch was refused because it has a receipt already.
func SecondReceipt(err error) bool {
	server, ok := errors.AsType[*pgconn.PgError](err)
	return ok && server.SchemaName == "sluice" && server.ConstraintName == "receipts_pkey"
}

// Explain returns an error as a user should read it, without the server's severity and code.
func Explain(err error) string {
	var server *pgconn.PgError
	if !errors.As(err, &server) {
		return err.Error()
	}
	return strings.Replace(err.Error(), server.Error(), server.Message, 1)
}

// ExplainFully is Explain with the server's details, for SQL that the user wrote.
func ExplainFully(err error) string {
	if server, ok := errors.AsType[*pgconn.PgError](err); ok && server.Detail != "" {
		return Explain(err) + " (" + strings.ReplaceAll(server.Detail, "\n", "; ") + ")"
	}
	return Explain(err)
}

func code(err error) string {
	if server, ok := errors.AsType[*pgconn.PgError](err); ok {
		return server.Code
	}
	return ""
}

func hasPrefix(code string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(code, prefix) })
}

// Patiently calls do until the database is back or ctx ends. The outcome of a
// call that was cut off is unknown, so do must be safe to repeat.
func Patiently[T any](ctx context.Context, log *slog.Logger, do func() (T, error)) (T, error) {
	pauses := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(50*time.Millisecond), backoff.WithMaxInterval(2*time.Second), backoff.WithMaxElapsedTime(0))
	warned := false
	return backoff.RetryNotifyWithData(func() (T, error) {
		result, err := do()
		if err != nil && !Outage(err) {
			err = backoff.Permanent(err)
		}
		return result, err
	}, backoff.WithContext(pauses, ctx), func(err error, _ time.Duration) {
		if !warned {
			log.Warn("waiting for the database", "error", err)
			warned = true
		}
	})
}
