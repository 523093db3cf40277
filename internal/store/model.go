package store

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/proto/sluicev1"
)

// BuildStatus is what became of a model after a run.
type BuildStatus string

// The statuses of a build. A model that is held or has failed keeps its old content.
const (
	BuildBuilt     BuildStatus = "built"
	BuildUnchanged BuildStatus = "unchanged"
	BuildWaiting   BuildStatus = "waiting"
	BuildHeld      BuildStatus = "held"
	BuildFailed    BuildStatus = "failed"
)

// Build is what became of a model after a run. Its JSON is part of the command line's output.
type Build struct {
	Model  string      `json:"model"`
	Status BuildStatus `json:"status"`
	// Reason is why it waits, is held or has failed.
	Reason string `json:"reason"`
	// Rows is how many were written; nil unless a table was built. Days is how many were rebuilt; nil if all were.
	Rows    *int64   `json:"rows"`
	Days    *int     `json:"days"`
	Checks  Findings `json:"checks"`
	Seconds float64  `json:"seconds"`
}

// ModelReport is a model as users see it. Its JSON is part of the command line's output.
type ModelReport struct {
	Pipeline string `json:"pipeline"`
	Name     string `json:"model"`
	BuiltAt  Time   `json:"built_at"`
	// Stale reports that it, or something that it needs, has changed since.
	Stale bool `json:"stale"`
	// Last is the last try at building it, which followed Run. Both are nil if there was none.
	Run  *int64 `json:"run"`
	Last *Build `json:"last"`
}

// Status is that of the last try, or waiting if there was none or what it built is stale.
func (m ModelReport) Status() BuildStatus {
	if m.Last == nil || m.Last.Status == BuildBuilt && m.Stale {
		return BuildWaiting
	}
	return m.Last.Status
}

// Checks are those of the last try.
func (m ModelReport) Checks() Findings {
	if m.Last == nil {
		return nil
	}
	return m.Last.Checks
}

// ModelReports lists the models of some pipelines, each after those that it needs.
func (db *DB) ModelReports(ctx context.Context, pipelines []string) ([]ModelReport, error) {
	return all[ModelReport](ctx, db, `
		select pipeline, name, built_at, built_from is distinct from definition or exists (select from sluice.stale_days where model_id = m.id), run_id, build
		from sluice.models m where pipeline = any ($1::text[]) and position is not null order by pipeline, position`, list(pipelines))
}

// DeclareModels makes a file's models those of its pipeline, and notes which tasks have left it. It writes only what has changed.
func (db *DB) DeclareModels(ctx context.Context, p *pipeline.Pipeline) error {
	names, definitions := make([]string, len(p.Models)), make([][]byte, len(p.Models))
	for i, m := range p.Models {
		definition, err := proto.MarshalOptions{Deterministic: true}.Marshal(m)
		if err != nil {
			return err
		}
		names[i], definitions[i] = m.GetName(), definition
	}
	tasks := make([]string, len(p.Tasks))
	for i, t := range p.Tasks {
		tasks[i] = t.Name
	}
	_, err := db.Exec(ctx, `
		with gone as (update sluice.models set position = null where pipeline = $1 and position is not null and name <> all ($2::text[])),
		listed as (update sluice.tasks set listed = not listed where pipeline = $1 and listed <> (name = any ($4::text[])))
		insert into sluice.models (pipeline, name, definition, position)
		select $1, * from unnest($2::text[], $3::bytea[]) with ordinality d (name, definition, position)
		where not exists (select from sluice.models m where (m.pipeline, m.name, m.definition, m.position) = ($1, d.name, d.definition, d.position))
		on conflict (pipeline, name) do update set definition = excluded.definition, position = excluded.position,
			built_from = case when models.position is not null then models.built_from end`, p.Name, names, definitions, tasks)
	if err != nil {
		return fmt.Errorf("declare models: %w", err)
	}
	return nil
}

// Model is a declared model.
type Model struct {
	*sluicev1.Model
	ID       int32
	Pipeline string
	// Definition is the Model as it is stored.
	Definition []byte
}

// Models returns a pipeline's, each after those that it needs.
func Models(ctx context.Context, q Querier, pipeline string) ([]*Model, error) {
	rows, _ := q.Query(ctx, `select id, definition from sluice.models where pipeline = $1 and position is not null order by position`, pipeline)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (*Model, error) {
		m := &Model{Model: &sluicev1.Model{}, Pipeline: pipeline}
		if err := row.Scan(&m.ID, &m.Definition); err != nil {
			return nil, err
		}
		return m, proto.Unmarshal(m.Definition, m.Model)
	})
}

// lockModel is held, on the hash of a relation's name, to build it.
const lockModel = lockMigrations + 0x41

// TryLockModel holds off other builds of a model's relation until tx ends, unless one is under way.
func TryLockModel(ctx context.Context, tx pgx.Tx, m *Model) (free bool, err error) {
	err = tx.QueryRow(ctx, `select pg_try_advisory_xact_lock($1::int, hashtext($2))`, int32(lockModel), m.GetSchema()+"."+m.GetName()).Scan(&free)
	return free, err
}

// Obstacle returns why a model may not be built from some tasks' tables now, or
// nothing if it may. Rows that the checks have not passed are the obstacle,
// whichever task has put them there; so is a run that is about to start.
func Obstacle(ctx context.Context, q Querier, after *Run, tasks []string) (reason string, err error) {
	err = q.QueryRow(ctx, `
		select coalesce((
			select format('%s %s', case t.pipeline when $1 then t.name else t.pipeline || '/' || t.name end, why)
			from sluice.tasks need join sluice.tasks t on t.id = need.id or t.table_id = need.table_id and t.listed
			left join sluice.tables b on b.id = t.table_id
			left join lateral (select * from sluice.runs where task_id = t.id order by closed_at desc limit 1) r on true,
			lateral (select r.status = 'failed' or `+readFailed+`) f (failed),
			lateral (select case
				when r.status = 'open' or r.step in ('checks', 'history') then case when t.id = need.id or t.checks <> '[]' then 'is running' end
				when r.status = 'held' or `+readHeld+` then 'is held'
				when t.id <> need.id then case when failed and t.checks <> '[]' then 'has failed' end
				when t.id <> $3 and exists (select from sluice.requests q where q.task_id = t.id and not q.done and q.reason = 'asked'
					and q.owner is not distinct from (select owner from sluice.runs where id = $4)) then 'is about to run'
				when r.status is null then 'has not run yet'
				when failed then 'has failed'
				when b.relation is null then 'has no table yet' end) o (why)
			where need.pipeline = $1 and need.name = any ($2::text[]) and why is not null limit 1), '')`,
		after.Settings.GetPipeline(), tasks, after.Task, after.ID).Scan(&reason)
	return reason, err
}

// SaveBuild records a try at building a model.
func SaveBuild(ctx context.Context, q Querier, m *Model, run int64, b Build) error {
	_, err := q.Exec(ctx, `update sluice.models set tried_at = clock_timestamp(), run_id = $2, build = $3::jsonb where id = $1`, m.ID, run, JSON(b))
	return err
}

// SaveBuilds gives a run what became of the models that depend on it.
func SaveBuilds(ctx context.Context, q Querier, run int64, builds []Build) error {
	_, err := q.Exec(ctx, `update sluice.runs set models = $2::jsonb where id = $1`, run, JSON(list(builds)))
	return err
}
