package console

import (
	"net/http"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/control"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
)

func (c *Console) run(r *http.Request) (store.Report, error) {
	id, err := idOf(r, "run")
	if err != nil {
		return store.Report{}, err
	}
	return control.ReadRun(r.Context(), c.db, id)
}

// ofRun gives a function the run that a request's path names.
func ofRun[T any](c *Console, read func(*http.Request, store.Report) (T, error)) func(*http.Request) (T, error) {
	return func(r *http.Request) (none T, _ error) {
		run, err := c.run(r)
		if err != nil {
			return none, err
		}
		return read(r, run)
	}
}

// Segments are some of a run's, in order.
type Segments struct {
	Segments []store.SegmentReport `json:"segments"`
	Next     *int                  `json:"next" jsonschema:"The value of from that lists later segments; null if there are none."`
}

func (c *Console) segments(r *http.Request, run store.Report) (Segments, error) {
	from, limit, err := paged(r, segmentParam)
	if err != nil {
		return Segments{}, err
	}
	segments, err := c.db.Segments(r.Context(), run.ID, from, limit+1)
	if len(segments) > limit {
		return Segments{segments[:limit], &segments[limit].Number}, nil
	}
	return Segments{Segments: segments}, err
}

// Marks are the rows that approving a run would mark as deleted, as things are now.
type Marks struct {
	Table string `json:"table"`
	Count int64  `json:"count" jsonschema:"How many there are in all."`
	table.Excerpt
}

// marks differs from approve --dry-run in that it holds up no loader, and lists a page at a time.
func (c *Console) marks(r *http.Request, run store.Report) (m Marks, err error) {
	if run.Hold == nil || run.Hold.Rows == 0 {
		return m, refuse(http.StatusConflict, "run %d holds no sweep", run.ID)
	}
	task, err := c.findTask(r.Context(), run.Pipeline, run.Task)
	if err != nil {
		return m, err
	}
	err = c.readOnly(r.Context(), task.Timezone, func(tx pgx.Tx) error {
		sweep, count, err := table.HeldSweep(r.Context(), tx, run.ID)
		if err != nil {
			return err
		}
		m.Table, m.Count = sweep.Table(), count
		m.Excerpt, err = browse(r, tx, sweep.Browse)
		return err
	})
	return m, declined(err)
}

// Request is how far a request for a run has come.
type Request struct {
	Done bool           `json:"done" jsonschema:"True once it is served and none of its runs is open."`
	Runs []store.Report `json:"runs" jsonschema:"Those started for it so far. There are two when an unfinished run was resumed first."`
}

func (c *Console) request(r *http.Request) (Request, error) {
	id, err := idOf(r, "request")
	if err != nil {
		return Request{}, err
	}
	p, err := c.db.Progress(r.Context(), []int64{id})
	if err == nil && p.Done && len(p.Runs) == 0 {
		err = refuse(http.StatusNotFound, "there is no request %d", id)
	}
	return Request{p.Done, p.Runs}, err
}
