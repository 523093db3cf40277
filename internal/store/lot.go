package store

import (
	"context"
	"encoding/json"
	"slices"
)

// Lot is a segment of a SQL table's run. Its JSON is part of the command line's output.
type Lot struct {
	Name string `json:"name"`
	// Status is waiting, reading, read (but not all committed), done, incomplete or failed.
	Status string `json:"status"`
	// Rows is how many the source sent; nil until the lot has been read.
	Rows  *int64  `json:"rows"`
	Error *string `json:"error"`
}

// ofTable is true of a run r that copies a SQL table.
const ofTable = `r.request->>'method' = 'SELECT' and not r.options ? 'replay'`

// segmentStatus is the Status of the segment s of the run r.
const segmentStatus = `case
	when s.error <> '' then 'failed'
	when s.state = 'reading' and r.status = 'open' then 'reading'
	when s.state <> 'read' then 'waiting'
	when s.incomplete <> '' then 'incomplete'
	when r.status in ('succeeded', 'held') or ` + committed + ` then 'done'
	else 'read' end`

// HasLots reports whether the run copies a SQL table.
func (r Report) HasLots() bool {
	var request struct{ Method string }
	return !r.Replay && json.Unmarshal(r.Request, &request) == nil && request.Method == "SELECT"
}

// LatestLots returns, in order, the lots of the first of a task's runs that is
// no replay. Only a run that copies a SQL table has any.
func (db *DB) LatestLots(ctx context.Context, runs []Report) ([]Lot, error) {
	latest := slices.IndexFunc(runs, func(r Report) bool { return !r.Replay })
	if latest < 0 || !runs[latest].HasLots() {
		return nil, nil
	}
	return all[Lot](ctx, db, `
		select s.work->>'lot', `+segmentStatus+`,
			case when s.state = 'read' then s.source_rows end, nullif(coalesce(nullif(s.error, ''), s.incomplete), '')
		from sluice.runs r join sluice.segments s on s.run_id = r.id
		where r.id = $1 order by s.number`, runs[latest].ID)
}

// shortLots selects a warning for each lot of the run $1 that has fewer rows in the table than at the source.
const shortLots = `
	select format('lot %s has %s rows at the source, and %s loaded: %s rejected, %s with a repeated key',
		s.work->>'lot', s.source_rows, c.loaded, c.rejected, c.skipped) warning
	from sluice.segments s, lateral (
		select sum(inserted + updated + unchanged) loaded, sum(rejected) rejected, sum(skipped) skipped
		from sluice.receipts where (run_id, segment, attempt) = (s.run_id, s.number, s.attempt)) c
	where s.run_id = $1 and s.source_rows > 0 and c.loaded < s.source_rows and ` + complete
