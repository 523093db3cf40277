package sandbox

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/internal/table"
	"github.com/sluice/sluice/proto/sluicev1"
)

// mostExamples is how many rows illustrate the change of a column.
const mostExamples = 3

// TableChange is what replaying the pages would do to a table. Its JSON is part of the command line's output.
type TableChange struct {
	Table string `json:"table"`
	New   bool   `json:"new"`
	// Rows is how many the pages give. Added of them are not in the table, and Changed are there with other values.
	Rows    int64 `json:"rows"`
	Added   int64 `json:"added"`
	Changed int64 `json:"changed"`
	// Columns leaves out those that stay as they are.
	Columns []ColumnChange `json:"columns"`
}

// ColumnChange is what it would do to a column.
type ColumnChange struct {
	Column string `json:"column"`
	Type   string `json:"type"`
	// OldType is nil for a new column.
	OldType *string `json:"old_type"`
	// Changed counts the rows that get another value; in a new table, those that get one.
	Changed  int64     `json:"changed"`
	Examples []Example `json:"examples"`
}

// Example is a value that would change.
type Example struct {
	Key string  `json:"key"`
	Old *string `json:"old"`
	New *string `json:"new"`
}

// Rejection counts the records, or the values of a column, that load now and no longer would.
type Rejection struct {
	Task string `json:"task"`
	// Column is empty for whole records.
	Column string `json:"column"`
	Count  int64  `json:"count"`
	// Key and Reason are those of one of them.
	Key    string `json:"key"`
	Reason string `json:"reason"`
}

// Changes is the result of a trial.
type Changes struct {
	Tables  []TableChange `json:"tables"`
	Rejects []Rejection   `json:"rejects"`
}

// Compare returns how the sandbox's tables differ from the real ones, once the trial has ended.
func (s *Sandbox) Compare(ctx context.Context) (Changes, error) {
	changes := Changes{Tables: []TableChange{}}
	err := s.db.InTx(ctx, func(tx pgx.Tx) error {
		for _, task := range s.tasks {
			t, err := table.Bind(ctx, tx, task.Settings)
			if err != nil {
				return err
			}
			for _, trial := range append([]*table.Table{t}, t.Children...) {
				name := s.schema + "." + trial.Task.GetTarget().GetTable()
				if !trial.Exists || slices.ContainsFunc(changes.Tables, func(c TableChange) bool { return c.Table == name }) {
					continue
				}
				change, err := s.compare(ctx, tx, trial)
				if changes.Tables = append(changes.Tables, change); err != nil {
					return fmt.Errorf("compare %s: %w", name, err)
				}
			}
		}
		rows, _ := tx.Query(ctx, `
			select t.name, j.column_name, count(*), min(j.key), (array_agg(j.reason order by j.key))[1]
			from sluice.rejects j join sluice.tasks t on t.id = j.task_id and t.pipeline = $1
			where not exists (select from sluice.rejects r join sluice.tasks real on real.id = r.task_id
				where (real.pipeline, real.name, r.hash, r.column_name) = ($2, t.name, j.hash, j.column_name))
			group by 1, 2 order by 1, 2`, s.name, s.Pipeline)
		var err error
		changes.Rejects, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Rejection])
		return err
	})
	return changes, err
}

// comparison is a table of the sandbox, whose rows are n, beside the real one, whose rows are o.
type comparison struct {
	trial, real *table.Table
	// from joins them. known is true of a row that the real table has.
	from, known string
}

func (s *Sandbox) compare(ctx context.Context, tx pgx.Tx, trial *table.Table) (change TableChange, err error) {
	settings := proto.CloneOf(trial.Task)
	settings.Target.Schema = s.schema
	c := comparison{trial: trial}
	if c.real, err = table.Describe(ctx, tx, settings); err != nil {
		return change, err
	}
	if _, err := tx.Exec(ctx, table.UserSettings(s.schema, settings.GetTimezone())+"; analyze "+trial.Ident()); err != nil {
		return change, err
	}
	c.join()
	columns, volatile := trial.DataColumns()
	// Which sighting such a column is from depends on the order in which they were loaded.
	columns = slices.DeleteFunc(columns, func(column *table.Column) bool { return volatile[column] && c.real.Column(column.Name) != nil })
	conditions := make([]string, len(columns))
	for i, column := range columns {
		conditions[i] = c.differs(column)
	}
	change = TableChange{Table: c.real.String(), New: !c.real.Exists, Columns: []ColumnChange{}}
	var counts []int64
	err = tx.QueryRow(ctx, fmt.Sprintf(`select count(*), count(*) filter (where not %s), count(*) filter (where %[1]s and (%s)), array[%s]::bigint[] from %s`,
		c.known, strings.Join(append(conditions, "false"), " or "),
		table.Join(conditions, ", ", func(_ int, differs string) string { return "count(*) filter (where " + differs + ")" }), c.from)).
		Scan(&change.Rows, &change.Added, &change.Changed, &counts)
	for i := 0; i < len(counts) && err == nil; i++ {
		cc := ColumnChange{Column: columns[i].Name, Type: columns[i].SQL, Changed: counts[i]}
		if old := c.real.Column(cc.Column); old != nil {
			cc.OldType = &old.SQL
		}
		if cc.Changed > 0 || cc.OldType == nil || *cc.OldType != cc.Type {
			cc.Examples, err = c.examples(ctx, tx, columns[i])
			change.Columns = append(change.Columns, cc)
		}
	}
	return change, err
}

func (c *comparison) join() {
	current := func(t *table.Table) string { return "(select * from " + t.Ident() + " t where " + t.Current() + ")" }
	c.from, c.known = current(c.trial)+" n", "false"
	if !c.real.Exists {
		return
	}
	c.known = "(o." + c.real.Key[0].Ident() + " is not null)"
	c.from += " left join " + current(c.real) + " o on " + table.Join(c.trial.Key, " and ", func(i int, key *table.Column) string {
		if c.real.Key[i].SQL != key.SQL {
			return fmt.Sprintf("n.%s::text = o.%[1]s::text", key.Ident())
		}
		return fmt.Sprintf("n.%s = o.%[1]s", key.Ident())
	})
}

// old is the value that a row has now.
func (c *comparison) old(column *table.Column) string {
	if c.real.Column(column.Name) == nil {
		return "null::" + column.SQL
	}
	return "o." + column.Ident()
}

// differs is true when a replay would give a row of the real table another value.
func (c *comparison) differs(column *table.Column) string {
	if !c.real.Exists {
		return "n." + column.Ident() + " is not null"
	}
	cast := "::text" // not every type has equality
	if column.Type.OID == pgtype.NumericOID || column.Type.OID == pgtype.TimestamptzOID {
		cast = ""
	}
	differs := fmt.Sprintf("%s and n.%s%s is distinct from %s%[3]s", c.known, column.Ident(), cast, c.old(column))
	switch c.trial.Task.GetTarget().GetConflict() {
	case sluicev1.Target_CONFLICT_NOTHING:
		return "false"
	case sluicev1.Target_CONFLICT_BACKFILL:
		return differs + " and " + c.old(column) + " is null"
	}
	return differs
}

func (c *comparison) examples(ctx context.Context, tx pgx.Tx, column *table.Column) ([]Example, error) {
	key := c.trial.KeyOf("n")
	rows, _ := tx.Query(ctx, fmt.Sprintf(`select concat_ws(', ', %s), left(%s::text, 200), left(n.%s::text, 200) from %s where %s order by %[1]s limit %[6]d`,
		key, c.old(column), column.Ident(), c.from, c.differs(column), mostExamples))
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Example])
}
