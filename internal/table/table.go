// Package table is a task's target table and the ledger beside it: what
// columns it has, how it grows, and which of its rows a sweep marks.
//
// In the SQL that it builds, the table is t and the ledger is l.
package table

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/column"
	"github.com/sluice/sluice/internal/partition"
	"github.com/sluice/sluice/proto/sluicev1"
)

// The metadata columns, which are filled where a table has them.
const (
	Payload        = "payload"
	ContentHash    = "content_hash"
	FetchedAt      = "fetched_at"
	IsDelete       = "is_delete"
	SourceEndpoint = "source_endpoint"
	SourceFile     = "source_file"
	RecordIndex    = "record_index"
	LotName        = "lot_name"
	// SourcePosition is the key of a task that has key: position.
	SourcePosition = "source_position"
)

// metadata gives each metadata column's definition in a new table.
var metadata = map[string]string{
	Payload: "jsonb", ContentHash: "text", FetchedAt: "timestamptz", IsDelete: "smallint not null default 0",
	SourceEndpoint: "text", SourceFile: "text", RecordIndex: "integer", LotName: "text", SourcePosition: "uuid",
}

// Column is a column as the catalog has it.
type Column struct {
	Name string
	// SQL is its type as a cast would spell it.
	SQL  string
	Type column.Type

	collate   string // a clause, unless it has the default collation
	fixed     bool   // its values have one size
	generated bool
	comment   string
}

// Ident returns the column's name, quoted.
func (c *Column) Ident() string { return pgx.Identifier{c.Name}.Sanitize() }

// Table is a target table at one moment, as one task sees it. It is not
// changed once Bind has returned it.
type Table struct {
	Task *sluicev1.Task
	Zone *time.Location
	// Exists is false until the first record with a key arrives.
	Exists  bool
	Columns []*Column
	Key     []*Column
	// Versioned reports that the table keeps a row for each version of a record.
	Versioned bool
	// Indexed reports that an index finds rows by Key, and Unique that it refuses a second one.
	Indexed, Unique bool
	// Secured reports row-level security, under which COPY is refused.
	Secured bool
	// EmptiedAt is when it was last found empty or replaced, and ResetAt when
	// its ledger last started afresh. Either may be zero.
	EmptiedAt, ResetAt time.Time
	// Children are the tables of the task's explodes.
	Children []*Table

	id        int32
	oid       uint32
	made      bool // by Sluice
	revision  int32
	signature string
	comment   string
	dropped   int // columns, which count against the limit still
	indexes   []index
	fields    map[string]field // by pathKey
	parent    *Table
	// partitions is nil unless Sluice makes them.
	partitions *partition.Set
}

type index struct {
	Columns         []string
	Primary, Unique bool
}

func (t *Table) target() *sluicev1.Target { return t.Task.GetTarget() }

// String returns the table's name for a message.
func (t *Table) String() string { return t.target().GetSchema() + "." + t.target().GetTable() }

// Ident returns the table's name, quoted.
func (t *Table) Ident() string {
	return pgx.Identifier{t.target().GetSchema(), t.target().GetTable()}.Sanitize()
}

// Ledger returns the name of the table's ledger.
func (t *Table) Ledger() string { return fmt.Sprintf("sluice.ledger_%d", t.id) }

// Column returns the column with exactly that name, or nil.
func (t *Table) Column(name string) *Column {
	return t.first(func(c *Column) bool { return c.Name == name })
}

func (t *Table) first(wanted func(*Column) bool) *Column {
	if i := slices.IndexFunc(t.Columns, wanted); i >= 0 {
		return t.Columns[i]
	}
	return nil
}

// find returns the column that a pipeline file means by name, which may be
// spelled as the source's field is.
func (t *Table) find(name string) *Column {
	if c := t.Column(name); c != nil {
		return c
	}
	if c := t.Column(t.fields[pathKey(strings.Split(name, "."))].Column); c != nil {
		return c
	}
	return t.first(func(c *Column) bool { return sameName(name, c.Name) })
}

func sameName(written, columnName string) bool {
	return column.Loose(column.Name(strings.Split(written, "."))) == column.Loose(columnName)
}

// need is find for a column that a setting cannot do without.
func (t *Table) need(name, setting string) (*Column, error) {
	if c := t.find(name); c != nil {
		return c, nil
	}
	return nil, fmt.Errorf("the table %s has no column %s, which %s needs. Add the column, or change %[3]s", t, name, setting)
}

// primary returns the columns of the primary key, if there is one.
func (t *Table) primary() []string {
	if i := slices.IndexFunc(t.indexes, func(ix index) bool { return ix.Primary }); i >= 0 {
		return t.indexes[i].Columns
	}
	return nil
}

// Ignored returns the places in a payload that the content hash ignores. A
// path may be written against the record as unwrapped, so each wrapper is tried.
func (t *Table) Ignored() (paths [][]string) {
	wrappers := [][]string{nil}
	for _, unwrap := range t.Task.GetShape().GetUnwrap() {
		for _, outer := range wrappers {
			wrappers = append(wrappers, slices.Concat(outer, strings.Split(unwrap, ".")))
		}
		wrappers = wrappers[:min(len(wrappers), 16)]
	}
	for _, path := range t.Task.GetShape().GetHashIgnore() {
		for _, wrapper := range wrappers {
			paths = append(paths, slices.Concat(wrapper, strings.Split(path, ".")))
		}
	}
	return paths
}

// resolveKey chooses the key of a table that exists.
func (t *Table) resolveKey() error {
	primary := t.primary()
	byHash := slices.Contains(primary, ContentHash)
	byContent := t.target().GetKeying() == sluicev1.Target_KEYING_CONTENT
	t.Versioned = byHash && len(primary) > 1 && !byContent

	names := t.target().GetKey()
	switch {
	case byContent && !byHash:
		names = []string{ContentHash}
	case t.byPosition() && !slices.Contains(primary, SourcePosition) && (t.Column(SourcePosition) != nil || !t.fillable(primary)):
		names = []string{SourcePosition}
	case len(names) == 0 && len(primary) > 0:
		names = primary
	case len(names) == 0:
		names = []string{"id"}
	}
	for _, name := range names {
		c, err := t.need(name, "key")
		if err != nil {
			return err
		}
		if !t.Versioned || c.Name != ContentHash {
			t.Key = append(t.Key, c)
		}
	}
	if t.Versioned && (t.Column(FetchedAt) == nil || len(t.Key) == 0) {
		return fmt.Errorf("the table %s keeps a row for each version, so it needs a key besides content_hash and a column fetched_at to tell which is current", t)
	}
	t.Indexed, t.Unique = t.indexedBy(t.Key)
	return nil
}

func (t *Table) byPosition() bool { return t.target().GetKeying() == sluicev1.Target_KEYING_POSITION }

// fillable reports whether a table that has no source_position can go by its primary key instead.
func (t *Table) fillable(primary []string) bool {
	return len(primary) > 0 && !slices.ContainsFunc(primary, func(name string) bool {
		return t.Column(name).generated || name == SourceFile || name == RecordIndex
	})
}

// indexedBy reports whether an index begins with these columns, in any order,
// and whether one is unique on them.
func (t *Table) indexedBy(columns []*Column) (indexed, unique bool) {
	other := func(name string) bool { return !slices.Contains(columns, t.Column(name)) }
	for _, ix := range t.indexes {
		if !slices.ContainsFunc(ix.Columns[:min(len(columns), len(ix.Columns))], other) && (ix.Unique || len(ix.Columns) >= len(columns)) {
			indexed = true
			unique = unique || ix.Unique && len(ix.Columns) <= len(columns)
		}
	}
	return indexed, unique
}
