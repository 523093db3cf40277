package dataset

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice/sluice/internal/column"
	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
)

// relation is a dataset's table or view, as the database has it.
type relation struct {
	Name string // qualified, and quoted where it must be
	Kind string // as in pg_class
	// Own reports that Sluice made it, and so may index it.
	Own bool
	// LoadedBy is the key of the tasks that load it, if any do.
	LoadedBy   []string
	Attributes []*attribute
	Indexes    []existingIndex
}

// attribute is a column of a relation.
type attribute struct {
	Name, Ident string
	// OID and Category are those of its type, or of a domain's base.
	OID      uint32
	Category string
	NotNull  bool
	// clipped reports that it is indexed, and so compared, by its first characters.
	clipped bool
}

// existingIndex is a B-tree that has every row.
type existingIndex struct {
	Keys            []indexKey
	Primary, Unique bool
}

// writtenSQL lists the tables that Sluice writes, and whether it made them.
const writtenSQL = `(select relation, made from sluice.tables
	union all select relation, true from sluice.models union all select relation, true from sluice.histories)`

const relationSQL = `
	select format('%I.%I', $1::text, $2::text), c.relkind::text,
		exists (select from ` + writtenSQL + ` w where made and relation = c.oid),
		(select key_columns from sluice.tables where relation = c.oid limit 1),
		(with recursive base (attnum, oid) as (
			select attnum, atttypid from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped
			union all
			select b.attnum, t.typbasetype from base b join pg_type t using (oid) where t.typtype = 'd')
		select json_agg(json_build_object('Name', attname, 'Ident', quote_ident(attname), 'OID', t.oid::bigint,
			'Category', typcategory, 'NotNull', attnotnull) order by a.attnum)
		from base b join pg_type t on t.oid = b.oid and typtype <> 'd' join pg_attribute a on (attrelid, a.attnum) = (c.oid, b.attnum)),
		(select json_agg(json_build_object('Primary', indisprimary, 'Unique', indisunique, 'Keys', (
			select json_agg(json_build_object('Term', pg_get_indexdef(indexrelid, k + 1, true), 'Descending', indoption[k] = 3,
				'Pattern', opcname like '%pattern_ops', 'Unusual', indoption[k] in (1, 2)) order by k)
			from generate_series(0, indnkeyatts - 1) k join pg_opclass o on o.oid = indclass[k])) order by not indisprimary, indexrelid)
		from pg_index join pg_class i on i.oid = indexrelid join pg_am m on m.oid = i.relam
		where indrelid = c.oid and indisvalid and indpred is null and amname = 'btree')
	from pg_class c where c.oid = to_regclass(format('%I.%I', $1::text, $2::text)) and c.relkind in ('r', 'p', 'v', 'm', 'f')`

func readRelation(ctx context.Context, q store.Querier, declared *pipeline.Dataset) (*relation, error) {
	r := &relation{}
	ctx, cancel := context.WithTimeout(ctx, declared.Timeout) // pg_get_indexdef waits for a table that is locked
	defer cancel()
	err := q.QueryRow(ctx, relationSQL, declared.Schema, declared.Table).Scan(&r.Name, &r.Kind, &r.Own, &r.LoadedBy, &r.Attributes, &r.Indexes)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return nil, Errorf(errNoTable, "%s: there is no table %s.%s yet. Run what fills it, or correct the dataset's table",
			declared.Name, declared.Schema, declared.Table)
	case errors.Is(err, context.DeadlineExceeded):
		return nil, lockedError(declared.Name)
	case err != nil:
		return nil, fmt.Errorf("describe the dataset %s: %w", declared.Name, err)
	}
	key := r.key()
	for _, a := range r.Attributes {
		a.clipped = r.Own && r.stored() && a.OID == pgtype.TextOID && !slices.Contains(key, a)
	}
	return r, nil
}

// stored reports whether the relation holds its rows itself, and so can have indexes.
func (r *relation) stored() bool { return r.Kind == "r" || r.Kind == "m" || r.partitioned() }

// lockable reports whether LOCK takes the relation. A view is left out, as that would need rights to its tables.
func (r *relation) lockable() bool { return r.Kind == "r" || r.partitioned() }

func (r *relation) partitioned() bool { return r.Kind == "p" }

func (r *relation) first(wanted func(*attribute) bool) *attribute {
	if i := slices.IndexFunc(r.Attributes, wanted); i >= 0 {
		return r.Attributes[i]
	}
	return nil
}

func (r *relation) named(name string) *attribute {
	return r.first(func(a *attribute) bool { return a.Name == name })
}

// find returns the column that a pipeline file means by name, which may be spelled as the source's field is.
func (r *relation) find(name string) *attribute {
	if a := r.named(name); a != nil {
		return a
	}
	loose := column.Loose(column.Name(strings.Split(name, ".")))
	return r.first(func(a *attribute) bool { return column.Loose(a.Name) == loose })
}

// key returns the columns of the primary key, else of a unique index without NULLs, else of the tasks, else nil.
func (r *relation) key() []*attribute {
	for _, ix := range r.Indexes {
		var key []*attribute
		for _, k := range ix.Keys {
			key = append(key, r.first(func(a *attribute) bool { return a.Ident == k.Term && a.NotNull }))
		}
		if ix.Unique && !slices.Contains(key, nil) {
			return key
		}
	}
	var key []*attribute
	for _, name := range r.LoadedBy {
		key = append(key, r.named(name))
	}
	if slices.Contains(key, nil) {
		return nil
	}
	return key
}

// live returns the conditions that leave out deleted rows, and all but the latest of a record's versions.
func (r *relation) live() (conditions []string) {
	// The planner takes a CASE to pass half of the rows. It would guess 0.5% for
	// a comparison, and then sort the table rather than follow an index.
	if flag := r.named(table.IsDelete); flag != nil {
		deleted := "is_delete::int <> 0"
		if flag.OID == pgtype.BoolOID {
			deleted = "is_delete"
		}
		conditions = append(conditions, "case when "+deleted+" then false else true end")
	}
	if record := r.recordKey(); len(record) > 0 {
		same := table.Join(record, " and ", func(_ int, a *attribute) string { return "later." + a.Ident + " = t." + a.Ident })
		conditions = append(conditions, "not exists (select from "+r.Name+" later where "+same+" and later.fetched_at > t.fetched_at)")
	}
	return conditions
}

// recordKey returns the columns that a record's versions share, if the table keeps a row for each.
// Under key: content the primary key looks the same, but each hash is a record of its own.
func (r *relation) recordKey() []*attribute {
	key, hash := r.key(), r.named(table.ContentHash)
	if len(r.Indexes) == 0 || !r.Indexes[0].Primary || !slices.Contains(key, hash) ||
		r.named(table.FetchedAt) == nil || slices.Contains(r.LoadedBy, table.ContentHash) {
		return nil
	}
	return slices.DeleteFunc(key, func(a *attribute) bool { return a == hash })
}

// clipLength is how many characters of a text Sluice indexes. A B-tree refuses
// an entry past 2,704 bytes, so an index on the whole would reject records.
const clipLength = 100

// term returns what the column is indexed and sorted by, spelled as pg_get_indexdef does.
func (a *attribute) term() string {
	if a.clipped {
		return fmt.Sprintf(`"left"(%s, %d)`, a.Ident, clipLength)
	}
	return a.Ident
}

// natural returns the type of the column's values.
func (a *attribute) natural() Type {
	switch a.OID {
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
		return Integer
	case pgtype.NumericOID, pgtype.Float4OID, pgtype.Float8OID:
		return Number
	case pgtype.BoolOID:
		return Boolean
	case pgtype.DateOID:
		return Date
	case pgtype.TimestampOID, pgtype.TimestamptzOID:
		return Time
	case pgtype.JSONOID, pgtype.JSONBOID:
		return JSON
	}
	if a.Category == "A" {
		return JSON
	}
	return Text
}

// as returns the SQL that gives the column's values as a type, or "" if they cannot be shown so.
func (a *attribute) as(t Type) string {
	switch natural := a.natural(); {
	case t == JSON && a.OID != pgtype.JSONBOID:
		return "to_jsonb(" + a.Ident + ")"
	case t == Time && a.OID == pgtype.TimestampOID:
		return a.Ident + "::timestamptz"
	case t == natural, (t == ID || t.Numeric()) && natural.Numeric():
		return a.Ident
	case t == Text, t == ID:
		return a.Ident + "::text"
	case t == Boolean && natural == Integer:
		return "(" + a.Ident + " <> 0)"
	case t == Date && natural == Time:
		return a.Ident + "::date"
	}
	return ""
}
