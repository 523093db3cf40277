//go:build servers

package system

import (
	"database/sql"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/go-sql-driver/mysql"

	"github.com/sluice/sluice/e2e/rig"
	"github.com/sluice/sluice/internal/store"
)

// mariadb is a real server on loopback, with a database crm that the user reader may only select from.
type mariadb struct {
	address string
	admin   *sql.DB
}

func startMariaDB(t *testing.T) mariadb {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	m, dir := mariadb{address: rig.Address(t)}, t.TempDir()
	host, port, err := net.SplitHostPort(m.address)
	must(err)
	installer, err := exec.LookPath("mariadb-install-db")
	must(err)
	installer, err = filepath.EvalSymlinks(installer) // it looks for its files beside itself
	must(err)
	settings := []string{"--no-defaults", "--datadir=" + dir + "/data", "--innodb-log-file-size=8M", "--innodb-flush-method=nosync"}
	if os.Geteuid() == 0 {
		settings = append(settings, "--user=root")
	}
	installed, err := rig.Start(t, rig.Command{Path: installer, Dir: dir,
		Args: append(settings, "--auth-root-authentication-method=normal", "--skip-test-db")}).Wait(rig.Patience)
	must(err)
	must(installed.Expect(0))
	rig.Start(t, rig.Command{Path: "mariadbd", Dir: dir,
		Args: append(settings, "--bind-address="+host, "--port="+port, "--socket=s", "--default-time-zone=+08:00", "--sql-mode=")})
	m.admin, err = sql.Open("mysql", "root@tcp("+m.address+")/?multiStatements=true")
	must(err)
	t.Cleanup(func() { _ = m.admin.Close() })
	rig.Until(t, m.admin.Ping)
	_, err = m.admin.Exec(`create database crm character set utf8mb4; create user reader identified by 'p@ss/word-42'; grant select on crm.* to reader;
		set global sql_select_limit = 2`)
	must(err)
	return m
}

func (m mariadb) exec(w *world, statements string) {
	w.Helper()
	_, err := m.admin.ExecContext(w.Context(), "use crm; "+statements)
	w.must(err)
}

func (m mariadb) copies(w *world, keys string) {
	w.task(`database: "mysql://reader:p%40ss%2Fword-42@` + m.address + `/crm", ` + keys)
}

func TestMariaDB(t *testing.T) {
	t.Parallel()
	m := startMariaDB(t)
	t.Run("types carry over exactly", func(t *testing.T) { m.types(newWorld(t)) })
	t.Run("lots hold every row", func(t *testing.T) { m.lots(newWorld(t)) })
	t.Run("windows follow changes", func(t *testing.T) { m.windows(newWorld(t)) })
	t.Run("errors say what to check", func(t *testing.T) { m.errors(newWorld(t)) })
}

func (m mariadb) types(w *world) {
	cases := [][4]string{ // the column and its value in MariaDB, then in PostgreSQL
		{"bigint unsigned", "18446744073709551615", "numeric(20,0)", "18446744073709551615"},
		{"bigint", "-9223372036854775808", "bigint", "-9223372036854775808"},
		{"int(5) unsigned zerofill", "42", "bigint", "42"},
		{"tinyint(1)", "2", "smallint", "2"},
		{"decimal(65,30)", "-12345678901234567890123456789012345.000000000000000000000000000001", "numeric(65,30)", "-12345678901234567890123456789012345.000000000000000000000000000001"},
		{"decimal(6,2) zerofill", "0.5", "numeric(6,2)", "0.50"},
		{"float", "1.2345678", "real", "1.2345678"},
		{"double", "1e300", "double precision", "1e+300"},
		{"varchar(9)", "'007 卡😀'", "character varying(9)", "007 卡😀"},
		{"varchar(9) character set latin1", "'é'", "character varying(9)", "é"},
		{"text", "''", "text", ""},
		{"text", "null", "text", "NULL"},
		{"enum('a','b')", "'b'", "text", "b"},
		{"set('a','b')", "'a,b'", "text", "a,b"},
		{"blob", "x'00ff5c'", "bytea", `\x00ff5c`},
		{"varbinary(4)", "''", "bytea", `\x`},
		{"bit(10)", "b'1000000101'", "bit(10)", "1000000101"},
		{"json", `'{"a": {"b": 18446744073709551616}}'`, "jsonb", `{"a": {"b": 18446744073709551616}}`},
		{"json", `'"text"'`, "jsonb", `"text"`},
		{"date", "'1960-01-01'", "date", "1960-01-01"},
		{"date", "'0000-00-00'", "date", "NULL"},
		{"datetime(6)", "'1000-01-01 00:00:00.000001'", "timestamp without time zone", "1000-01-01 00:00:00.000001"},
		{"datetime", "'0000-00-00 00:00:00'", "timestamp without time zone", "NULL"},
		{"timestamp null", "'2025-06-01 08:00:00'", "timestamp with time zone", "2025-06-01 00:00:00+00"},
		{"timestamp null", "0", "timestamp with time zone", "NULL"},
		{"time(1)", "'-838:59:58.5'", "interval", "-838:59:58.5"},
		{"year", "1901", "smallint", "1901"},
		{"uuid", "'123e4567-e89b-12d3-a456-426614174000'", "uuid", "123e4567-e89b-12d3-a456-426614174000"},
	}
	var columns, values []string
	for i, c := range cases {
		columns, values = append(columns, fmt.Sprintf("c%d %s", i, c[0])), append(values, c[1])
	}
	m.exec(w, fmt.Sprintf("create table kinds (%s, primary key (c0)); insert into kinds values (%s)", strings.Join(columns, ", "), strings.Join(values, ", ")))
	m.copies(w, "source_table: kinds")
	if r := w.run().did("inserted=1"); len(r.Warnings) > 0 {
		w.Errorf("the run warned: %s", r)
	}
	for i, c := range cases {
		w.expect(fmt.Sprintf("select format_type(atttypid, atttypmod), c%d from t, pg_attribute where attrelid = 't'::regclass and attname = 'c%[1]d'", i), c[2]+"|"+c[3])
	}
	m.copies(w, `source_table: crm.kinds, table: u, select: [C0, "c4 * 0 + 1.5 as sum", "upper(c12) as big"]`)
	w.run().did("inserted=1")
	w.expect("select c0, sum::float8, big from u", "18446744073709551615|1.5|B")
}

func (m mariadb) lots(w *world) {
	m.exec(w, `create table big (id bigint unsigned primary key, name varchar(20), raw binary(16));
		insert into big select 18446744073709550000 + seq, elt(1 + seq % 4, 'a', 'A', 'b', null), unhex(md5(seq)) from seq_1_to_900`)
	m.copies(w, "source_table: big, chunk: {id: 450}, concurrency: 4, deletes: all")
	w.run().did("inserted=900").hasLots("big id 18446744073709550001..18446744073709550450 done 450", "big id 18446744073709550451..18446744073709550900 done 450")
	m.exec(w, "delete from big where id = 18446744073709550451")
	if r := w.run().succeeds(); r.Counts.Deleted != 1 {
		w.Errorf("want one delete, got %s", r)
	}
	for _, column := range []string{"name", "raw"} {
		m.copies(w, fmt.Sprintf("source_table: big, table: by_%s, chunk: {%[1]s: 100}", column))
		w.run().did("inserted=899")
		w.expect("select count(*) from sluice.segments where source_rows = 0", "0")
	}
}

func (m mariadb) windows(w *world) {
	m.exec(w, `create table orders (id int primary key, state text, changed timestamp);
		insert into orders select seq, 'new', now() - interval seq day from seq_1_to_3`)
	m.copies(w, "source_table: orders, sync: window, time: {field: changed, step: 2d, lookback: 1h, start: "+daysAgo(5).Format("2006-01-02")+"}")
	w.run().did("inserted=3")
	m.exec(w, "update orders set state = 'paid', changed = now() - interval 1 minute where id = 3")
	w.run().did("updated=1")
}

func (m mariadb) errors(w *world) {
	m.exec(w, "create table one as select 1 id; create sequence counter; grant insert on crm.counter to reader")
	for keys, words := range map[string]string{
		"source_table: none":                             "Check source_table",
		"source_table: one, where: di = 1":               "Check select and where",
		"source_table: mysql.user":                       "the right to select",
		"source_table: one, where: nextval(counter) > 0": "Sluice only reads its source",
	} {
		m.copies(w, keys)
		w.run().is(store.StatusFailed).says(words)
	}
	w.task(`source_table: one, database: "mysql://reader:hush-hush-42@` + m.address + `/crm"`)
	if r := w.run().is(store.StatusFailed).says("Check the user and password"); strings.Contains(r.String(), "hush") {
		w.Errorf("guarantee 10: %s", r)
	}
}
