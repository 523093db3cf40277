package table

import (
	"context"
	"errors"
	"fmt"
	"time"
	_ "time/tzdata" // loaders run in images that have no zone files

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/column"
	"github.com/sluice/sluice/proto/sluicev1"
)

// New returns a task's table as it is before it exists.
func New(task *sluicev1.Task) (*Table, error) {
	zone, err := time.LoadLocation(task.GetTimezone())
	return &Table{Task: task, Zone: zone, fields: map[string]field{}}, err
}

// Describe reads a task's table from the catalog. It takes no lock and writes nothing.
func Describe(ctx context.Context, tx pgx.Tx, task *sluicev1.Task) (*Table, error) {
	t, err := New(task)
	if err != nil {
		return nil, err
	}
	if err := t.describe(ctx, tx, &pgx.Batch{}); err != nil {
		return nil, err
	}
	return t, nil
}

// describe sends its queries at the end of a batch.
func (t *Table) describe(ctx context.Context, tx pgx.Tx, batch *pgx.Batch) error {
	var kind string
	batch.Queue(`select oid, relkind::text, relrowsecurity, coalesce(obj_description(oid, 'pg_class'), ''), sluice.signature(oid),
		(select count(*) from pg_attribute where attrelid = c.oid and attisdropped)
		from pg_class c where oid = to_regclass($1)`, t.Ident()).QueryRow(func(row pgx.Row) error {
		err := row.Scan(&t.oid, &kind, &t.Secured, &t.comment, &t.signature, &t.dropped)
		if errors.Is(err, pgx.ErrNoRows) {
			return nil
		}
		return err
	})
	batch.Queue(columnsSQL, t.Ident()).Query(func(rows pgx.Rows) (err error) {
		t.Columns, err = pgx.CollectRows(rows, scanColumn)
		return err
	})
	batch.Queue(indexesSQL, t.Ident()).Query(func(rows pgx.Rows) (err error) {
		t.indexes, err = pgx.CollectRows(rows, pgx.RowToStructByPos[index])
		return err
	})
	t.queueFields(batch)
	if err := tx.SendBatch(ctx, batch).Close(); err != nil {
		return fmt.Errorf("describe %s: %w", t, err)
	}
	if t.Exists = t.oid != 0; !t.Exists {
		return nil
	}
	if kind != "r" && kind != "p" {
		return fmt.Errorf("%s is not a table. Give the task another table", t)
	}
	if kind == "p" {
		if err := t.describePartitions(ctx, tx); err != nil {
			return err
		}
	}
	return t.resolveKey()
}

const columnsSQL = `
	with recursive base (attnum, oid, modifier) as (
		select attnum, atttypid, atttypmod from pg_attribute where attrelid = to_regclass($1) and attnum > 0 and not attisdropped
		union all
		select b.attnum, t.typbasetype, t.typtypmod from base b join pg_type t using (oid) where t.typtype = 'd'
	)
	select a.attname, format_type(a.atttypid, a.atttypmod),
		case when a.attcollation <> t.typcollation then ' collate ' || a.attcollation::regcollation else '' end,
		t.typlen > 0, a.attgenerated <> '' or a.attidentity = 'a', coalesce(col_description(a.attrelid, a.attnum), ''), b.modifier,
		t.oid, t.typcategory = 'S', (select array_agg(enumlabel::text) from pg_enum where enumtypid = t.oid),
		coalesce(e.oid, 0), coalesce(e.typcategory = 'S', false), (select array_agg(enumlabel::text) from pg_enum where enumtypid = e.oid)
	from base b
	join pg_type t on t.oid = b.oid and t.typtype <> 'd'
	join pg_attribute a on a.attrelid = to_regclass($1) and a.attnum = b.attnum
	left join pg_type e on t.typcategory = 'A' and e.oid = t.typelem
	order by a.attnum`

func scanColumn(row pgx.CollectableRow) (*Column, error) {
	c, element := &Column{}, &column.Type{}
	err := row.Scan(&c.Name, &c.SQL, &c.collate, &c.fixed, &c.generated, &c.comment, &c.Type.Modifier,
		&c.Type.OID, &c.Type.Textual, &c.Type.Labels, &element.OID, &element.Textual, &element.Labels)
	if element.OID != 0 {
		element.Modifier, c.Type.Element = c.Type.Modifier, element
	}
	return c, err
}

// indexesSQL leaves out the indexes that cannot find every row by its columns.
const indexesSQL = `
	select array(
		select attname::text from unnest(i.indkey[:i.indnkeyatts - 1]) with ordinality k (attnum, n)
		join pg_attribute a on a.attrelid = i.indrelid and a.attnum = k.attnum order by n
	), indisprimary, indisunique and indimmediate
	from pg_index i where indrelid = to_regclass($1) and indisvalid and indpred is null and indexprs is null`
