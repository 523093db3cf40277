package table

import (
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/proto/sluicev1"
)

// field is a place in a record and the column that it was given.
//
// Each task has its own. Two spellings of a name are two things in one source,
// and need two columns. In two sources they are one thing, and share a column.
type field struct {
	Path   []string
	Column string
	Added  bool // by Sluice
	// Borrowed reports that only other tasks have had this field.
	Borrowed bool
}

func pathKey(path []string) string { return strings.Join(path, "\x00") }

// queueFields adds the statement that reads the task's fields, and those of
// other tasks whose path and column the task has no other use for.
func (t *Table) queueFields(to *pgx.Batch) {
	to.Queue(`select path, column_name, added, (pipeline, task) <> ($3, $4) from sluice.fields f join sluice.tables b on b.id = f.table_id
		where (schema_name, table_name) = ($1, $2) order by 4, 2`,
		t.target().GetSchema(), t.target().GetTable(), t.Task.GetPipeline(), t.Task.GetName()).Query(func(rows pgx.Rows) error {
		fields, err := pgx.CollectRows(rows, pgx.RowToStructByPos[field])
		claimed := map[string]bool{}
		for _, f := range fields {
			if _, known := t.fields[pathKey(f.Path)]; !f.Borrowed || !known && !claimed[f.Column] {
				t.fields[pathKey(f.Path)], claimed[f.Column] = f, !f.Borrowed
			}
		}
		return err
	})
}

// queueRemember adds the statement that stores fields as the task's own.
func (t *Table) queueRemember(to *pgx.Batch, fields []field) {
	to.Queue(`
		with new as (select * from jsonb_to_recordset(nullif($4::jsonb, 'null')) n ("Path" text[], "Column" text, "Added" boolean)),
		replaced as (delete from sluice.fields where (table_id, pipeline, task) = ($1, $2, $3) and path in (select "Path" from new))
		insert into sluice.fields select $1, $2, $3, * from new`, t.id, t.Task.GetPipeline(), t.Task.GetName(), store.JSON(fields))
}

// taken returns the names that the fields of any task have been given.
func (t *Table) taken() map[string]bool {
	taken := make(map[string]bool, len(t.fields))
	for _, f := range t.fields {
		taken[f.Column] = true
	}
	return taken
}

// claimed returns the names that the task's own fields have been given.
func (t *Table) claimed() map[string]bool {
	claimed := make(map[string]bool, len(t.fields))
	for _, f := range t.fields {
		if !f.Borrowed {
			claimed[f.Column] = true
		}
	}
	return claimed
}

// claim returns the column that a field has already, or nil. A borrowed one
// becomes the task's own, unless another of the batch's fields came first.
func (d *draft) claim(f *sluicev1.Field) *Column {
	c := d.columnOf(f, d.declared)
	if c == nil || f.GetColumn() != "" {
		return c
	}
	known := d.Table.fields[pathKey(f.GetPath())]
	if !known.Borrowed || known.Column != c.Name {
		return c
	}
	if d.taken[c.Name] {
		return nil
	}
	d.taken[c.Name], known.Borrowed = true, false
	d.change.remember = append(d.change.remember, known)
	return c
}
