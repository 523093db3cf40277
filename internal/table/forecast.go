package table

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice/sluice/internal/column"
	"github.com/sluice/sluice/proto/sluicev1"
)

// Forecast is how a batch would be written, worked out without writing.
type Forecast struct {
	*Layout
	// Exists is false for a table that would be made.
	Exists bool
	// Key names the key's columns. Keyed is false if a new table could not be made for want of them.
	Key   []string
	Keyed bool
	// Changed holds the columns that would be added or widened.
	Changed map[string]bool
	// Sources names the fields that fill each slot, and Unplaced those that fill none.
	Sources  [][]string
	Unplaced []string
}

// Foresee lays a batch out against its table as that would be once changed to
// suit. With a nil tx, the table is taken not to exist. It takes no lock.
func Foresee(ctx context.Context, tx pgx.Tx, batch *sluicev1.Batch) (*Forecast, error) {
	t, err := peek(ctx, tx, batch.GetTask())
	if err != nil {
		return nil, err
	}
	d := &draft{Table: t, fields: batch.GetFields(), declared: t.declarations(), taken: t.claimed()}
	d.match()
	d.look(batch.GetRows())
	if err := d.grow(); err != nil {
		return nil, err
	}
	f := &Forecast{Exists: t.Exists, Key: t.KeyNames(), Keyed: t.Exists || d.found(), Changed: map[string]bool{}}
	if f.Keyed && !t.Exists {
		f.Key = d.change.Key
	}
	for _, c := range slices.Concat(d.change.Add, d.change.Retype) {
		f.Changed[c.Name] = true
	}
	t.suppose(d.change)
	if f.Layout, err = t.Layout(d.fields, nil); err != nil {
		return nil, err
	}
	f.Sources = make([][]string, len(f.Slots))
	for i, r := range f.routes {
		if name := fieldName(d.fields[i]); r.slot >= 0 {
			f.Sources[r.slot] = append(f.Sources[r.slot], name)
		} else if d.guesses[i].SQL() != "" {
			f.Unplaced = append(f.Unplaced, name)
		}
	}
	return f, nil
}

// ValuesQuery returns a query for a for_each column's values in the live rows in scope.
func (t *Table) ValuesQuery(name string) (string, error) {
	c, err := t.need(name, "for_each")
	if err != nil {
		return "", err
	}
	scope, err := t.Scope()
	return "select t." + c.Ident() + " from " + t.Ident() + " t where " + scope + " and not " + t.Deleted("t"), err
}

// peek is Describe, with whether Sluice made the table, as Bind would find.
func peek(ctx context.Context, tx pgx.Tx, task *sluicev1.Task) (*Table, error) {
	if tx == nil {
		return New(task)
	}
	t, err := Describe(ctx, tx, task)
	if err != nil {
		return nil, err
	}
	return t, tx.QueryRow(ctx, `select exists (select from sluice.tables where made and relation = to_regclass($1))`, t.Ident()).Scan(&t.made)
}

// suppose makes a change to t alone.
func (t *Table) suppose(c Change) {
	for _, d := range slices.Concat(c.Add, c.Retype) {
		if t.Column(d.Name) == nil {
			t.Columns = append(t.Columns, &Column{Name: d.Name})
		}
		changed := t.Column(d.Name)
		changed.SQL, _, _ = strings.Cut(d.SQL, " not null")
		changed.Type = typeNamed(changed.SQL)
	}
	for _, name := range c.Key {
		t.Key = append(t.Key, t.Column(name))
	}
	for _, f := range c.remember {
		t.fields[pathKey(f.Path)] = f
	}
}

// catalogNames are the catalog's names for the types that SQL spells otherwise.
var catalogNames = map[string]string{
	"character varying": "varchar", "char": "bpchar", "character": "bpchar", "boolean": "bool",
	"smallint": "int2", "integer": "int4", "int": "int4", "bigint": "int8", "decimal": "numeric", "real": "float4", "double precision": "float8",
	"timestamp with time zone": "timestamptz", "timestamp without time zone": "timestamp",
}

// typeNamed returns the type that the catalog would give a column of a declared or guessed type.
func typeNamed(sql string) column.Type {
	const header = 4 // that the modifier of a length or a numeric includes
	sql, isArray := strings.CutSuffix(sql, "[]")
	name, numbers, modified := strings.Cut(strings.TrimSuffix(sql, ")"), "(")
	first, second, _ := strings.Cut(numbers, ",")
	size, _ := strconv.Atoi(first)
	scale, _ := strconv.Atoi(second)

	name = cmp.Or(catalogNames[name], name)
	t := column.Type{OID: oidOf(name), Modifier: -1}
	switch {
	case name == "bpchar", name == "varchar" && modified:
		t.Modifier = int32(max(size, 1) + header)
	case name == "numeric" && modified:
		t.Modifier = int32(size<<16 + scale + header)
	case modified:
		t.Modifier = int32(size)
	}
	if isArray {
		return column.Type{OID: oidOf("_" + name), Modifier: t.Modifier, Element: &t}
	}
	return t
}

// oidOf returns 0 for a type that pgx does not know, whose values go as text.
func oidOf(name string) uint32 {
	if known, ok := pgtype.NewMap().TypeForName(name); ok {
		return known.OID
	}
	return 0
}
