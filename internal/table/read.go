package table

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/proto/sluicev1"
)

// Children is how a for_each task chooses among its parent's values.
type Children struct {
	Task   int32
	Column string
	// Start is that of the run being planned.
	Start time.Time
	// Refresh is how long a value may go without being fetched; zero is for ever.
	Refresh time.Duration
	// All chooses every value.
	All bool
}

// DueValues returns, as JSON text, the distinct values of a parent's column
// that a child should fetch: those never fetched, fetched too long ago, or
// whose rows have changed since. They count as fetched once the run is complete.
//
// Changes show in a digest of each value's rows. Times would miss a row that
// the parent fetched before the child's last run and committed after it.
func (t *Table) DueValues(ctx context.Context, tx pgx.Tx, child Children) ([]string, error) {
	if !t.Exists {
		return nil, nil
	}
	c, err := t.need(child.Column, "for_each")
	if err != nil {
		return nil, err
	}
	live, err := t.live()
	if err != nil {
		return nil, err
	}
	content := "(t.*)::text"
	if t.Column(ContentHash) != nil {
		content = "coalesce(t.content_hash::text, (t.*)::text)"
	}
	rows, _ := tx.Query(ctx, fmt.Sprintf(`
		with due as (
			select v.* from (
				select t.%[1]s sort, to_jsonb(t.%[1]s)::text as value, sum(hashtextextended(%[2]s, 0))::text digest
				from %[3]s t where %[4]s and t.%[1]s::text <> '' group by 1) v
			left join sluice.parents p on p.task_id = $1 and p.value = v.value
			where $4 or p.digest is distinct from v.digest or $3::interval > '0' and p.fetched_at < $2::timestamptz - $3::interval
		), planned as (
			insert into sluice.parents (task_id, value, planned_digest, planned_for) select $1, value, digest, $2 from due where not $4
			on conflict (task_id, value) do update set planned_digest = excluded.planned_digest, planned_for = excluded.planned_for
		)
		select value from due order by sort`, c.Ident(), content, t.Ident(), live), child.Task, child.Start, child.Refresh, child.All)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// payloadPageRows is how many rows Payloads reads at a time.
const payloadPageRows = 500

// Payloads reads the next rows in scope, by key, as a page of records with
// their addresses. after is the last address of the page before, or nil.
func (t *Table) Payloads(ctx context.Context, q store.Querier, after *sluicev1.Address) (body []byte, addresses []*sluicev1.Address, err error) {
	if !t.Exists || t.Column(Payload) == nil {
		return nil, nil, fmt.Errorf("there is no table %s with a column payload to reshape. Replay kept pages instead, with --all", t)
	}
	condition, err := t.Scope()
	if err != nil {
		return nil, nil, err
	}
	if after != nil {
		condition += fmt.Sprintf(" and (%s) > (%s)", t.KeyOf("t"),
			Join(t.Key, ", ", func(i int, c *Column) string { return Literal(after.GetColumns()[i]) + "::" + c.SQL }))
	}
	// With ties, the versions of one key stay together.
	rows, _ := q.Query(ctx, fmt.Sprintf(`select %s, t.payload::text from %s t where %s and t.payload is not null and (%[4]s) is not null
		order by %[4]s fetch first %d rows with ties`, t.keyAsText(), t.Ident(), condition, t.KeyOf("t"), payloadPageRows))
	var key []string
	var payload string
	separator := byte('[')
	_, err = pgx.ForEachRow(rows, []any{&key, &payload}, func() error {
		body, separator = append(append(body, separator), payload...), ','
		addresses = append(addresses, &sluicev1.Address{Columns: key})
		key = nil
		return nil
	})
	return append(body, ']'), addresses, err
}
