package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/pipeline"
)

type postgres struct {
	pool     *pgxpool.Pool
	beginSQL string
}

// postgresBegin fixes how values are spelt, whatever the server's or the
// role's defaults. Settings are local, so that a pooler may stand between.
const postgresBegin = `begin isolation level repeatable read read only;
	set local client_encoding = 'UTF8'; set local datestyle = 'ISO'; set local intervalstyle = 'iso_8601';
	set local extra_float_digits = 3; set local bytea_output = 'hex'; set local timezone = `

func openPostgres(task *pipeline.Task) (server, error) {
	config, err := pgxpool.ParseConfig(string(task.Database.URL))
	if parse, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		return nil, cmp.Or(parse.Unwrap(), errors.New("it has a parameter that is not valid")) // the rest repeats the URL
	} else if err != nil {
		return nil, err
	}
	config.MaxConns, config.MaxConnIdleTime = int32(task.Concurrency), idleTime
	conn := config.ConnConfig
	conn.DefaultQueryExecMode = pgx.QueryExecModeExec
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, connectTime)
	conn.RuntimeParams["application_name"] = cmp.Or(conn.RuntimeParams["application_name"], "sluice source")
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	return postgres{pool, postgresBegin + "'" + strings.ReplaceAll(task.Zone.String(), "'", "''") + "'"}, err
}

func (p postgres) begin(ctx context.Context) (snapshot, error) {
	tx, err := p.pool.BeginTx(ctx, pgx.TxOptions{BeginQuery: p.beginSQL})
	return postgresSnapshot{tx}, err
}

func (postgres) quote(name string) string { return pgx.Identifier{name}.Sanitize() }

// parameter leaves the type to the server, but for a date, which would drop a window's time of day.
func (postgres) parameter(n int, c column, text string) (string, any) {
	if c.kind == kindClock {
		return "$" + strconv.Itoa(n) + "::timestamp", text
	}
	return "$" + strconv.Itoa(n), text
}

func (p postgres) close() { p.pool.Close() }

func (postgres) diagnose(err error) (diagnosis, bool) {
	said, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return diagnosis{}, false
	}
	is := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(said.Code, prefix) })
	}
	d := diagnosis{message: said.Message}
	switch {
	case is("28"):
		d.cause = causeLogin
	case is("3D"):
		d.cause = causeDatabase
	case is("3F", "42P01"):
		d.cause = causeTable
	case is("42501"):
		d.cause = causeRights
	case is("25006"):
		d.cause = causeWrite
	case is("0A", "42"):
		d.cause = causeQuery
	}
	return d, true
}

type postgresSnapshot struct{ tx pgx.Tx }

func (s postgresSnapshot) end(ctx context.Context) {
	_ = s.tx.Rollback(ctx) // if it fails, the connection is closed
}

// relation reads a name as written, or else in lower case, as unquoted SQL would.
func (s postgresSnapshot) relation(ctx context.Context, name []string) (r relation, err error) {
	written := pgx.Identifier(name).Sanitize()
	err = s.tx.QueryRow(ctx, `
		select coalesce(t::text, $1), array(
			select attname::text from pg_index i, unnest(i.indkey[:i.indnkeyatts - 1]) with ordinality k (attnum, n)
			join pg_attribute a on a.attrelid = t and a.attnum = k.attnum where i.indrelid = t and i.indisprimary order by n)
		from coalesce(to_regclass($1), to_regclass(lower($1))) t`, written).Scan(&r.ident, &r.key)
	if err == nil {
		r.columns, err = s.result(ctx, query{sql: "select * from " + r.ident})
	}
	return r, err
}

// postgresTypes describes types by their OIDs and modifiers. Those that are not
// built in, such as enums, do not exist at the target, and so become text.
const postgresTypes = `
	select case when coalesce(e.oid, t.oid) < 10000 and coalesce(e.typtype, t.typtype) in ('b', 'r', 'm')
			and coalesce(e.typname, t.typname) !~ '^(reg|pg_|char$|name$|[xc]id|aclitem$|int2vector$|oidvector$)'
		then format_type(t.oid, c.modifier) when e.oid is null then 'text' else 'text[]' end,
		coalesce(e.oid, t.oid), coalesce(e.typdelim = ',', false)
	from unnest($1::oid[], $2::int[]) with ordinality c (oid, modifier, n)
	join pg_type t using (oid)
	left join pg_type e on e.typarray = t.oid
	order by n`

func (s postgresSnapshot) result(ctx context.Context, q query) ([]column, error) {
	described, err := s.tx.Conn().PgConn().Prepare(ctx, "", q.sql, nil)
	if err != nil {
		return nil, err
	}
	oids, modifiers := []uint32{}, []int32{}
	for _, field := range described.Fields {
		oids, modifiers = append(oids, field.DataTypeOID), append(modifiers, field.TypeModifier)
	}
	var columns []column
	var c column
	var oid uint32
	rows, _ := s.tx.Query(ctx, postgresTypes, oids, modifiers)
	_, err = pgx.ForEachRow(rows, []any{&c.sql, &oid, &c.array}, func() error {
		c.name, c.kind = described.Fields[len(columns)].Name, postgresKinds[oid]
		columns = append(columns, c)
		return nil
	})
	return columns, err
}

var postgresKinds = map[uint32]kind{
	pgtype.Int2OID: kindNumber, pgtype.Int4OID: kindNumber, pgtype.Int8OID: kindNumber,
	pgtype.Float4OID: kindNumber, pgtype.Float8OID: kindNumber, pgtype.NumericOID: kindNumber,
	pgtype.BoolOID: kindBool, pgtype.JSONOID: kindJSON, pgtype.JSONBOID: kindJSON,
	pgtype.DateOID: kindClock, pgtype.TimestampOID: kindClock, pgtype.TimestamptzOID: kindInstant,
}

// scan takes values as text, straight from the connection's buffer.
func (s postgresSnapshot) scan(ctx context.Context, q query, each func([][]byte) error) error {
	args := make([][]byte, len(q.args))
	for i, arg := range q.args {
		args[i] = fmt.Append([]byte{}, arg)
	}
	conn := s.tx.Conn().PgConn()
	rows := conn.ExecParams(ctx, q.sql, args, nil, nil, nil)
	for rows.NextRow() {
		if err := each(rows.Values()); err != nil {
			_ = conn.Conn().Close() // or closing would read all the rows that are left
			_, _ = rows.Close()
			return err
		}
	}
	_, err := rows.Close()
	return err
}
