package loader

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
)

// fewRecords is the most records that may all be rejected without failing their run.
const fewRecords = 10

// closing is the one transaction that sweeps, moves the cursor and totals a run.
type closing struct {
	tx    pgx.Tx
	run   *store.Run
	tally store.Tally
	table *table.Table
	// verdict has no status if the run stays open.
	verdict store.Verdict
}

// settle closes a run, unless it turns out that segments must be read again.
func (c *closing) settle(ctx context.Context, id int64) (err error) {
	if c.run, err = store.LockedRun(ctx, c.tx, id); err != nil || c.run.Status != store.StatusOpen {
		return err
	}
	if c.tally, err = store.ReadTally(ctx, c.tx, id); err != nil || !c.tally.Ready {
		return err
	}
	if c.tally.Error == "" {
		if again, err := c.checkTable(ctx); again || err != nil {
			return err
		}
	}
	c.verdict = judge(c.run, c.tally)
	if err := c.warnOfPartialReplay(ctx); err != nil {
		return err
	}
	if c.verdict.Complete && c.run.Sweeps() {
		if again, err := c.sweep(ctx); again || err != nil {
			c.verdict = store.Verdict{}
			return err
		}
	}
	return store.Close(ctx, c.tx, c.run, c.verdict)
}

// checkTable has segments read again if their rows have vanished during the run.
func (c *closing) checkTable(ctx context.Context) (again bool, err error) {
	if c.table, err = table.Bind(ctx, c.tx, c.run.Settings); err != nil {
		return false, err
	}
	if err := c.table.Audit(ctx, c.tx, c.run.Task); err != nil {
		return false, err
	}
	emptiedAt := c.table.EmptiedAt
	if c.tally.FirstWitness != nil {
		if found, err := c.table.Holds(ctx, c.tx, c.tally.FirstWitness); err != nil {
			return false, err
		} else if !found {
			emptiedAt = endOfTime
		}
	}
	segments, err := store.ReadEmptiedAgain(ctx, c.tx, c.run.ID, emptiedAt)
	return segments > 0, err
}

var endOfTime = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

// judge returns how a run closes, before any sweep.
func judge(run *store.Run, tally store.Tally) store.Verdict {
	v := store.Verdict{Status: store.StatusSucceeded, Witness: tally.LastWitness}
	if tally.Rejected > 0 {
		v.Warnings = append(v.Warnings, fmt.Sprintf("%d of %d records were rejected. See why with: sluice rejects", tally.Rejected, tally.Fetched))
	}
	if tally.Fetched > tally.LastFetched && !run.Confirmed {
		v.Warnings = append(v.Warnings, "some records were read more than once, and the counts include each read")
	}
	switch {
	case tally.Error != "":
		v.Status, v.Reason, v.Resumable = store.StatusFailed, tally.Error, true
	case tally.Rejected == tally.Fetched && tally.LastFetched > fewRecords:
		v.Status, v.Reason = store.StatusFailed, fmt.Sprintf("all %d records were rejected. See why with: sluice rejects", tally.Fetched)
	case tally.Incomplete != "":
		v.Status, v.Reason = store.StatusHeld, tally.Incomplete+". What came is loaded; nothing was marked as deleted and the cursor stays"
	case run.CursorRule == store.CursorToRange:
		v.Complete, v.Cursor = true, run.To.Time
	case run.CursorRule == store.CursorToNewest:
		v.Complete, v.Cursor = true, tally.Newest.Time
	default:
		v.Complete = true
	}
	return v
}

// warnOfPartialReplay is for a replay of only some pages that has added rows,
// since it cannot know whether a later sweep saw them.
func (c *closing) warnOfPartialReplay(ctx context.Context) error {
	o := c.run.Options
	if partial := o.Replay && (o.Run != 0 || o.Ranged()); !partial || c.tally.Inserted == 0 || !c.verdict.Complete {
		return nil
	}
	swept, err := c.table.SweptAfter(ctx, c.tx, o.Run, o.From)
	if swept {
		c.verdict.Warnings = append(c.verdict.Warnings, "some rows were missing from the table. Those whose replayed pages are older than a sweep "+
			"are loaded as deleted, even if the source still has them. To rebuild a table, replay with --all")
	}
	return err
}

// sweep marks the rows that the run did not see, holds them for approval, or begins the confirming read.
func (c *closing) sweep(ctx context.Context) (again bool, err error) {
	v := &c.verdict
	if reason := c.noSnapshot(); reason != "" {
		v.Warnings = append(v.Warnings, "nothing was marked as deleted, because "+reason)
		return false, nil
	}
	sweep, err := c.table.Sweep(c.run)
	if err != nil {
		return false, err
	}
	if sum(c.run.LiveBefore) == 0 && !c.run.Resumed { // every live row has come since the start
		return false, sweep.Record(ctx, c.tx)
	}
	missing, err := sweep.Missing(ctx, c.tx)
	if err != nil {
		return false, err
	}
	if c.run.Confirmed {
		v.Warnings = append(v.Warnings, "the source was read twice to confirm deletes, and the counts include both reads")
	}
	if sum(missing) > 0 {
		if !c.run.Confirmed && (c.tally.Paged || c.tally.Segments > 1) {
			return true, c.confirm(ctx, sweep)
		}
		if guard(c.run, c.tally, missing) != "" && c.run.Agreed { // show all that an approval would mark
			if missing, err = sweep.AllMissing(ctx, c.tx); err != nil {
				return false, err
			}
		}
		if reason := guard(c.run, c.tally, missing); reason != "" {
			v.Status, v.Reason, v.HeldRows = store.StatusHeld, reason, sum(missing)
			return false, nil
		}
		if v.Deleted, err = sweep.Mark(ctx, c.tx); err != nil {
			return false, err
		}
	}
	return false, sweep.Record(ctx, c.tx)
}

// confirm begins the confirming read. That may leave out the pages that it
// repeats if loading them could change nothing: no other sighting lies between
// a page and its repetition, and no record was rejected that might now load.
func (c *closing) confirm(ctx context.Context, sweep *table.Sweep) (err error) {
	repeatable := c.run.Repeatable() && c.tally.Rejected == 0
	if repeatable {
		if repeatable, err = sweep.SawKeysOnce(ctx, c.tx, c.tally.Fetched); err != nil {
			return err
		}
	}
	return store.Confirm(ctx, c.tx, c.run.ID, repeatable)
}

func (c *closing) noSnapshot() string {
	if c.table.ResetAt.After(c.run.StartedAt) {
		return "the table was replaced, or its key changed, during the run"
	}
	return c.tally.Partial
}
