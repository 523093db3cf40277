package store

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/proto/sluicev1"
)

// Result is how a check came out.
type Result string

// The results of a check.
const (
	ResultPassed   Result = "passed"
	ResultFailed   Result = "failed"
	ResultApproved Result = "approved"
	// ResultSkipped is for a check that had nothing to go by.
	ResultSkipped Result = "skipped"
	// ResultError is for one that could not be made, or not in time.
	ResultError Result = "error"
)

// Severity is what a check's failure does.
type Severity string

// The severities.
const (
	SeverityHold   Severity = "hold"
	SeverityWarn   Severity = "warn"
	SeverityReject Severity = "reject"
)

// Finding is what one check found. Its JSON is part of the command line's output.
type Finding struct {
	Check    string   `json:"check"`
	Severity Severity `json:"severity"`
	Result   Result   `json:"result"`
	Expected string   `json:"expected"`
	// Found is the reason when the check was skipped, and the error when it met one.
	Found string `json:"found"`
	// Rows is how many offend. Sample has the Columns of a few of them, as text.
	Rows    int64       `json:"rows"`
	Columns []string    `json:"columns,omitempty"`
	Sample  [][]*string `json:"sample,omitempty"`
	Seconds float64     `json:"seconds"`
}

// Bad reports whether the check failed, or could not be made.
func (f Finding) Bad() bool { return f.Result == ResultFailed || f.Result == ResultError }

// String returns a sentence about a Bad finding.
func (f Finding) String() string {
	if f.Result == ResultError {
		return fmt.Sprintf("the check %q could not be made: %s", f.Check, f.Found)
	}
	return fmt.Sprintf("the check %q expected %s, and found %s", f.Check, f.Expected, f.Found)
}

// Findings are those of a task's or a model's checks, in the file's order.
type Findings []Finding

func (fs Findings) those(wanted func(Finding) bool) Findings {
	return slices.DeleteFunc(slices.Clone(fs), func(f Finding) bool { return !wanted(f) })
}

// Holding returns the failures that hold what depends on the rows.
func (fs Findings) Holding() Findings {
	return fs.those(func(f Finding) bool { return f.Severity == SeverityHold && f.Result == ResultFailed })
}

// Broken returns the checks that could hold, and could not be made.
func (fs Findings) Broken() Findings {
	return fs.those(func(f Finding) bool { return f.Severity == SeverityHold && f.Result == ResultError })
}

// Warning returns the bad findings that stop nothing.
func (fs Findings) Warning() Findings {
	return fs.those(func(f Finding) bool { return f.Severity != SeverityHold && f.Bad() })
}

// Approvable returns the failures that an approval accepts.
func (fs Findings) Approvable() Findings {
	return fs.those(func(f Finding) bool { return f.Severity != SeverityReject && f.Result == ResultFailed })
}

// Tally is "3 passed, 1 failed", or empty if there are no findings.
func (fs Findings) Tally() string {
	var parts []string
	for _, result := range []Result{ResultPassed, ResultApproved, ResultSkipped, ResultFailed, ResultError} {
		if n := len(fs.those(func(f Finding) bool { return f.Result == result })); n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", result))
		}
	}
	return strings.Join(parts, ", ")
}

// Names returns those of the checks.
func (fs Findings) Names() []string {
	names := make([]string, len(fs))
	for i, f := range fs {
		names[i] = f.Check
	}
	return names
}

func (fs Findings) String() string {
	sentences := make([]string, len(fs))
	for i, f := range fs {
		sentences[i] = f.String()
	}
	return sentence(sentences...)
}

func sentence(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}

// Checked is how far a task's checks have come, as one of its runs finds it.
type Checked struct {
	// At is when they last ran, and Last what they found.
	At   Time
	Last Findings
	// Made are the checks as they were defined then.
	Made []*sluicev1.Check
	// Again reports that they have run for this very run, and Own is what they found then.
	Again bool
	Own   Findings
}

// ReadChecked returns that of a run.
func ReadChecked(ctx context.Context, q Querier, run int64) (c Checked, err error) {
	var encoded []byte
	err = q.QueryRow(ctx, `select t.checked_at, t.checks, r.checked, r.checks,
			(select settings from sluice.runs where task_id = t.id and checked order by closed_at desc limit 1)
		from sluice.runs r join sluice.tasks t on t.id = r.task_id where r.id = $1`, run).Scan(&c.At, &c.Last, &c.Again, &c.Own, &encoded)
	if err != nil {
		return c, err
	}
	settings := &sluicev1.Task{}
	err = proto.Unmarshal(encoded, settings)
	c.Made = settings.GetChecks()
	return c, err
}

// SaveFindings gives a run from NextStep its findings, and the status that they call for.
func SaveFindings(ctx context.Context, tx pgx.Tx, run *Run, findings Findings) error {
	batch, saved := &pgx.Batch{}, JSON(list(findings))
	batch.Queue(`update sluice.runs r set checks = $2::jsonb, error = coalesce(nullif(error, ''), $4),
			status = case when status = 'failed' or $4 <> '' then 'failed' when $3 or hold <> '' then 'held' else 'succeeded' end,
			records = coalesce(records, (select coalesce(sum(inserted + updated + unchanged + skipped + rejected), 0) from `+lastReceipts+`))
		where id = $1`, run.ID, saved, len(findings.Holding()) > 0, Text(findings.Broken().String()))
	batch.Queue(`update sluice.runs set checked = true where task_id = $1 and tracked and not checked`, run.Task)
	batch.Queue(`update sluice.tasks set checks = $2::jsonb, checked_at = clock_timestamp() where id = $1`, run.Task, saved)
	if err := tx.SendBatch(ctx, batch).Close(); err != nil {
		return err
	}
	return tx.QueryRow(ctx, `select status from sluice.runs where id = $1`, run.ID).Scan(&run.Status)
}

// Inspection is the latest findings about a task or a model.
type Inspection struct {
	Pipeline, Name string
	Checks         Findings
}

// Inspections returns those of the tasks and models of some pipelines.
func (db *DB) Inspections(ctx context.Context, pipelines []string) ([]Inspection, error) {
	return all[Inspection](ctx, db, `select distinct on (1, 2) * from (
		select pipeline, name, checks from sluice.tasks where checks <> '[]'
		union all select pipeline, name, build->'checks' from sluice.models where position is not null and build is not null
	) i where pipeline = any ($1::text[])`, list(pipelines))
}

// gate makes a report tell of its checks and models. A run is as bad as the
// worst model that it tried to build, although its own table is sound.
func (r *Report) gate(hold *Hold) {
	held := r.Checks.Holding()
	hold.Approvable = hold.Rows > 0 || hold.Reason == "" && len(held) > 0
	hold.Reason, hold.Checks = sentence(hold.Reason, held.String()), held.Names()
	for _, f := range r.Checks.Warning() {
		r.Warnings = append(r.Warnings, f.String())
	}
	var failures, holds []string
	for _, b := range r.Models {
		about := "the model " + b.Model + ": "
		for _, f := range b.Checks.Warning() {
			r.Warnings = append(r.Warnings, about+f.String())
		}
		switch b.Status {
		case BuildFailed:
			failures = append(failures, about+b.Reason)
		case BuildHeld:
			holds, hold.Checks = append(holds, about+b.Reason), append(hold.Checks, b.Checks.Holding().Names()...)
		}
	}
	switch {
	case r.Status != StatusSucceeded:
	case len(failures) > 0:
		r.Status, r.Error = StatusFailed, new(sentence(failures...))
	case len(holds) > 0:
		r.Status, hold.Reason, hold.Approvable = StatusHeld, sentence(holds...), true
	}
}
