package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/pipeline"
)

// Task is what the database remembers about a task.
type Task struct {
	ID       int32  `json:"-"`
	Pipeline string `json:"pipeline"`
	Name     string `json:"task"`
	Timezone string `json:"timezone"`
	// Table is schema.name, or empty before the first run.
	Table       string `json:"table"`
	Cursor      Time   `json:"cursor"`
	SucceededAt Time   `json:"last_success"`
	// Served reports that a running service has the task in one of its files.
	Served bool `json:"served"`
	DueAt  Time `json:"next_run"`
}

// Zone is that of the task's pipeline.
func (t Task) Zone() *time.Location {
	zone, err := time.LoadLocation(t.Timezone)
	if err != nil {
		return time.UTC // the pipeline's reader accepted it, so only a much older zone database lacks it
	}
	return zone
}

// Declaration is a task as a pipeline file names it.
type Declaration struct {
	Pipeline, Name, Timezone string
	// Parent is the task that for_each reads, if any.
	Parent string
}

// Declarations returns those of a pipeline's tasks.
func Declarations(p *pipeline.Pipeline) []Declaration {
	tasks := make([]Declaration, len(p.Tasks))
	for i, t := range p.Tasks {
		tasks[i] = Declaration{Pipeline: p.Name, Name: t.Name, Timezone: t.Settings.GetTimezone()}
		if t.ForEach != nil && t.ForEach.Task != nil {
			tasks[i].Parent = t.ForEach.Task.Name
		}
	}
	return tasks
}

// Declare records a file's tasks, given parents first, and returns their ids.
func (db *DB) Declare(ctx context.Context, tasks []Declaration) ([]int32, error) {
	ids := make([]int32, len(tasks))
	batch := &pgx.Batch{}
	for i, task := range tasks {
		// An insert that conflicts still uses up an id, so look first.
		batch.Queue(`insert into sluice.tasks (pipeline, name, position, timezone) select $1, $2, 0, ''
			where not exists (select from sluice.tasks where pipeline = $1 and name = $2) on conflict do nothing`,
			task.Pipeline, task.Name)
		batch.Queue(`update sluice.tasks set position = $3, parent = nullif($4, ''), timezone = $5
			where pipeline = $1 and name = $2 returning id`, task.Pipeline, task.Name, i, task.Parent, task.Timezone).
			QueryRow(func(row pgx.Row) error { return row.Scan(&ids[i]) })
	}
	if err := db.SendBatch(ctx, batch).Close(); err != nil {
		return nil, fmt.Errorf("declare tasks: %w", err)
	}
	return ids, nil
}

// Tasks lists the tasks of one pipeline, or of all if it is empty, parents first.
func (db *DB) Tasks(ctx context.Context, pipeline string) ([]Task, error) {
	return all[Task](ctx, db, `
		select t.id, t.pipeline, t.name, t.timezone, coalesce(b.schema_name || '.' || b.table_name, ''), t.cursor, t.succeeded_at,
			s.served, (select min(due_at) from sluice.schedules where task_id = t.id and s.served)
		from sluice.tasks t
		left join sluice.tables b on b.id = t.table_id
		cross join lateral (select exists (
			select from sluice.fetchers f where f.service and f.alive_until > now() and t.id = any (f.tasks)) served) s
		where $1 in ('', t.pipeline) and t.pipeline not in (select name from sluice.sandboxes)
		order by t.pipeline, t.position, t.id`, pipeline)
}

// SetCursor moves a task's cursor; the zero time clears it. A run that is open
// or unfinished will not move it again.
func (db *DB) SetCursor(ctx context.Context, task int32, to time.Time) error {
	return db.InTx(ctx, func(tx pgx.Tx) error {
		if err := LockTask.Take(ctx, tx, int64(task)); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, `update sluice.runs set cursor_rule = '', resumable = false
			where task_id = $1 and (status = 'open' or resumable)`, task)
		if err != nil {
			return err
		}
		_, err = tx.Exec(ctx, `update sluice.tasks set cursor = $2, rewind = null, witness = null where id = $1`, task, Time{to})
		return err
	})
}

// Cursor returns where a task's next run starts, zero if at the beginning. If
// rows have vanished from the table it first moves the cursor back, and says so.
func Cursor(ctx context.Context, tx pgx.Tx, task int32) (cursor time.Time, rewound bool, err error) {
	var at Time
	err = tx.QueryRow(ctx, `
		update sluice.tasks t set rewind = null,
			cursor = case when t.rewind < t.cursor then nullif(t.rewind, '-infinity') else t.cursor end
		from sluice.tasks old where t.id = $1 and old.id = $1
		returning t.cursor, t.cursor is distinct from old.cursor`, task).Scan(&at, &rewound)
	return at.Time, rewound, err
}

// StartTime returns the start of a task's new run.
func StartTime(ctx context.Context, tx pgx.Tx, task int32) (start time.Time, err error) {
	err = tx.QueryRow(ctx, `select sluice.tick($1)`, task).Scan(&start)
	return start, err
}

// ErrLeaseLost means that an attempt is no longer its segment's last, or that its run has closed.
var ErrLeaseLost = errors.New("the segment is no longer this fetcher's to read")

// Stamp returns the fetched_at of an attempt's next request, if the attempt still holds its lease.
func (db *DB) Stamp(ctx context.Context, task int32, a Attempt) (time.Time, error) {
	var stamp Time
	err := db.QueryRow(ctx, `select sluice.stamp($1, $2, $3, $4)`, task, a.Run, a.Segment, a.Number).Scan(&stamp)
	if err == nil && stamp.IsZero() {
		err = ErrLeaseLost
	}
	return stamp.Time, err
}
