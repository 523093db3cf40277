// Package history derives what a task's table looked like in each period: a
// chain of versions, increments and full copies. It also drops, archives and
// restores their partitions.
//
// Record is the way in. columns.go keeps a history table in its source's shape,
// share.go says which rows a run touches, and each form has a file. In the SQL,
// the source is t, a row read from it is r, and the history table is h.
package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/period"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
	"github.com/sluice/sluice/proto/sluicev1"
)

// Record enters a task's changes in its history tables. If it reports false,
// the changes must be kept for the next run: a replay opens no period, and
// writes to none that has ended, and no run takes in rows that another task holds.
func Record(ctx context.Context, tx pgx.Tx, run *store.Run, source *table.Table, changes *table.Changes) (recorded bool, err error) {
	entries := make([]*entry, len(run.Settings.GetHistories()))
	if held, err := store.HeldBeside(ctx, tx, run); err != nil {
		return false, err
	} else if held != "" && len(entries) > 0 {
		return false, store.Warn(ctx, tx, run.ID, "its history waits, since "+held+" is held and shares its rows. See: sluice status")
	}
	for i, settings := range run.Settings.GetHistories() {
		if entries[i], err = newEntry(ctx, tx, run, source, settings); err != nil {
			return false, err
		}
		if run.Options.Replay && !entries[i].takesReplay() {
			return false, nil
		}
	}
	if !source.Exists {
		return true, nil
	}
	written := []int32{}
	for _, e := range entries {
		if err := inZone(ctx, tx, source.Zone, func() error { return e.write(ctx, changes) }); err != nil {
			return false, fmt.Errorf("%s: %w", e.book, explainLocks(err))
		}
		written = append(written, e.id)
	}
	_, err = tx.Exec(ctx, `update sluice.history_tasks set abreast = false where task_id = $1 and abreast and history_id <> all ($2::int[])`, run.Task, written)
	return true, err
}

// entry is what one run writes to one history table.
type entry struct {
	*book
	standing
	tx     pgx.Tx
	run    *store.Run
	source *table.Table
	// period is the label of the run's period.
	period time.Time
}

func newEntry(ctx context.Context, tx pgx.Tx, run *store.Run, source *table.Table, settings *sluicev1.History) (*entry, error) {
	e := &entry{book: bookOf(run.Settings, settings, source.Zone), tx: tx, run: run, source: source}
	if err := e.lock(ctx, tx); err != nil {
		return nil, err
	}
	var err error
	if e.standing, err = e.standingOf(ctx, tx, run.Task, scopeOf(run.Settings)); err != nil {
		return nil, err
	}
	at := run.Options.Date
	if at.IsZero() || e.every == period.Run {
		at = cmp.Or(run.ResumedAt.Time, run.StartedAt) // what is read days later is no news of the day it started
	}
	// A run may end after a later one, as when it is approved. Its changes are then news of the later period.
	switch e.period = e.every.Of(at, e.zone); {
	case e.every == period.Run && !e.period.After(e.reached):
		err = tx.QueryRow(ctx, `select greatest(clock_timestamp(), $1)`, e.every.Next(e.reached)).Scan(&e.period)
	case !e.period.After(e.pruned):
		e.period = e.newest
	case e.period.Before(e.reached):
		e.period = e.reached
	}
	return e, err
}

func (e *entry) takesReplay() bool {
	return !e.reached.IsZero() && (e.every == period.Run || e.period.Equal(e.reached))
}

func (e *entry) write(ctx context.Context, changes *table.Changes) error {
	// Tasks that share the source must not change its columns from here on.
	if err := e.exec(ctx, "lock table only "+e.source.Ident()+" in access share mode"); err != nil {
		return err
	}
	first := e.id == 0
	columns, err := e.shape(ctx)
	if err != nil {
		return err
	}
	s := newShare(e.source, columns, changes, changes.Unknown || !e.abreast)
	if !e.rescoped {
		if err := s.confine(); err != nil {
			return err
		}
	}
	switch e.form {
	case chain:
		err = e.writeChain(ctx, s, first)
	case incremental:
		err = e.writeIncrement(ctx, s, first)
	case full:
		err = e.writeCopy(ctx, s)
	}
	if err != nil {
		return err
	}
	_, err = e.tx.Exec(ctx, `
		with history as (update sluice.histories set newest = greatest(newest, $4), timezone = $6 where id = $1)
		insert into sluice.history_tasks values ($1, $2, $3::jsonb, $4, true, $5) on conflict (history_id, task_id)
		do update set (scope, newest, abreast, unpruned) = (excluded.scope, excluded.newest, true, excluded.unpruned)`,
		e.id, e.run.Task, store.JSON(scopeOf(e.run.Settings)), e.period, e.run.ID, e.zone.String())
	return err
}

func (e *entry) exec(ctx context.Context, statements ...string) error {
	_, err := e.tx.Exec(ctx, strings.Join(statements, ";\n"))
	return err
}

func scopeOf(task *sluicev1.Task) map[string]string {
	scope := map[string]string{}
	for _, s := range task.GetTarget().GetScope() {
		scope[s.GetColumn()] = s.GetText()
	}
	return scope
}

// inZone calls do with the session in a zone, in which a date that has become a time is midnight.
func inZone(ctx context.Context, tx pgx.Tx, zone *time.Location, do func() error) error {
	var was string
	if err := tx.QueryRow(ctx, `select current_setting('timezone'), set_config('timezone', $1, true)`, zone.String()).Scan(&was, nil); err != nil {
		return err
	}
	if err := do(); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, `select set_config('timezone', $1, true)`, was)
	return err
}

// explainLocks keeps a table of very many partitions from passing for an outage, which would be waited out for ever.
func explainLocks(err error) error {
	if store.OutOfLocks(err) {
		return errors.New("it has more partitions than the server can lock at once. Raise max_locks_per_transaction, or set a shorter keep")
	}
	return err
}

// CheckDate refuses a business date that a task's history has left behind, or that is yet to come.
func CheckDate(ctx context.Context, tx pgx.Tx, task *sluicev1.Task, date time.Time) error {
	if date.IsZero() || len(task.GetHistories()) == 0 {
		return nil
	}
	zone, err := time.LoadLocation(task.GetTimezone())
	if err != nil {
		return err
	}
	var now time.Time
	if err := tx.QueryRow(ctx, `select clock_timestamp()`).Scan(&now); err != nil {
		return err
	}
	for _, settings := range task.GetHistories() {
		b := bookOf(task, settings, zone)
		if b.every == period.Run {
			continue
		}
		if err := b.read(ctx, tx); err != nil {
			return err
		}
		s, err := b.standingOf(ctx, tx, 0, scopeOf(task))
		switch asked := b.every.Of(date, zone); {
		case err != nil:
			return err
		case asked.After(b.every.Of(now, zone)):
			return refuse("--date %s is in the future, and no run until then could add to %s. Give today's date or an earlier one", b.spell(asked), b)
		case asked.Before(s.reached):
			return refuse("--date %s is before the newest period of %s, %s. A run reads the source as it is now, so it cannot tell an earlier period's rows. Give %[3]s or later, or leave --date out",
				b.spell(asked), b, b.spell(s.reached))
		case !asked.After(b.pruned):
			return refuse("--date %s is too early for %s, which keep has pruned up to %s. Give a later date", b.spell(asked), b, b.spell(b.pruned))
		}
	}
	return nil
}

// Refusal is the error for a date or a table that a user should not have asked for.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }
