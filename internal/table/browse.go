package table

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/proto/sluicev1"
)

// shownLength is how many characters of a value a Row has.
const shownLength = 200

// Look is Describe with the table's ledger, if it has one that is true of it. It too takes no lock and writes nothing.
func Look(ctx context.Context, tx pgx.Tx, task *sluicev1.Task) (*Table, error) {
	t, err := Describe(ctx, tx, task)
	if err != nil || !t.Exists {
		return t, err
	}
	names, types := t.keyDefinition()
	row := tx.QueryRow(ctx, selectRegistration+`(relation::oid, key_columns, key_types) = ($1::oid, $2::text[], $3::text[])`, t.oid, names, types)
	if err = t.scanRegistration(row, new(registration)); errors.Is(err, pgx.ErrNoRows) {
		return t, nil
	}
	return t, err
}

// ColumnReport is a column as users see it.
type ColumnReport struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Role is key, data or metadata.
	Role string `json:"role"`
	// Fields are the dotted paths in a record that Sluice has given this column.
	Fields  []string `json:"fields"`
	Comment string   `json:"comment"`
}

// Report lists the table's columns.
func (t *Table) Report() []ColumnReport {
	fields := map[string][]string{}
	for _, f := range t.fields {
		fields[f.Column] = append(fields[f.Column], strings.Join(f.Path, "."))
	}
	reports := make([]ColumnReport, len(t.Columns))
	for i, c := range t.Columns {
		reports[i] = ColumnReport{c.Name, c.SQL, "data", append([]string{}, fields[c.Name]...), c.comment}
		slices.Sort(reports[i].Fields)
		if slices.Contains(t.Key, c) {
			reports[i].Role = "key"
		} else if metadata[c.Name] != "" {
			reports[i].Role = "metadata"
		}
	}
	return reports
}

// Excerpt is some of a table's rows, in the order of their keys.
type Excerpt struct {
	// KeyColumns and Columns name each row's Key and Values. Metadata columns are left out.
	KeyColumns []string `json:"key_columns"`
	Columns    []string `json:"columns"`
	Rows       []Row    `json:"rows"`
	// Next is the key of the row that follows, if there is one.
	Next []string `json:"next"`
}

// Row is a row as text, for a look. A long value is cut short.
type Row struct {
	Key     []string  `json:"key"`
	Values  []*string `json:"values"`
	Deleted bool      `json:"deleted"`
	// FetchedAt names the page that the row was written from, and SeenAt the last that had it.
	FetchedAt store.Time `json:"fetched_at"`
	SeenAt    store.Time `json:"seen_at"`
}

// ErrKeyTooLong is returned for a key of more values than the table's has columns.
var ErrKeyTooLong = errors.New("that is more values than the table's key has")

// Browse returns the current rows in scope, starting at a key or at its first values.
func (t *Table) Browse(ctx context.Context, tx pgx.Tx, from []string, limit int) (Excerpt, error) {
	if !t.Exists {
		return Excerpt{KeyColumns: []string{}, Columns: []string{}, Rows: []Row{}}, nil
	}
	scope, err := t.Scope()
	if err != nil {
		return Excerpt{}, err
	}
	return t.browse(ctx, tx, fmt.Sprintf("%s and %s and (%s) is not null", scope, t.Current(), t.KeyOf("t")), from, limit)
}

// Table names the table that is swept.
func (s *Sweep) Table() string { return s.table.String() }

// Browse returns rows that the sweep would mark, as Table.Browse does.
func (s *Sweep) Browse(ctx context.Context, tx pgx.Tx, from []string, limit int) (Excerpt, error) {
	return s.table.browse(ctx, tx, s.missing(), from, limit)
}

func (t *Table) browse(ctx context.Context, tx pgx.Tx, condition string, from []string, limit int) (page Excerpt, err error) {
	if len(from) > len(t.Key) {
		return page, ErrKeyTooLong
	}
	args := []any{limit + 1}
	if len(from) > 0 {
		condition += fmt.Sprintf(" and (%s) >= (%s)",
			Join(from, ", ", func(i int, _ string) string { return "t." + t.Key[i].Ident() }),
			Join(from, ", ", func(i int, _ string) string { return fmt.Sprintf("$%d::text::%s", i+2, t.Key[i].SQL) }))
		for _, value := range from {
			args = append(args, value)
		}
	}
	shown := slices.DeleteFunc(slices.Clone(t.Columns), func(c *Column) bool { return metadata[c.Name] != "" || slices.Contains(t.Key, c) })
	page.KeyColumns, _ = t.keyDefinition()
	page.Columns = make([]string, len(shown))
	for i, c := range shown {
		page.Columns[i] = c.Name
	}
	values := Join(shown, ", ", func(_ int, c *Column) string { return fmt.Sprintf("left(t.%s::text, %d)", c.Ident(), shownLength) })
	fetchedAt, seenAt := "null::timestamptz", "null::timestamptz"
	if c := t.Column(FetchedAt); c != nil {
		fetchedAt = t.Time(c)
	}
	if t.id != 0 {
		seenAt = fmt.Sprintf("(select l.seen from %s l where %s)", t.Ledger(), t.Entry())
	}
	rows, _ := tx.Query(ctx, fmt.Sprintf(`select %s, array[%s]::text[], %s, %s, %s
		from (select * from %s t where %s order by %s limit $1) t order by %[8]s`,
		t.keyAsText(), values, t.Deleted("t"), fetchedAt, seenAt, t.Ident(), condition, t.KeyOf("t")), args...)
	if page.Rows, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Row]); len(page.Rows) > limit {
		page.Rows, page.Next = page.Rows[:limit], page.Rows[limit].Key
	}
	return page, err
}
