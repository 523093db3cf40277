package dataset

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/store"
)

// A table can be written while it is read or indexed, but it cannot be given a
// column. A loader waits for that only so long, so whatever keeps it waiting stops.

// giveWay watches until ctx ends. It calls stop if it finds itself blocking, and does so again when the grace has passed.
func giveWay(ctx context.Context, blocking func() bool, grace time.Duration, stop func()) {
	timer := time.NewTicker(time.Second / 2)
	defer timer.Stop()
	var first, last time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		}
		if !blocking() {
			continue
		}
		if time.Since(last) > grace { // a loader waits in short spells, and this is a new one's first
			first = time.Now()
		}
		if last = time.Now(); last.Sub(first) >= grace {
			stop()
			return
		}
	}
}

// blocksLoader reports whether a backend is known to keep someone from changing a table that Sluice writes.
func blocksLoader(ctx context.Context, q store.Querier, backend string) bool {
	blocks, err := ask(ctx, q, `select exists (select from pg_locks l join `+writtenSQL+` w on w.relation = l.relation
		where case when not granted then $1::int = any (pg_blocking_pids(pid)) end)`, backend)
	return blocks && err == nil
}

// marker begins each of a builder's statements. Behind a pooler, nothing else tells which backend runs it.
const marker = "/* sluice: dataset index */ "

// buildBlocks reports whether a builder may be keeping anyone waiting. A
// transaction sees the statements that ran when it first looked, unless it clears them.
func buildBlocks(ctx context.Context, guard pgx.Tx) bool {
	blocks, err := ask(ctx, guard, `select exists (select from pg_locks l, pg_stat_activity a
		where case when not granted and starts_with(a.query, $1) then a.pid = any (pg_blocking_pids(l.pid)) end) from pg_stat_clear_snapshot()`, marker)
	return blocks || err != nil
}

// ask outlasts ctx, since to cancel a statement closes its connection.
func ask(ctx context.Context, q store.Querier, sql, arg string) (answer bool, err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	err = q.QueryRow(ctx, sql, pgx.QueryExecModeSimpleProtocol, arg).Scan(&answer)
	return answer, err
}
