package model

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/internal/check"
	"github.com/sluice/sluice/internal/table"
	"github.com/sluice/sluice/proto/sluicev1"
)

// draft is a view of the model's query, for as long as a build lasts.
const draft = "pg_temp.sluice_draft"

const kindView = "v"

// shape gives the model's relation the columns of its draft, and reports whether
// that was a change. It is altered in place where it can be, so what the user has put on it stays.
func (b *build) shape(ctx context.Context) (reshaped bool, err error) {
	if err := b.claim(ctx); err != nil {
		return false, err
	}
	want, err := check.Columns(ctx, b.tx, draft)
	if err != nil {
		return false, err
	}
	have, err := check.Columns(ctx, b.tx, b.ident())
	if err != nil {
		return false, err
	}
	create := func() error { return b.create(ctx) }
	replace := func() error { return b.replace(ctx) }
	mispartitioned, err := b.mispartitioned(ctx, have, want)
	switch {
	case err != nil:
		return false, err
	case b.kind == "":
		return true, create()
	case b.GetView() != (b.kind == kindView) || mispartitioned:
		return true, table.WithoutViews(ctx, b.tx, b.ident(), replace)
	case b.GetView() && len(have) <= len(want) && slices.Equal(have, want[:len(have)]):
		if b.edited || len(have) < len(want) {
			return true, create()
		}
		return false, nil
	case b.GetView():
		return true, table.WithoutViews(ctx, b.tx, b.ident(), replace)
	}
	changes := alterations(have, want)
	if len(changes) == 0 {
		return false, nil
	}
	return true, table.WithoutViews(ctx, b.tx, b.ident(), func() error {
		_, err := b.tx.Exec(ctx, "delete from "+b.ident()+"; alter table "+b.ident()+" "+strings.Join(changes, ", "))
		return err
	})
}

// claim refuses to replace what no model has built, unless that is an empty table.
func (b *build) claim(ctx context.Context) error {
	if b.kind == "" {
		return nil
	}
	if b.ours {
		return b.share(ctx)
	}
	if b.kind == "r" || b.kind == "p" {
		var empty bool
		if err := b.tx.QueryRow(ctx, "select not exists (select from "+b.ident()+")").Scan(&empty); empty || err != nil {
			return err
		}
	}
	return fmt.Errorf("%s.%s exists, and no model has built it. Drop it, or give the model another name", b.GetSchema(), b.GetName())
}

// share refuses to take over what another pipeline's model of this name builds from another query.
// Models that have shared it once go on doing so, since an edit reaches them one at a time.
func (b *build) share(ctx context.Context) error {
	rows, _ := b.tx.Query(ctx, `select pipeline, definition from sluice.models where id = any ($1::int[]) and id <> $2 and position is not null
		and not exists (select from sluice.models where id = $2 and relation = to_regclass($3))`, b.kin, b.ID, b.ident())
	var pipeline string
	var definition []byte
	_, err := pgx.ForEachRow(rows, []any{&pipeline, &definition}, func() error {
		var other sluicev1.Model
		if err := proto.Unmarshal(definition, &other); err != nil || other.GetSql() == b.GetSql() {
			return err
		}
		return fmt.Errorf("%s.%s is what the pipeline %s builds from another query. Drop it, or give the model another name", b.GetSchema(), b.GetName(), pipeline)
	})
	return err
}

func (b *build) create(ctx context.Context) error {
	if b.GetView() {
		return table.Define(ctx, b.tx, "create or replace view "+b.ident(), b.GetSql())
	}
	return b.createTable(ctx)
}

// replace is create for a relation that is there, and keeps its grants.
func (b *build) replace(ctx context.Context) error {
	return table.KeepingGrants(ctx, b.tx, noun(b.kind == kindView), b.ident(), func() error { return b.create(ctx) })
}

// createTable makes the model's table, empty, with the columns of its draft.
func (b *build) createTable(ctx context.Context) error {
	if b.GetPartition() != nil {
		return b.createPartitioned(ctx)
	}
	_, err := b.tx.Exec(ctx, "create table "+b.ident()+" (like "+draft+")")
	return err
}

// alterations returns the clauses that change an empty table's columns. Their order does not matter.
func alterations(have, want []check.Column) (clauses []string) {
	for _, c := range want {
		switch i := slices.IndexFunc(have, func(h check.Column) bool { return h.Name == c.Name }); {
		case i < 0:
			clauses = append(clauses, "add "+c.Ident()+" "+c.Type)
		case have[i] != c:
			clauses = append(clauses, "alter "+c.Ident()+" type "+c.Type+" using null")
		}
	}
	for _, c := range have {
		if !slices.ContainsFunc(want, func(w check.Column) bool { return w.Name == c.Name }) {
			clauses = append(clauses, "drop "+c.Ident())
		}
	}
	return clauses
}

// furnish ends the draft, and after a whole build gives the relation its comment, indexes and statistics.
func (b *build) furnish(ctx context.Context, t *table.Table, whole bool) error {
	statements := []string{"drop view " + draft}
	if b.GetDescription() != "" && (b.edited || !b.ours) {
		statements = append(statements, "comment on "+noun(b.GetView())+" "+t.Ident()+" is "+table.Literal(b.GetDescription()))
	}
	if whole && !b.GetView() {
		for _, columns := range b.indexes() {
			if err := t.EnsureIndex(ctx, b.tx, columns); err != nil {
				return err
			}
		}
		statements = append(statements, "analyze (skip_locked) "+t.Ident())
	}
	_, err := b.tx.Exec(ctx, strings.Join(statements, "; "))
	return err
}

// indexes returns the file's, and those that keep the cost of rebuilding a day to that day.
func (b *build) indexes() (indexes [][]string) {
	for _, index := range b.GetIndexes() {
		indexes = append(indexes, index.GetColumns())
	}
	if b.GetBy() == "" {
		return indexes
	}
	for _, c := range b.GetChecks() {
		if columns := c.GetUnique().GetColumns(); columns != nil {
			indexes = append(indexes, columns)
		}
	}
	return append(indexes, []string{b.GetBy()})
}

func noun(view bool) string {
	if view {
		return "view"
	}
	return "table"
}
