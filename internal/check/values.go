package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/internal/screen"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
	"github.com/sluice/sluice/proto/sluicev1"
)

// values makes a check on the values of a task's new and changed rows, and of those that have failed it before.
//
// A share is judged among the rows of each run, so that good rows cannot dilute a bad run's.
func (in *taskInspection) values(ctx context.Context, c *sluicev1.Check, f *store.Finding) error {
	t := in.table
	looked, planning := fmt.Sprintf("suspects l join %s t on %s where %s", t.Ident(), t.Entry(), in.live), noNestedLoops
	if t.Indexed { // the planner cannot turn this into a scan, whatever its statistics say
		looked, planning = fmt.Sprintf("suspects l, lateral (select * from %s t where %s and %s offset 0) t where true", t.Ident(), t.Entry(), in.live), ""
	}
	fetched := "l.range_to"
	if column := t.Column(table.FetchedAt); column != nil && column.HoldsTimes() {
		fetched = "coalesce(" + t.Instant(column) + ", l.range_to)"
	}
	r, err := in.rule(c, looked, "coalesce(l.range_from, "+fetched+")", "case when l.range_from is null then "+fetched+" else l.range_to end")
	if err == nil {
		_, err = in.tx.Exec(ctx, planning+"; "+r.planning)
	}
	if err != nil {
		return err
	}
	var sample string
	f.Columns, sample = shown(union(telling(t), r.columns))
	kept, among := "offending", "(select sum(n) from runs)"
	if r.share > 0 {
		kept, among = "(select * from looked where run_id = any (array(select run_id from failed)))", "(select sum(n) from failed), "+among
	}
	var total, offending int64
	err = in.tx.QueryRow(ctx, fmt.Sprintf(`
		with suspects as materialized (%[1]s),
		looked as materialized (select l.* from %[3]s),
		offending as materialized (select l.*, %[2]s shown from %[3]s and %[4]s),
		runs as materialized (select run_id, count(*) n from looked group by 1),
		failed as materialized (
			select run_id, n, bad from runs join (select run_id, count(*) bad from offending group by 1) o using (run_id) where bad > $5::numeric * n),
		forgotten as (delete from sluice.offenders where `+store.OfCheck+`),
		noted as (
			insert into sluice.offenders (pipeline, owner, check_name, run_id, range_from, range_to, key)
			select $1, $2, $3, run_id, range_from, range_to, array[%[5]s] from %[6]s l)
		select coalesce(%[7]s, 0), (select coalesce(sum(bad), 0) from failed), (select count(*) from offending),
			(select json_agg(shown) from (select shown from offending where run_id = any (array(select run_id from failed)) order by %[8]s limit %[9]d) s)`,
		in.suspects(c, r), sample, looked, r.bad, table.Join(t.Key, ", ", func(i int, _ *table.Column) string { return fmt.Sprintf("k%d::text", i) }),
		kept, among, t.LedgerKeyOf(""), sampleRows),
		in.owner.Pipeline, in.owner.Name, c.GetName(), in.run.ID, r.share).Scan(&total, &f.Rows, &offending, &f.Sample)
	f.Expected = r.expected
	judge(f, r.found(cmp.Or(f.Rows, offending), total))
	return err
}

// suspects returns a query for the keys of the rows to look at. Each has the
// run that answers for it, and the range that it was read in. If there was
// none, the range has only an end.
func (in *taskInspection) suspects(c *sluicev1.Check, r rule) string {
	t := in.table
	// A replay may bring a row of any range that was ever read.
	earliest, from := "null::timestamptz", "null::timestamptz"
	if c.Ranged() {
		earliest = fmt.Sprintf(`(select min(range_from) from sluice.runs where task_id = %d and not options ? 'replay')`, in.run.Task)
		from = "case when r.options ? 'replay' then " + earliest + " else r.range_from end"
	}
	if in.everyRow {
		return fmt.Sprintf("select distinct * from (select %s, $4::bigint, %s, now() from %s t) s (%s, run_id, range_from, range_to)",
			t.KeyOf("t"), earliest, t.Ident(), t.LedgerKeyOf(""))
	}
	// A check that is new or changed, or could not be made, has yet to see the rows that wait to be
	// passed on. Among them are those that another task holds, which may be this one under its former name.
	unseen := fmt.Sprintf("c.task_id = %d and r.checked is not true", in.run.Task)
	if !in.madeBefore(c) {
		unseen = fmt.Sprintf("c.task_id = %d or r.checked", in.run.Task)
	}
	// A row that has changed again is the new run's to answer for, unless it is a part of an earlier one's share.
	precedence := "run_id desc"
	if r.share > 0 {
		precedence = "run_id"
	}
	return fmt.Sprintf(`
		select distinct on (%[1]s) * from (
			select %[1]s, $4::bigint run_id, %[2]s range_from,
				case when r.range_from is not null and not r.options ? 'replay' and %[3]t then r.range_to else coalesce(r.closed_at, now()) end range_to
			from %[4]s c left join (select * from sluice.runs where id = any (array(select distinct run_id from %[4]s))) r on r.id = c.run_id
			where %[5]s
			union all
			select %[6]s, run_id, range_from, range_to from sluice.offenders where `+store.OfCheck+` and key is not null and not approved
		) s order by %[1]s, %[7]s, range_from`,
		t.LedgerKeyOf(""), from, c.Ranged(), t.ChangeLog(), unseen,
		table.Join(t.Key, ", ", func(i int, c *table.Column) string { return fmt.Sprintf("key[%d]::%s", i+1, c.SQL) }), precedence)
}

// madeBefore reports whether the task's last checks had this very one, and could make it.
func (in *taskInspection) madeBefore(c *sluicev1.Check) bool {
	last := named(in.checked.Last, c.GetName())
	return last.Check != "" && last.Result != store.ResultError &&
		slices.ContainsFunc(in.checked.Made, func(made *sluicev1.Check) bool { return proto.Equal(made, c) })
}

// rejected reports on a check that the loaders have made.
func (in *taskInspection) rejected(ctx context.Context, c *sluicev1.Check, f *store.Finding) error {
	r, err := in.rule(c, "", "", "")
	if err != nil {
		return err
	}
	f.Expected, f.Columns = r.expected, []string{"key", "record"}
	f.Rows, f.Sample, err = store.RejectedBy(ctx, in.tx, in.run, store.FailsCheck(c), sampleRows)
	judge(f, screen.Count(f.Rows, "record")+" to reject")
	return err
}
