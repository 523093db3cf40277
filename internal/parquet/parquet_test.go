package parquet

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func begin(t *testing.T) pgx.Tx {
	conn := must(pgx.Connect(t.Context(), testbed.Database(t)+"&default_query_exec_mode=exec"))
	t.Cleanup(func() { _ = conn.Close(t.Context()) })
	return must(conn.Begin(t.Context()))
}

type counting struct {
	io.ReaderAt
	reads int
}

func (c *counting) ReadAt(p []byte, offset int64) (int, error) {
	c.reads++
	return c.ReaderAt.ReadAt(p, offset)
}

func TestEveryValueComesBackAsItWas(t *testing.T) {
	tx := begin(t)
	for _, c := range []struct{ sql, stored, values string }{
		{"boolean", "BOOLEAN", "t|f"},
		{"smallint", "INT(16,true)", "-32768|32767"},
		{"integer", "INT(32,true)", "-2147483648|0"},
		{"bigint", "INT(64,true)", "-9223372036854775808|9223372036854775807"},
		{"real", "FLOAT", "0.1|NaN|-Infinity|-0"},
		{"float8", "DOUBLE", "0.1|1e23|5e-324|Infinity"},
		{"numeric(12,2)", "DECIMAL(12,2)", "1.5|-0.01|9999999999.99|0"},
		{"numeric(5,-2)", "DECIMAL(38,0)", "1200|-300"},
		{"numeric(12,2)", "STRING", "1.5|NaN"},
		{"numeric", "DECIMAL(38,3)", "1.5|-20|0.001|0|100"},
		{"numeric", "DECIMAL(38,2)", "1.50|-20.00|0.00"},
		{"numeric", "DECIMAL(38,0)", strings.Repeat("9", 38) + "|-" + strings.Repeat("9", 38)},
		{"numeric", "STRING", "1.50|1.5"},
		{"numeric", "STRING", "1e38|Infinity"},
		{"numeric", "STRING", "1e30|1e-10"},
		{"date", "DATE", "2025-11-11|0044-03-15 BC|0001-01-01|5874897-12-31|infinity|-infinity"},
		{"time", "TIME(isAdjustedToUTC=false,unit=MICROS)", "24:00|08:00:00.000001"},
		{"timestamp", "TIMESTAMP(isAdjustedToUTC=false,unit=MICROS)", "1969-12-31 23:59:59.999999|0001-02-28 10:00 BC|infinity"},
		{"timestamptz", "TIMESTAMP(isAdjustedToUTC=true,unit=MICROS)", "2025-01-01 08:00+08|4713-01-01 BC|-infinity"},
		{"uuid", "UUID", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
		{"bytea", "BYTE_ARRAY", `\x00ff5c|`},
		{"jsonb", "JSON", `{"a": [1.10, "\n\\"]}|null`},
		{"text", "STRING", "|\\N|\\.|a\tb\r\nc|台球"},
		{"text[]", "STRING", `{a,NULL,"b c"}|{}`},
		{"interval", "STRING", "1 mon -2 days 03:00"},
	} {
		must(tx.Exec(t.Context(), `drop table if exists a, b; create table a (z serial, "a.b ""c" `+c.sql+`); create table b (like a)`))
		must(tx.Exec(t.Context(), `insert into a ("a.b ""c") select unnest($1::text[] || null::text)::`+c.sql, strings.Split(c.values, "|")))
		var stored bytes.Buffer
		wrote := must(Write(t.Context(), tx, &stored, Query{SQL: "select * from a", Verbatim: true}))
		file := must(Open(bytes.NewReader(stored.Bytes()), int64(stored.Len())))
		if got := file.file.Schema().Fields()[1].Type().String(); got != c.stored {
			t.Errorf("%s %s is stored as %s, want %s", c.sql, c.values, got, c.stored)
		}
		if read := must(file.CopyTo(t.Context(), tx, "b")); read != wrote {
			t.Errorf("%s: wrote %v and read %v", c.sql, wrote, read)
		}
		var want, got []string
		if err := tx.QueryRow(t.Context(), `select array(select a::text from a), array(select b::text from b)`).Scan(&want, &got); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q (%v)", c.sql, got, want, err)
		}
	}
}

func TestDecimalsOfMixedScalesStayNumbers(t *testing.T) {
	var stored bytes.Buffer
	must(Write(t.Context(), begin(t), &stored, Query{SQL: "values (1.50), (1.5) -- a comment"}))
	file := must(Open(bytes.NewReader(stored.Bytes()), int64(stored.Len())))
	if got := file.file.Schema().Fields()[0].Type().String(); got != "DECIMAL(38,2)" {
		t.Errorf("stored as %s", got)
	}
}

func TestARowGroupIsOneRead(t *testing.T) {
	var stored bytes.Buffer
	wrote := must(Write(t.Context(), begin(t), &stored, Query{SQL: "select n, repeat(md5(n::text), 100) from generate_series(1, 25000) n"}))
	source := &counting{ReaderAt: bytes.NewReader(stored.Bytes())}
	file := must(Open(source, int64(stored.Len())))
	source.reads = 0
	if read := must(file.Summary()); read != wrote || read.Rows != 25000 || source.reads != 2 {
		t.Errorf("wrote %v, and read %v in %d reads", wrote, read, source.reads)
	}

	stored.Bytes()[stored.Len()/2] ^= 1
	if read, err := file.Summary(); err == nil && read == wrote {
		t.Error("a flipped bit went unnoticed")
	}
	if _, err := Open(source, int64(stored.Len()/2)); err == nil {
		t.Error("half a file was opened")
	}
}

func TestQueriesThatCannotBeWritten(t *testing.T) {
	for query, want := range map[string]string{
		"select 1 a, 2 a":                     "two columns are named a",
		"select":                              "no columns",
		"select '294276-01-01'::timestamp at": "column at: a time is past",
	} {
		if _, err := Write(t.Context(), begin(t), io.Discard, Query{SQL: query}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", query, err, want)
		}
	}
}
