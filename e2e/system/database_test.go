package system

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/store"
)

// copies writes a task that copies the table src of the world's own database.
func (w *world) copies(keys string) {
	w.task(fmt.Sprintf("database: %q, source_table: src, %s", w.db.Config().ConnString(), keys))
}

func (r result) hasLots(want ...string) {
	r.w.Helper()
	lots, err := r.w.db.LatestLots(r.w.Context(), []store.Report{r.Report})
	r.w.must(err)
	var got []string
	for _, lot := range lots {
		if got = append(got, lot.Name+" "+lot.Status); lot.Rows != nil {
			got[len(got)-1] += fmt.Sprint(" ", *lot.Rows)
		}
	}
	if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
		r.w.Fatalf("got the lots %q\nwant %q", got, want)
	}
}

func TestPostgreSQLTypesCarryOverExactly(t *testing.T) {
	w := newWorld(t)
	w.sql(`create type mood as enum ('ok');
		create table src (code varchar(9), n int2, exact numeric(30,10), free numeric, f4 real, f8 float8, yes bool, raw bytea, doc jsonb, said json,
			day date, clock timestamp(3), at timestamptz, hour time, span interval, u uuid, ip inet, ints int[], words text[], grid int[][],
			bits varbit(5), pad char(3), during daterange, "Note" text, feeling mood, primary key (n, code));
		insert into src values
			('007', 1, 12345678901234567890.0123456789, 1.500, 0.1, 1e-300, true, '\x00ff5c', '{"a": {"b": 18446744073709551616}}', '{"b":1,  "a":2}',
				'1960-01-01', '1969-12-31 23:59:59.999', '1900-01-01 00:00:00+08', '24:00', '-1 year 2 days 00:00:00.000001', gen_random_uuid(), '10.0.0.1/8',
				'{1,NULL}', '{"a,b","",NULL,"NULL","\"\\"}', '{{1,2},{3,4}}', '101', 'a', '[2025-01-01,)', e'\\ "卡" \n', 'ok'),
			('', 2, 0, 'NaN', 'Infinity', '-0', false, '', 'null', '"text"', '0001-01-01', 'infinity', '0044-03-15 12:00:00+00 BC', '00:00', '0',
				null, '::1', '{}', '{}', '[0:1]={1,2}', '', '', 'empty', '', null),
			('x', 3, null, 1e100, null, null, null, null, '[1]', '7', '12025-01-01', null, '-infinity', null, null, null, null, null, null, null, null, null, null, '2025-01-01', null)`)
	w.copies("chunk: {code: 2}")
	w.run().did("inserted=3")
	const columns = "code, n, exact, free, f4, f8, yes, raw, doc, said, day, clock, at, hour, span, u, ip, ints, words, grid, bits, pad, during, "
	rows := w.sql(`select ` + columns + `"Note", feeling from src order by n`)
	w.expect("select "+columns+"note, feeling from t order by n", rows...)
	const types = "select format_type(atttypid, atttypmod) from pg_attribute where attrelid = '%s'::regclass and attnum between 1 and 24 order by attnum"
	w.expect(fmt.Sprintf(types, "t"), w.sql(fmt.Sprintf(types, "src"))...)
	w.expect("select pg_get_constraintdef(oid) from pg_constraint where conrelid = 't'::regclass", "PRIMARY KEY (n, code)")
	w.run().did("unchanged=3")
	w.runWith(store.Options{Replay: true, FromPayload: true}).succeeds()
	w.expect("select "+strings.Replace(columns, "said", "said::jsonb", 1)+"note from t order by n",
		w.sql("select "+strings.Replace(columns, "said", "said::jsonb", 1)+`"Note" from src order by n`)...)
}

func TestLotsHoldEveryRowAndNoneIsEmpty(t *testing.T) {
	w := newWorld(t)
	w.sql(`create table src (id bigint primary key, shop int);
		insert into src values (-5, null), (1, 1), (2, 1), (3, 1), (9000000000000, 2)`)
	w.copies("chunk: {id: 2}, concurrency: 4, metadata: [lot_name]")
	w.run().did("inserted=5").hasLots("src id -5..1 done 2", "src id 2..3 done 2", "src id 9000000000000..9000000000000 done 1")
	w.expect("select lot_name from t where id = 3", "src id 2..3")
	w.copies("chunk: {shop: 2}, table: u")
	w.run().did("inserted=5").hasLots("src shop 1..1 done 4", "src shop 2..2 done 1")
}

func TestAFailedLotIsReadAgainAlone(t *testing.T) {
	w := newWorld(t)
	w.sql("create table src as select n id, (n <> 3)::int divisor from generate_series(1, 6) n")
	w.copies(`select: [id, "6 / divisor as share"], chunk: {id: 2}`)
	w.run().is(store.StatusFailed).says("lot src id 3..4").says("division by zero").
		hasLots("src id 1..2 done 2", "src id 3..4 failed", "src id 5..6 done 2")
	w.sql("update src set divisor = 2")
	w.run().did("inserted=6")
	w.expect("select string_agg(share::text, '' order by id) from t", "663366")
	w.run().did("updated=4 unchanged=2")
}

func TestALotThatFallsShortIsNamed(t *testing.T) {
	w := newWorld(t)
	w.sql("create table src as select n id from generate_series(1, 4) n; create table t (id int primary key check (id <> 4))")
	w.copies("chunk: {id: 2}")
	w.run().did("inserted=3 rejected=1").says("lot src id 3..4 has 2 rows at the source, and 1 loaded")
	w.copies(`where: "current_query() not like '%count' || '(%' or id < 3"`)
	w.run().is(store.StatusHeld).says("lot src: the source counts 2 rows, but sent 4")
}

func TestATableIsFollowedByWindowsAndSwept(t *testing.T) {
	w := newWorld(t)
	w.sql("create table src as select n id, 'new' state, now() - n * interval '1 day' changed from generate_series(1, 4) n")
	w.copies(fmt.Sprintf(`where: "id <> 4 -- a comment", sync: window, deletes: {within: changed}, chunk: {id: 1},
    time: {field: changed, start: %s, step: 2d, lookback: 60h}`, daysAgo(6).Format("2006-01-02")))
	w.run().did("inserted=3")
	w.sql("update src set state = 'paid', changed = now() - interval '1 minute' where id = 3; delete from src where id = 1")
	w.run().succeeds()
	w.expect("select id, state, is_delete from t order by id", "1|new|1", "2|new|0", "3|paid|0")

	w.copies("deletes: all, chunk: {id: 2}")
	w.sql("delete from src where id = 2")
	w.run().succeeds()
	w.live("3 4")
}

func TestAWindowOnADateSeesAllOfTheDaysChanges(t *testing.T) {
	w := newWorld(t)
	w.sql("create table src as select 1 id, date '2025-06-01' changed")
	w.copies("sync: window, time: {field: changed, start: 2025-06-01 10:00:00}")
	w.run().did("inserted=1")
}

func TestAWindowOnAClockSeesTheHourThatComesTwice(t *testing.T) {
	w := newWorld(t)
	w.sql("create table src (id int, changed timestamp); insert into src values (1, '2025-10-26 01:59'), (2, '2025-10-26 02:05')")
	w.pipeline(fmt.Sprintf(`timezone: Europe/Berlin
tasks:
  t: {database: %q, source_table: src, sync: window, time: {field: changed, start: "2025-10-26T02:40:00+02:00"}}`, w.db.Config().ConnString()))
	w.run().succeeds()
	w.live("2")
}

func TestACopyFollowsItsSourcesColumns(t *testing.T) {
	w := newWorld(t)
	w.sql("create table src (id int primary key, code varchar(2)); insert into src values (1, 'ab')")
	w.copies("chunk: {id: 10}")
	w.run().did("inserted=1")
	w.sql("alter table src alter id type bigint, alter code type varchar(5), add born date; insert into src values (9000000000, 'abcde', '1950-01-01')")
	w.run().did("inserted=1 updated=1")
	w.expect("select id, code, born from t order by id", "1|ab|NULL", "9000000000|abcde|1950-01-01")

	w.sql("alter table src alter born type text; update src set born = 'unknown' where id = 1")
	w.run().says("did not fit born")
	w.sql("alter table t alter born type text")
	w.replayAll()
	w.expect("select id, born from t order by id", "1|unknown", "9000000000|1950-01-01")
}

func TestTheSourceIsOnlyReadAndItsErrorsSayWhatToCheck(t *testing.T) {
	w := newWorld(t)
	w.sql("create table src as select 1 id; create sequence counter")
	for keys, words := range map[string]string{
		`where: "nextval('counter') > 0"`:            "Sluice only reads its source",
		`where: "true); delete from src; select (1"`: "Check select and where",
		"chunk: {di: 5}":                             "has no column di. Change chunk to one of: id",
		"select: [id, id]":                           "two columns named id",
	} {
		w.copies(keys)
		w.run().is(store.StatusFailed).says(words)
	}
	w.expect("select is_called, id from counter, src", "f|1")

	address, err := url.Parse(w.db.Config().ConnString())
	w.must(err)
	w.task(fmt.Sprintf("database: %q, source_table: scr", address))
	w.run().is(store.StatusFailed).says("Check source_table")
	address.User = url.UserPassword("nobody", "hush-hush-42")
	w.task(fmt.Sprintf("database: %q, source_table: src", address))
	if r := w.run().is(store.StatusFailed).says("Check the user and password"); strings.Contains(r.String(), "hush") {
		t.Errorf("guarantee 10: %s", r)
	}
}
