package model

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// unlistedSQL names the tasks and models of the file that the view $2 reads, and that are not among the needs $3 of the model $1.
const unlistedSQL = `
	with me as (select * from sluice.models where id = $1),
	known as (
		select t.name, b.relation from me, sluice.tasks t join sluice.tables b on b.id = t.table_id
		where t.pipeline = me.pipeline and t.name = any (me.file_tasks)
		union all
		select m.name, m.relation from me, sluice.models m where m.pipeline = me.pipeline and m.position is not null)
	select array(
		select min(name) from known where relation::oid in (
			select d.refobjid from pg_rewrite r
			join pg_depend d on d.objid = r.oid and d.classid = 'pg_rewrite'::regclass and d.refclassid = 'pg_class'::regclass
			where r.ev_class = to_regclass($2))
		group by relation having not bool_or(name = any ($3::text[])) order by 1)`

// confirmNeeds refuses a draft that reads more of its pipeline than the model
// says. It would take in rows that are held there, and miss those that change.
func (b *build) confirmNeeds(ctx context.Context) error {
	var listed, unlisted []string
	for _, need := range b.GetNeeds() {
		listed = append(listed, need.GetName())
	}
	if err := b.tx.QueryRow(ctx, unlistedSQL, b.ID, draft, listed).Scan(&unlisted); err != nil || len(unlisted) == 0 {
		return err
	}
	if slices.Contains(unlisted, b.GetName()) { // which a build empties first
		return errors.New("its query reads the model itself. If it means another table of that name, give that one's schema")
	}
	return fmt.Errorf("its query reads more than its needs. Add to them: %s", strings.Join(unlisted, ", "))
}
