package database

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/hex"
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"

	driver "github.com/go-sql-driver/mysql"

	"github.com/sluice/sluice/internal/pipeline"
)

// mysql is MySQL or MariaDB.
type mysql struct{ pool *sql.DB }

// mysqlSession fixes what the server's defaults could change about the rows that come.
var mysqlSession = map[string]string{"time_zone": "'+00:00'", "sql_select_limit": "18446744073709551615"}

func openMySQL(task *pipeline.Task) (server, error) {
	address, err := url.Parse(string(task.Database.URL))
	if err != nil {
		return nil, errors.New("it is not a URL")
	}
	config := driver.NewConfig()
	config.User = address.User.Username()
	config.Passwd, _ = address.User.Password()
	config.Net, config.Addr = "tcp", net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), "3306"))
	config.DBName = strings.TrimPrefix(address.Path, "/")
	config.TLSConfig = cmp.Or(address.Query().Get("tls"), "preferred")
	config.Params, config.Timeout, config.Logger = mysqlSession, connectTime, &driver.NopLogger{}
	connector, err := driver.NewConnector(config)
	if err != nil {
		return nil, err
	}
	pool := sql.OpenDB(connector)
	pool.SetMaxIdleConns(task.Concurrency)
	pool.SetConnMaxIdleTime(idleTime)
	return mysql{pool}, nil
}

func (m mysql) begin(ctx context.Context) (snapshot, error) {
	tx, err := m.pool.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	return mysqlSnapshot{tx}, err
}

func (mysql) quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// parameter sends a number as one, since the server would compare it with a string as two floats.
func (mysql) parameter(_ int, c column, text string) (string, any) {
	if c.kind == kindBytes {
		if raw, err := hex.DecodeString(text); err == nil {
			return "?", raw
		}
	}
	if c.kind != kindNumber {
		return "?", text
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return "?", n
	}
	if n, err := strconv.ParseUint(text, 10, 64); err == nil {
		return "?", n
	}
	_, fraction, _ := strings.Cut(text, ".")
	return "cast(? as decimal(65, " + strconv.Itoa(len(fraction)) + "))", text
}

func (m mysql) close() { _ = m.pool.Close() }

var mysqlCauses = map[uint16]cause{
	1045: causeLogin, 1130: causeLogin, 1698: causeLogin,
	1044: causeDatabase, 1046: causeDatabase, 1049: causeDatabase,
	1103: causeTable, 1146: causeTable,
	1142: causeRights, 1143: causeRights,
	1792: causeWrite,
	1052: causeQuery, 1054: causeQuery, 1064: causeQuery, 1111: causeQuery, 1305: causeQuery, 1582: causeQuery,
}

func (mysql) diagnose(err error) (diagnosis, bool) {
	if errors.Is(err, driver.ErrInvalidConn) {
		return diagnosis{"the connection was closed", causeNetwork}, true
	}
	said, ok := errors.AsType[*driver.MySQLError](err)
	if !ok {
		return diagnosis{}, false
	}
	return diagnosis{said.Message, mysqlCauses[said.Number]}, true
}

type mysqlSnapshot struct{ tx *sql.Tx }

func (s mysqlSnapshot) end(context.Context) {
	_ = s.tx.Rollback() // if it fails, the connection is closed
}

// mysqlColumns lists the columns of a table, given its schema or NULL, and its name.
const mysqlColumns = `
	select c.column_name, c.data_type, c.column_type,
		coalesce(c.character_maximum_length, c.numeric_precision, c.datetime_precision, 0), coalesce(c.numeric_scale, 0)
	from information_schema.columns c where c.table_schema = coalesce(?, database()) and c.table_name = ? order by c.ordinal_position`

func (s mysqlSnapshot) relation(ctx context.Context, name []string) (r relation, err error) {
	var schema any
	table := name[len(name)-1]
	if r.ident = (mysql{}).quote(table); len(name) > 1 {
		schema, r.ident = name[0], mysql{}.quote(name[0])+"."+r.ident
	}
	var definition string // of a view, its query
	err = s.scan(ctx, query{sql: "select 1 from " + r.ident + " limit 0"}, nil)
	if err == nil {
		// Only this tells MariaDB's JSON from text. A user who may not see it gets text.
		_ = s.scan(ctx, query{sql: "show create table " + r.ident}, func(row [][]byte) error {
			definition = string(row[1])
			return nil
		})
		err = s.scan(ctx, query{mysqlColumns, []any{schema, table}}, func(row [][]byte) error {
			t := mysqlType{name: string(row[1]), unsigned: strings.Contains(string(row[2]), " unsigned")}
			t.size, _ = strconv.Atoi(string(row[3]))
			t.scale, _ = strconv.Atoi(string(row[4]))
			if t.name == "longtext" && strings.Contains(definition, "CHECK (json_valid("+mysql{}.quote(string(row[0]))+"))") {
				t.name = "json"
			}
			r.columns = append(r.columns, t.column(string(row[0])))
			return nil
		})
	}
	if err != nil {
		return r, err
	}
	return r, s.scan(ctx, query{`select column_name from information_schema.statistics
		where table_schema = coalesce(?, database()) and table_name = ? and index_name = 'PRIMARY' order by seq_in_index`, []any{schema, table}},
		func(row [][]byte) error {
			r.key = append(r.key, string(row[0]))
			return nil
		})
}

func (s mysqlSnapshot) result(ctx context.Context, q query) ([]column, error) {
	rows, err := s.tx.QueryContext(ctx, q.sql+" limit 0", q.args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	columns := make([]column, len(types))
	for i, reported := range types {
		name, unsigned := strings.CutPrefix(strings.ToLower(reported.DatabaseTypeName()), "unsigned ")
		columns[i] = mysqlType{name: name, unsigned: unsigned, size: unknownSize}.column(reported.Name())
	}
	return columns, cmp.Or(err, rows.Err())
}

// scan always prepares its query. Only then do floats come with all their digits.
func (s mysqlSnapshot) scan(ctx context.Context, q query, each func([][]byte) error) error {
	statement, err := s.tx.PrepareContext(ctx, q.sql)
	if err != nil {
		return err
	}
	defer statement.Close()
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	rows, err := statement.QueryContext(ctx, q.args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	names, err := rows.Columns()
	if err != nil {
		return err
	}
	row, targets := make([][]byte, len(names)), make([]any, len(names))
	for i := range row {
		targets[i] = (*sql.RawBytes)(&row[i])
	}
	for rows.Next() {
		if err = rows.Scan(targets...); err == nil {
			err = each(row)
		}
		if err != nil {
			abandon() // or closing would read all the rows that are left
			return err
		}
	}
	return rows.Err()
}
