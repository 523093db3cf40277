package table

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
)

// NoteFormerDays returns the statement that notes the days, by one column, of
// the rows t that match an input. It is empty if the column has no days.
func (t *Table) NoteFormerDays(run int64, column, input, match string) string {
	c, err := t.NeedTimes(column, "rebuild")
	if err != nil {
		return ""
	}
	return fmt.Sprintf(`insert into sluice.former_days
		select r.task_id, %s, d.day from sluice.runs r, (select distinct %s from %s join %s t on %s) d (day)
		where r.id = %d and not exists (select from sluice.former_days f where (f.task_id, f.column_name, f.day) = (r.task_id, %[1]s, d.day))`,
		Literal(column), t.Day(c), input, t.Ident(), match, run)
}

// Days returns a query for the days, by one column, that the changed rows have or had. A null stands for any day.
func (c *Changes) Days(column string) string {
	t := c.table
	times, err := t.NeedTimes(column, "rebuild")
	if err != nil || c.Unknown || !slices.Contains(t.target().GetDayColumns(), column) {
		return "select null::date"
	}
	return fmt.Sprintf(`select case when (%s) is not null then %s end from (%s) l left join %s t on %s
		union select day from sluice.former_days where (task_id, column_name) = (%d, %s)`,
		t.KeyOf("t"), t.Day(times), c.Keys(), t.Ident(), t.Entry(), c.task, Literal(column))
}

// ForgetDays forgets the days that the changed rows had, once they have been passed on.
func (c *Changes) ForgetDays(ctx context.Context, tx pgx.Tx) error {
	_, err := tx.Exec(ctx, `delete from sluice.former_days where task_id = $1`, c.task)
	return err
}
