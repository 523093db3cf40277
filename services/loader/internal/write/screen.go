package write

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
	"github.com/sluice/sluice/proto/sluicev1"
)

// screen rejects the sightings that fail a check of that severity. It comes
// before the ledger advances, so that they never displace a good record. One
// that the table holds already is no news, and stays however old it has become.
func (tx *transaction) screen(ctx context.Context, s *sheet, all []*sighting) error {
	if s.child || !s.table.Exists {
		return nil
	}
	checks, failures := s.rejectingChecks()
	if len(checks) == 0 {
		return nil
	}
	sightings := those(all, func(g *sighting) bool { return !isRejected(g) })
	if len(sightings) == 0 {
		return nil
	}
	encoder := s.encoder(tx.how != isolating)
	var tuples []byte
	for _, g := range sightings {
		tuples = encoder.appendTuple(tuples, g)
	}
	in, t := newInput(s.Slots, sightings, func(g *sighting) []byte { return g.tuple }), s.table
	held := "not " + s.changed()
	if i := s.slot(table.ContentHash); i >= 0 && s.batch.GetMode() == sluicev1.Mode_MODE_LIVE {
		held = fmt.Sprintf("(t.content_hash = u.c%d or %s)", i, held)
	}
	return tx.execute(ctx,
		statement{sql: table.UserSettings(t.Task.GetTarget().GetSchema(), t.Task.GetTimezone()), in: &input{}, each: func([][]byte) {}},
		statement{sql: fmt.Sprintf(`select u.n, f.failed from %s, lateral (select case %s end from (select %s) t) f (failed)
			where f.failed is not null and not exists (select from %s t where %s and %s and %s)`,
			in, strings.Join(failures, " "), s.asRow(), t.Ident(), s.keyed(), t.Current(), held),
			in: in, each: func(row [][]byte) { in.sighting(row[0]).rejection = store.FailsCheck(checks[be.Uint32(row[1])]) }},
		statement{sql: "set local search_path to default", in: &input{}},
		statement{sql: "set local timezone to default", in: &input{}})
}

// rejectingChecks returns the checks that reject, each with the arm of a CASE that gives its index if the row t fails it.
func (s *sheet) rejectingChecks() (checks []*sluicev1.Check, failures []string) {
	for _, c := range s.table.Task.GetChecks() {
		if c.GetSeverity() != sluicev1.Check_SEVERITY_REJECT {
			continue
		}
		fails := s.table.Violates(c.GetRow())
		if plausible := c.GetPlausibleTime(); plausible != nil {
			column, err := s.table.NeedTimes(plausible.GetColumn(), "plausible_time")
			if err != nil || s.batch.GetMode() == sluicev1.Mode_MODE_PAYLOAD { // the run reports the error once it has closed
				continue
			}
			fails = s.table.Implausible(column, plausible, s.readBound(c, "range_from"), s.readBound(c, "range_to"))
		}
		checks, failures = append(checks, c), append(failures, fmt.Sprintf("when %s then %d", fails, len(checks)))
	}
	return checks, failures
}

// readBound returns an end of the range that the page was read in, or else the time of its fetch.
func (s *sheet) readBound(c *sluicev1.Check, end string) string {
	fetchedAt := table.TimeLiteral(s.fetchedAt)
	if !c.Ranged() {
		return fetchedAt
	}
	reader := fmt.Sprint("id = ", s.batch.GetPlace().GetRun())
	if s.batch.GetMode() == sluicev1.Mode_MODE_REPLAY {
		reader = fmt.Sprintf(`task_id = (
				select o.id from sluice.runs r join sluice.tasks t on t.id = r.task_id
				join sluice.tasks o on (o.pipeline, o.name) = (coalesce(r.options->>'pages_of', t.pipeline), t.name) where r.%s)
			and not options ? 'replay' and started_at <= %s and closed_at >= %[2]s order by closed_at limit 1`, reader, fetchedAt)
		if origin := s.batch.GetOrigin(); origin.GetWindowTo() != 0 { // its run may be forgotten
			fetchedAt = table.TimeLiteral(time.UnixMicro(map[string]int64{"range_from": origin.GetWindowFrom(), "range_to": origin.GetWindowTo()}[end]))
		}
	}
	return fmt.Sprintf("coalesce((select %s from sluice.runs where %s), %s)", end, reader, fetchedAt)
}

// asRow lists the input's values under the names of the table's columns.
func (s *sheet) asRow() string {
	return table.Join(s.table.Columns, ", ", func(_ int, c *table.Column) string {
		if i := slices.IndexFunc(s.Slots, func(slot table.Slot) bool { return slot.Column == c }); i >= 0 {
			return fmt.Sprintf("u.c%d as %s", i, c.Ident())
		}
		return fmt.Sprintf("(null::%s).%s", s.table.Ident(), c.Ident())
	})
}
