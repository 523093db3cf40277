package model

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// unlistedSQL names the tasks and models of the pipeline $1 that the view $2 reads, and that are not among the needs $3.
// A task stands for its table, its child tables and its history. A view that is no model stands for what it reads.
const unlistedSQL = `
	with recursive
	tasks as (select * from sluice.tasks where pipeline = $1 and listed),
	known (name, relation) as (
		select t.name, b.relation from tasks t join sluice.tables b on b.id = t.table_id
			or b.id in (select table_id from sluice.fields where (pipeline, task) = ($1, t.name))
		union all
		select t.name, h.relation from tasks t join sluice.tables b on b.id = t.table_id
			join sluice.histories h on (h.schema_name, h.source) = (b.schema_name, b.table_name)
		union all
		select name, relation from sluice.models where pipeline = $1 and position is not null),
	reads (relation) as (
		select to_regclass($2)::oid
		union
		select coalesce(pg_partition_root(d.refobjid)::oid, d.refobjid) from reads
		join pg_rewrite r on r.ev_class = reads.relation and not exists (select from known where relation::oid = r.ev_class)
		join pg_depend d on d.objid = r.oid and d.classid = 'pg_rewrite'::regclass and d.refclassid = 'pg_class'::regclass)
	select array(
		select distinct min(name) from known where relation::oid in (table reads)
		group by relation having not bool_or(name = any ($3::text[])) order by 1)`

// confirmNeeds refuses a draft that reads more of its pipeline than the model
// says. It would take in rows that are held there, and miss those that change.
func (b *build) confirmNeeds(ctx context.Context) error {
	var listed, unlisted []string
	for _, need := range b.GetNeeds() {
		listed = append(listed, need.GetName())
	}
	if err := b.tx.QueryRow(ctx, unlistedSQL, b.Pipeline, draft, listed).Scan(&unlisted); err != nil || len(unlisted) == 0 {
		return err
	}
	if slices.Contains(unlisted, b.GetName()) { // which a build empties first
		return errors.New("its query reads the model itself. If it means another table of that name, give that one's schema")
	}
	return fmt.Errorf("its query reads more than its needs. Add to them: %s", strings.Join(unlisted, ", "))
}
