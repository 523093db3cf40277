package table

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/proto/sluicev1"
)

// This file is for the changes that PostgreSQL makes only by dropping something.
// Nothing cascades: a view of the user's that is in the way fails the change.

// Define runs a statement that ends with a user's query. Unlike Exec, it refuses a second statement after that.
func Define(ctx context.Context, tx pgx.Tx, head, query string) error {
	_, err := tx.Conn().PgConn().ExecParams(ctx, head+" as\n"+query, nil, nil, nil, nil).Close()
	return err
}

// view is a model's view that is set aside.
type view struct {
	Models     []int32
	Ident      string
	Query      string
	Definition []byte
	Grants     []string
}

// viewsSQL lists the models' views that depend on the relation $1, the nearest first.
const viewsSQL = `
	with recursive above (oid, depth) as (
		select to_regclass($1)::oid, 0
		union
		select r.ev_class, depth + 1 from above a
		join pg_depend d on d.refobjid = a.oid and d.refclassid = 'pg_class'::regclass and d.classid = 'pg_rewrite'::regclass
		join pg_rewrite r on r.oid = d.objid and r.ev_class <> a.oid
	)
	select m.ids, format('%s.%I', c.relnamespace::regnamespace, c.relname), pg_get_viewdef(c.oid), m.definition, ` + grantsSQL + `
	from (select oid, max(depth) depth from above where depth > 0 group by oid) a join pg_class c using (oid),
		lateral (select array_agg(id) ids, (array_agg(definition))[1] definition from sluice.models where relation = c.oid) m
	where m.ids is not null order by depth`

// WithoutViews makes a change to the columns of a task's table or a model. If models' views are
// in its way, they are dropped for that long: they are built later, so could never make way themselves.
func WithoutViews(ctx context.Context, tx pgx.Tx, relation string, change func() error) error {
	refusal := pgx.BeginFunc(ctx, tx, func(pgx.Tx) error { return change() })
	if !store.DependedOn(refusal) {
		return refusal
	}
	rows, _ := tx.Query(ctx, viewsSQL, relation)
	views, err := pgx.CollectRows(rows, pgx.RowToStructByPos[view])
	for i := len(views) - 1; i >= 0 && err == nil; i-- {
		_, err = tx.Exec(ctx, "drop view "+views[i].Ident)
	}
	if err == nil {
		err = change()
	}
	for _, v := range views {
		if err == nil {
			err = v.restore(ctx, tx)
		}
	}
	return err
}

// restore makes a view as it was or, if that no longer fits, as its file now has it. Its own build follows.
func (v view) restore(ctx context.Context, tx pgx.Tx) error {
	if pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) error { return Define(ctx, tx, "create view "+v.Ident, v.Query) }) != nil {
		if err := v.redefine(ctx, tx); err != nil {
			return err
		}
	}
	if _, err := tx.Exec(ctx, strings.Join(v.Grants, "; ")); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, `update sluice.models set relation = to_regclass($2), built_from = null where id = any ($1::int[])`, v.Models, v.Ident)
	return err
}

// redefine makes a view from its model's query, with that model's schema and zone.
func (v view) redefine(ctx context.Context, tx pgx.Tx) error {
	var m sluicev1.Model
	if err := proto.Unmarshal(v.Definition, &m); err != nil {
		return err
	}
	var path, zone string
	if err := tx.QueryRow(ctx, `select current_setting('search_path'), current_setting('timezone')`).Scan(&path, &zone); err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, UserSettings(m.GetSchema(), m.GetTimezone())); err != nil {
		return err
	}
	if err := Define(ctx, tx, "create view "+v.Ident, m.GetSql()); err != nil {
		return fmt.Errorf("the model %s does not fit the new columns: %w", m.GetName(), err)
	}
	_, err := tx.Exec(ctx, `select set_config('search_path', $1, true), set_config('timezone', $2, true)`, path, zone)
	return err
}
