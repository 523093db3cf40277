package check

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/internal/screen"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
	"github.com/sluice/sluice/proto/sluicev1"
)

// fewRecords is the fewest that a part of a source must have, or be expected to, for its volume to mean anything.
const fewRecords = 10

// measure is how a read compares with what was expected of it.
type measure struct {
	store.BadRead
	// tolerance is the largest excess that passes, either way.
	tolerance float64
}

// read makes a check on what a run has read. A read that failed one holds its
// task until a read of the same range passes, since a later range says nothing about it.
func (in *taskInspection) read(ctx context.Context, c *sluicev1.Check, f *store.Finding) error {
	reads, err := store.BadReads(ctx, in.tx, in.owner, c.GetName())
	if err != nil {
		return err
	}
	m, err := in.measure(ctx, c, f)
	if _, skipped := errors.AsType[skip](err); err != nil && !skipped {
		return err
	}
	if c.GetSeverity() == sluicev1.Check_SEVERITY_WARN && !in.checked.Again {
		reads = slices.DeleteFunc(reads, func(r store.BadRead) bool { return !r.Approved })
	}
	passed := true
	if err == nil {
		f.Expected, f.Found = m.Expected, m.Found
		reads, passed = weigh(reads, m)
	}
	if i := slices.IndexFunc(reads, func(r store.BadRead) bool { return !r.Approved }); !passed {
		f.Result, f.Rows = store.ResultFailed, abs(m.Excess)
	} else if f.Columns, f.Sample = nil, nil; i >= 0 {
		f.Result, f.Rows, f.Expected, f.Found = store.ResultFailed, abs(reads[i].Excess), reads[i].Expected, reads[i].Found+in.where(reads[i])
	} else if err != nil {
		f.Result, f.Found = store.ResultSkipped, err.Error()
	}
	return store.SetBadReads(ctx, in.tx, in.owner, c.GetName(), reads)
}

// where names an earlier read, and how to make it again.
func (in *taskInspection) where(r store.BadRead) string {
	if r.From.IsZero() || r.From.Equal(r.To.Time) {
		return fmt.Sprintf(", in run %d", r.Run)
	}
	to := r.To.Add(time.Second - 1).Truncate(time.Second)
	return fmt.Sprintf(", in run %d. Read that again with --from %s --to %s",
		r.Run, r.From.In(in.table.Zone).Format(time.RFC3339), to.In(in.table.Zone).Format(time.RFC3339))
}

// weigh returns the bad reads that stand after another read, and whether that one passes.
// An excess that was approved is allowed again, for as long as reads meet it.
func weigh(before []store.BadRead, m measure) (after []store.BadRead, passed bool) {
	within := func(allowed int64) bool {
		return float64(min(0, allowed)-m.Excess) <= m.tolerance && float64(m.Excess-max(0, allowed)) <= m.tolerance
	}
	passed = within(0)
	for _, r := range before {
		covered := m.To.IsZero() || !r.To.IsZero() && !m.From.After(r.From.Time) && !m.To.Before(r.To.Time)
		behind := !r.To.IsZero() && !r.To.After(m.From.Time)
		switch {
		case r.Approved && (behind || covered && within(0)):
		case r.Approved:
			after, passed = append(after, r), passed || within(r.Excess)
		case !covered:
			after = append(after, r)
		case within(r.Excess): // no worse than was shown, so approving that run still counts
			m.Run = r.Run
		}
	}
	if !passed {
		after = append(after, m.BadRead)
	}
	return after, passed
}

func (in *taskInspection) measure(ctx context.Context, c *sluicev1.Check, f *store.Finding) (m measure, err error) {
	if in.checked.Again || in.run.Options.Replay {
		return m, skip("the source was not read")
	}
	intake, err := store.ReadIntake(ctx, in.tx, in.run.ID)
	if err != nil {
		return m, err
	}
	switch kind := c.GetKind().(type) {
	case *sluicev1.Check_SourceTotal:
		m, err = in.total(ctx, c, intake)
	case *sluicev1.Check_Volume_:
		m, err = in.volume(ctx, c, intake)
	case *sluicev1.Check_Duplicates:
		var keys store.Keys
		keys, err = store.ReadKeys(ctx, in.tx, in.run.ID, sampleRows)
		m.Excess, m.tolerance, f.Columns, f.Sample = keys.Repeats, kind.Duplicates*float64(intake.Records), []string{"key", "times"}, keys.Repeated
		m.Expected = "at most " + percent(kind.Duplicates) + " of the records to repeat a key"
		m.Found = screen.Count(keys.Repeats, "repeat") + " among " + screen.Count(intake.Records, "record")
	}
	_, isTotal := c.GetKind().(*sluicev1.Check_SourceTotal)
	switch m.Run = in.run.ID; {
	case c.GetReach() == sluicev1.Check_REACH_PART: // no other run reads the same
		m.From.Time, m.To.Time = in.run.StartedAt, in.run.StartedAt
	case c.Ranged() && (!isTotal || c.GetReach() != sluicev1.Check_REACH_NEWEST):
		m.From, m.To = in.run.From, in.run.To
	}
	return m, err
}

func (in *taskInspection) volume(ctx context.Context, c *sluicev1.Check, intake store.Intake) (m measure, err error) {
	usual, err := store.UsualRecords(ctx, in.tx, in.run, c.GetReach(), microseconds(c.GetVolume().GetOver()))
	switch {
	case err != nil:
		return m, err
	case usual == nil:
		return m, skip("there is no earlier run to compare with")
	case c.GetReach() != sluicev1.Check_REACH_ALL && max(*usual, float64(intake.Records)) < fewRecords:
		return m, skip("there are too few records to compare")
	}
	expected := int64(math.Round(*usual))
	m.Excess, m.tolerance = intake.Records-expected, c.GetVolume().GetChange()*float64(expected)
	m.Expected = fmt.Sprintf("the usual %s, within %s", screen.Count(expected, "record"), percent(c.GetVolume().GetChange()))
	m.Found = humanize.Comma(intake.Records)
	return m, nil
}

// total allows any total that the source stated, since it may change during a read.
func (in *taskInspection) total(ctx context.Context, c *sluicev1.Check, intake store.Intake) (m measure, err error) {
	if intake.Least == nil && intake.Records == 0 {
		return m, skip("nothing was read")
	} else if intake.Least == nil {
		return m, errors.New("the source stated no total. Check paging.total")
	}
	rows, rejected, err := in.holdings(ctx, c, intake)
	stated := min(max(rows+rejected, *intake.Least), *intake.Most)
	m.Excess, m.tolerance = rows+rejected-stated, c.GetSourceTotal()*float64(stated)
	m.Expected = fmt.Sprintf("the source's total of %s, within %s", humanize.Comma(stated), percent(c.GetSourceTotal()))
	if m.Found = screen.Count(rows, "row"); rejected > 0 {
		m.Found += " and " + screen.Count(rejected, "rejected record")
	}
	return m, err
}

// holdings counts the rows that a stated total is about, and the records that are missing from them because they were rejected.
func (in *taskInspection) holdings(ctx context.Context, c *sluicev1.Check, intake store.Intake) (rows, rejected int64, err error) {
	t := in.table
	if !t.Exists {
		return 0, intake.Rejected, nil
	}
	if !c.CountsTable() {
		keys, err := store.ReadKeys(ctx, in.tx, in.run.ID, 0)
		return keys.Distinct, intake.Unkeyed, err
	}
	condition := in.live
	if c.GetRangeColumn() != "" {
		column, err := t.NeedTimes(c.GetRangeColumn(), "source_total")
		if err != nil {
			return 0, 0, err
		}
		to := in.run.To.Time
		if c.GetReach() == sluicev1.Check_REACH_ONWARD {
			to = to.AddDate(100, 0, 0)
		}
		condition += " and " + t.During(column, table.TimeLiteral(in.run.From.Time), table.TimeLiteral(to))
	}
	if err := in.tx.QueryRow(ctx, "select count(*) from "+t.Ident()+" t where "+condition).Scan(&rows); err != nil {
		return 0, 0, err
	}
	if c.GetReach() == sluicev1.Check_REACH_NEWEST {
		unkeyed, err := store.UnkeyedRejects(ctx, in.tx, in.run.Task)
		if err == nil {
			rejected, err = t.NeverLoaded(ctx, in.tx, time.Time{})
		}
		return rows, rejected + unkeyed, err
	}
	if intake.Rejected > intake.Unkeyed {
		rejected, err = t.NeverLoaded(ctx, in.tx, in.run.StartedAt)
	}
	return rows, min(rejected+intake.Unkeyed, intake.Rejected), err
}

func abs(n int64) int64 { return max(n, -n) }
