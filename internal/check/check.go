// Package check finds out whether the rows of a task or a model meet their checks.
//
// What fails a check is kept as an offender until it is mended or approved,
// which is what makes a hold last. An offender is one of three things. values.go
// knows a task's rows by their keys. query.go knows any other row by its hash.
// read.go knows a read of the source by its range.
package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
	"github.com/sluice/sluice/proto/sluicev1"
)

const (
	// sampleRows is how many offenders a finding shows, each by at most sampleColumns values of sampleWidth characters.
	sampleRows, sampleColumns, sampleWidth = 5, 12, 200
)

// inspection is one pass of the checks of a task or a model.
type inspection struct {
	tx    pgx.Tx
	owner store.Owner
	table *table.Table
	// live is true of the rows t that count.
	live string
	// everyRow reports that a check on values looks at them all.
	everyRow bool
	hashed   []store.Hashed
}

// Task makes the checks of a run from store.NextStep, and gives it their findings.
func Task(ctx context.Context, tx pgx.Tx, run *store.Run) error {
	in := &taskInspection{run: run, inspection: inspection{tx: tx, owner: store.Owner{Pipeline: run.Settings.GetPipeline(), Name: run.Settings.GetName()}}}
	if err := in.open(ctx); err != nil {
		return err
	}
	findings, err := in.each(ctx, run.Settings.GetChecks(), in.make)
	if err != nil {
		return err
	}
	for i, f := range findings {
		findings[i] = afterApproval(named(in.checked.Own, f.Check), f)
	}
	if err := Remember(ctx, tx, in.owner, run.ID, Outcome{findings, in.hashed}); err != nil {
		return err
	}
	return store.SaveFindings(ctx, tx, run, findings)
}

type taskInspection struct {
	inspection
	run     *store.Run
	checked store.Checked
}

func (in *taskInspection) open(ctx context.Context) (err error) {
	if len(in.run.Settings.GetChecks()) == 0 {
		return nil
	}
	if in.checked, err = store.ReadChecked(ctx, in.tx, in.run.ID); err != nil {
		return err
	}
	if in.table, err = table.Observe(ctx, in.tx, in.run.Settings); err != nil || !in.table.Exists {
		return err
	}
	// The keys that were noted mean nothing once the table's key has changed.
	in.everyRow = !in.checked.At.IsZero() && in.table.ResetAt.After(in.checked.At.Time)
	if in.live, err = in.table.Live(); err != nil {
		return err
	}
	return in.table.Analyze(ctx, in.tx)
}

func (in *taskInspection) make(ctx context.Context, c *sluicev1.Check, f *store.Finding) error {
	switch c.GetKind().(type) {
	case *sluicev1.Check_SourceTotal, *sluicev1.Check_Volume_, *sluicev1.Check_Duplicates:
		return in.read(ctx, c, f)
	case *sluicev1.Check_NoGaps_:
		return in.noGaps(ctx, c, f)
	case *sluicev1.Check_Sql:
		err := in.query(ctx, c, f)
		if store.Missing(err) && !in.table.Exists {
			return errNoTable
		}
		return err
	}
	switch {
	case !in.table.Exists:
		return errNoTable
	case c.GetSeverity() == sluicev1.Check_SEVERITY_REJECT:
		return in.rejected(ctx, c, f)
	}
	return in.values(ctx, c, f)
}

// afterApproval returns the finding of a check that is made a second time for one run. What was approved stays on show.
func afterApproval(was, is store.Finding) store.Finding {
	switch {
	case was.Check == "" || is.Bad():
		return is
	case was.Result == store.ResultFailed:
		was.Result = store.ResultApproved
	}
	return was
}

func named(findings store.Findings, name string) store.Finding {
	if i := slices.Index(findings.Names(), name); i >= 0 {
		return findings[i]
	}
	return store.Finding{}
}

// Outcome is what checks have found.
type Outcome struct {
	Findings store.Findings
	hashed   []store.Hashed
}

// Remember keeps an outcome's offenders. For a model it must wait until the build is kept or undone.
func Remember(ctx context.Context, tx pgx.Tx, owner store.Owner, run int64, o Outcome) error {
	for _, h := range o.hashed {
		if err := store.NoteHashed(ctx, tx, owner, run, h); err != nil {
			return err
		}
	}
	return store.KeepOffenders(ctx, tx, owner, o.Findings.Names())
}

// skip is the error of a check that has nothing to go by.
type skip string

func (s skip) Error() string { return string(s) }

const errNoTable skip = "there is no table yet"

// each makes checks in turn. It fails only if the database does: any other error is a check's finding.
func (in *inspection) each(ctx context.Context, checks []*sluicev1.Check, do func(context.Context, *sluicev1.Check, *store.Finding) error) (store.Findings, error) {
	findings := make(store.Findings, len(checks))
	for i, c := range checks {
		f, began := &findings[i], time.Now()
		f.Check, f.Result = c.GetName(), store.ResultPassed
		f.Severity = store.Severity(strings.ToLower(strings.TrimPrefix(c.GetSeverity().String(), "SEVERITY_")))
		err := Limited(ctx, in.tx, in.table.Task, microseconds(c.GetTimeout()), func() error { return do(ctx, c, f) })
		if _, skipped := errors.AsType[skip](err); skipped {
			f.Result, f.Found = store.ResultSkipped, err.Error()
		} else if Interrupted(ctx, err) {
			return nil, err
		} else if err != nil {
			f.Result, f.Found = store.ResultError, store.Text(store.Explain(err))
		}
		f.Seconds = Seconds(began)
	}
	return findings, nil
}

// judge ends a finding about so many offenders.
func judge(f *store.Finding, found string) {
	if f.Found = found; f.Rows > 0 {
		f.Result = store.ResultFailed
	} else {
		f.Columns, f.Sample = nil, nil
	}
}

// Seconds returns the time since something began, to the millisecond.
func Seconds(began time.Time) float64 { return float64(time.Since(began).Milliseconds()) / 1000 }

func microseconds(n int64) time.Duration { return time.Duration(n) * time.Microsecond }

func percent(share float64) string { return humanize.FtoaWithDigits(100*share+1e-9, 4) + "%" }

// span spells a duration as a pipeline file would.
func span(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d > 2*day && d%day == 0:
		return fmt.Sprint(int64(d/day), "d")
	case d%time.Hour == 0:
		return fmt.Sprint(int64(d/time.Hour), "h")
	}
	return d.String()
}
