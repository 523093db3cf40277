package table

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/store"
)

// Evolution changes a bound table, within the transaction that bound it. It
// drops nothing for good, and never cascades. Bind the table again afterwards.
type Evolution struct {
	Tx pgx.Tx
	// Refused gains the changes that could not be made.
	Refused Refused
	// Patient returns a lock timeout as an error, to be tried again, instead of refusing the change.
	Patient bool
}

// try runs statements all or none. If they fail, it notes why under each name.
func (e Evolution) try(ctx context.Context, names []string, statements ...string) (bool, error) {
	return e.attempt(ctx, names, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, strings.Join(statements, "; "))
		return err
	})
}

func (e Evolution) attempt(ctx context.Context, names []string, change func(pgx.Tx) error) (bool, error) {
	// A waiting ALTER TABLE holds up the table's readers too, so it must not wait long.
	err := pgx.BeginFunc(ctx, e.Tx, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "set local lock_timeout = '1500ms'"); err != nil {
			return err
		}
		return change(tx)
	})
	if err == nil || store.Outage(err) && (e.Patient || !store.Locked(err)) {
		return err == nil, err
	}
	for _, name := range names {
		e.Refused[name] = store.Explain(err)
	}
	return false, nil
}

// Apply makes a change that Needs asked for.
func (e Evolution) Apply(ctx context.Context, t *Table, c Change) (err error) {
	added := true
	switch {
	case c.Key != nil:
		err = t.create(ctx, e.Tx, c)
	case len(c.Add) > 0:
		var fields []string
		for _, a := range c.Add {
			fields = append(fields, a.Field)
		}
		added, err = e.try(ctx, fields, "alter table "+t.Ident()+" "+
			Join(c.Add, ", ", func(_ int, a Definition) string { return "add " + a.sql() }))
	default:
		err = e.addPartitions(ctx, t, c)
	}
	for _, r := range c.Retype {
		if err == nil {
			err = e.widen(ctx, t, r)
		}
	}
	if err != nil {
		return fmt.Errorf("change %s: %w", t, err)
	}
	fields := slices.DeleteFunc(slices.Clone(c.remember), func(f field) bool { return f.Added && !added })
	batch := &pgx.Batch{}
	t.queueRemember(batch, fields)
	if t.concernsOthers(c) {
		batch.Queue(`update sluice.tables set revision = revision + 1 where id = $1`, t.id)
	}
	return e.Tx.SendBatch(ctx, batch).Close()
}

// concernsOthers is false for a change that only gives a task's fields columns
// that are filled already. Many tasks can then join a table without each
// making the batches of the rest start over.
func (t *Table) concernsOthers(c Change) bool {
	taken := t.taken()
	c.remember = slices.DeleteFunc(slices.Clone(c.remember), func(f field) bool { return taken[f.Column] })
	return !c.Empty()
}

func (d Definition) sql() string { return pgx.Identifier{d.Name}.Sanitize() + " " + d.SQL }

func idents(names []string) string {
	return Join(names, ", ", func(_ int, name string) string { return pgx.Identifier{name}.Sanitize() })
}

func (t *Table) create(ctx context.Context, tx pgx.Tx, c Change) error {
	if err := t.ensureSchema(ctx, tx); err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, `update sluice.tables set made = true where id = $1`, t.id); err != nil {
		return err
	}
	return t.make(ctx, tx, c)
}

// ensureSchema makes the table's schema only if it is missing, since that needs a right of its own.
// Tasks that start together take turns to look again, and otherwise make their tables side by side.
func (t *Table) ensureSchema(ctx context.Context, tx pgx.Tx) error {
	name := t.target().GetSchema()
	missing := func() (missing bool, err error) {
		err = tx.QueryRow(ctx, `select not exists (select from pg_namespace where nspname = $1)`, name).Scan(&missing)
		return missing, err
	}
	if so, err := missing(); !so || err != nil {
		return err
	}
	if err := store.LockTable.Take(ctx, tx, 0); err != nil {
		return err
	}
	if so, err := missing(); !so || err != nil {
		return err
	}
	_, err := tx.Exec(ctx, "create schema "+pgx.Identifier{name}.Sanitize())
	return err
}

func (e Evolution) widen(ctx context.Context, t *Table, r Definition) error {
	_, err := e.attempt(ctx, []string{r.Field}, func(tx pgx.Tx) error {
		return WithoutViews(ctx, tx, t.Ident(), func() error {
			_, err := tx.Exec(ctx, strings.Join(t.retype(r), "; "))
			return err
		})
	})
	return err
}

// retype widens a column. The ledger follows a key, and so keeps its entries.
func (t *Table) retype(r Definition) []string {
	c := t.Column(r.Name)
	statements := []string{fmt.Sprintf("alter table %s alter %s type %s", t.Ident(), c.Ident(), r.SQL)}
	if c.SQL == "date" && r.SQL == "timestamptz" {
		statements[0] += fmt.Sprintf(" using %s::timestamp at time zone %s", c.Ident(), Literal(t.Zone.String()))
	}
	if i := slices.Index(t.Key, c); i >= 0 {
		statements = append(statements,
			fmt.Sprintf("alter table %s alter k%d type %s", t.Ledger(), i, r.SQL),
			fmt.Sprintf("alter table if exists %s alter k%d type %s", t.ChangeLog(), i, r.SQL),
			fmt.Sprintf("update sluice.tables set key_types[%d] = %s where id = %d", i+1, Literal(r.SQL), t.id))
	}
	return statements
}

// Furnish gives a table that Sluice made the indexes and comments that it lacks.
func (e Evolution) Furnish(ctx context.Context, t *Table) error {
	for _, statement := range t.furnishings() {
		if e.Refused[statement] != "" {
			continue
		}
		if _, err := e.try(ctx, []string{statement}, statement); err != nil {
			return fmt.Errorf("change %s: %w", t, err)
		}
	}
	return nil
}

func (t *Table) furnishings() (statements []string) {
	if !t.made || !t.Exists {
		return nil
	}
	if description := t.target().GetDescription(); description != "" && description != t.comment {
		statements = append(statements, "comment on table "+t.Ident()+" is "+Literal(description))
	}
	for c, d := range t.declarations() {
		if d.GetComment() != "" && d.GetComment() != c.comment {
			statements = append(statements, "comment on column "+t.Ident()+"."+c.Ident()+" is "+Literal(d.GetComment()))
		}
	}
	for _, names := range t.wantedIndexes() {
		statement := "create index on " + t.Ident() + " (" + idents(names) + ")"
		has := func(ix index) bool { return slices.Equal(ix.Columns[:min(len(ix.Columns), len(names))], names) }
		if !slices.ContainsFunc(t.indexes, has) && !slices.Contains(statements, statement) {
			statements = append(statements, statement)
		}
	}
	return statements
}

// wantedIndexes returns the file's indexes whose columns exist so far, and
// those that a windowed sweep and a changed key need.
func (t *Table) wantedIndexes() (wanted [][]string) {
	var written [][]string
	for _, ix := range t.target().GetIndexes() {
		written = append(written, ix.GetColumns())
	}
	if within := t.target().GetDeletes().GetWithin(); within != "" {
		var names []string
		for _, s := range t.target().GetScope() {
			names = append(names, s.GetColumn())
		}
		written = append(written, append(names, within))
	}
	if !t.Indexed {
		written = append(written, t.KeyNames())
	}
	for _, spelled := range written {
		var names []string
		for _, name := range spelled {
			if c := t.find(name); c != nil {
				names = append(names, c.Name)
			}
		}
		if len(names) == len(spelled) {
			wanted = append(wanted, names)
		}
	}
	return wanted
}
