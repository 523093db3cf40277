package column

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice/sluice/internal/timefmt"
)

// A conversion's want is the value as PostgreSQL would read it, NULL, or ! and part of an error.
type conversion struct{ json, want string }

var conversions = map[string][]conversion{
	"boolean": {
		{`true`, "t"}, {`0`, "f"}, {`1.0`, "t"}, {`"1"`, "t"}, {`" False"`, "f"}, {`null`, "NULL"}, {`""`, "NULL"},
		{`2`, "!is not true"}, {`-1`, "!is not true"}, {`10`, "!is not true"}, {`"maybe"`, "!is not true"},
	},
	"smallint": {{`32767`, "32767"}, {`-32768`, "-32768"}, {`32768`, "!-32768 to 32767"}, {`-32769`, "!range"}},
	"integer": {
		{`1e3`, "1000"}, {`5.0`, "5"}, {`" +7 "`, "7"}, {`"007"`, "7"}, {`true`, "1"}, {`"false"`, "0"}, {`-0`, "0"}, {`"0000-00-00"`, "NULL"},
		{`1.5`, "!is not a whole number"}, {`1e-9999`, "!whole"}, {`2147483648`, "!range"}, {`"many"`, "!is not a number"}, {`[1]`, "!is not a number"},
	},
	"bigint": {
		{`"9007199254740993"`, "9007199254740993"}, {`-9223372036854775808`, "-9223372036854775808"},
		{`9223372036854775808`, "!range"}, {`18446744073709551617`, "!range"}, {`1e9999999`, "!range"},
	},
	"real": {{`0.1`, "0.1"}, {`16777216`, "16777216"}, {`16777217`, "!more digits"}, {`1e39`, "!out of range"}, {`1e-50`, "!out of range"}},
	"float8": {
		{`6.02e23`, "6.02e23"}, {`9007199254740994`, "9007199254740994"}, {`5e-324`, "5e-324"},
		{`9007199254740993`, "!more digits"}, {`99999999999999999999999`, "!more digits"}, {`1e309`, "!out of range"}, {`"NaN"`, "!not a number"}, {`"0x10"`, "!not a number"},
	},
	"numeric": {
		{`1.50`, "1.50"}, {`1e5`, "100000"}, {`-0.0`, "0.0"}, {`1e131071`, "1e131071"}, {`1e-16383`, "1e-16383"},
		{`1e131072`, "!more digits"}, {`1e-16384`, "!more digits"}, {`"1,5"`, "!not a number"},
	},
	"numeric(5,2)": {{`"12.5"`, "12.50"}, {`-0.005`, "-0.01"}, {`-0.004`, "0"}, {`999.994`, "999.99"}, {`999.995`, "!too large for numeric(5,2)"}, {`1e-99999`, "0"}},
	"text":         {{`""`, ""}, {`"0000-00-00"`, "0000-00-00"}, {`1.50`, "1.50"}, {`true`, "true"}, {`[1, "\u0000"]`, `[1, "\u0000"]`}, {`null`, "NULL"}},
	"varchar(3)":   {{`"一号店"`, "一号店"}, {`""`, ""}, {`"abcd"`, "!longer than the column's 3"}, {`"abc "`, "!longer"}},
	"varchar":      {{`"of any length"`, "of any length"}},
	"char(3)":      {{`"a"`, "a"}, {`"abc  "`, "abc"}, {`1234`, "!longer"}},
	"json":         {{`{"b": 1,"a":2}`, `{"b": 1,"a":2}`}, {`"a"`, `"a"`}},
	"jsonb": {
		{`"say \"hi\"\n"`, `"say \"hi\"\n"`}, {`1.50`, "1.50"}, {`false`, "false"}, {`""`, "NULL"}, {`["1e999999", 1E3]`, `["1e999999", 1000]`},
		{`{"\u0000":"\ud800x\udc00\ud83d\ude00\ud83d"}`, `{"�":"�x�😀�"}`}, {`["\\u0000\\"]`, `["\\u0000\\"]`},
		{`1e999999`, "!more digits"}, {`{"a":["\"",-1E-99999]}`, "!more digits"}, {"[0." + strings.Repeat("1", 16384) + "]", "!more digits"},
	},
	"timestamptz": {
		{`"2025-03-01 08:00:00"`, "2025-03-01 00:00Z"}, {`"2025-03-01"`, "2025-02-28 16:00Z"}, {`"0001-01-01T00:00:01+08"`, "0001-12-31 16:00:01Z BC"},
		{`"9999-12-31T23:59:59.9999999Z"`, "10000-01-01 00:00Z"},
		{`"0000-00-00 00:00:00"`, "NULL"}, {`"0001-01-01T00:00:00"`, "NULL"}, {`"0001-01-01T00:00:00Z"`, "NULL"}, {`""`, "NULL"},
		{`"03/04/2025"`, "!`format`"}, {`1736031845`, "!`format`"}, {`"2025-02-30"`, "!exists"},
	},
	"timestamp":    {{`"2025-03-01 08:00"`, "2025-03-01 08:00"}, {`"2025-03-01T00:00Z"`, "2025-03-01 08:00"}, {`"1991-04-14 02:30"`, "1991-04-14 02:30"}},
	"timestamp(0)": {{`"2025-03-01 08:00:00.5"`, "2025-03-01 08:00:01"}},
	"date": {
		{`"1969-07-20"`, "1969-07-20"}, {`"2025-03-01 00:00:00"`, "2025-03-01"}, {`"2025-03-01T00:00:00+14"`, "2025-03-01"},
		{`"2025-02-28T16:00:00Z"`, "2025-03-01"}, {`"2025-03-01 08:00"`, "!time of day"},
	},
	"timestamptz unix":     {{`1736031845.5`, "2025-01-04 23:04:05.5Z"}, {`"1736031845"`, "2025-01-04 23:04:05Z"}, {`"2025-03-01T00:00Z"`, "2025-03-01 00:00Z"}, {`1e12`, "!years"}},
	"timestamptz %d/%m/%Y": {{`"03/04/2025"`, "2025-04-02 16:00Z"}, {`"01/01/0001"`, "NULL"}, {`"0000-00-00"`, "NULL"}, {`"13/13/2025"`, "!%d/%m/%Y"}},
	"date unix":            {{`1736031845`, "2025-01-05"}},
	"date %Y%m%d":          {{`20250131`, "2025-01-31"}},
	"uuid": {
		{`"A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"`, "a0eebc999c0b4ef8bb6d6bb9bd380a11"}, {`"{a0eebc999c0b4ef8bb6d6bb9bd380a11}"`, "a0eebc999c0b4ef8bb6d6bb9bd380a11"},
		{`"a0eebc99"`, "!UUID"}, {`"g0eebc999c0b4ef8bb6d6bb9bd380a11"`, "!UUID"}, {`"a0eebc999c0b4ef8bb6d6bb9bd380a1100ff"`, "!UUID"},
	},
	"bytea":    {{`"\\x00ff"`, `\x00ff`}, {`"\\xz"`, `\x5c787a`}, {`"é"`, `\xc3a9`}},
	"mood":     {{`"ok"`, "ok"}, {`"OK"`, "!labels (sad, ok)"}, {`""`, "NULL"}},
	"interval": {{`"PT90M"`, "01:30"}, {`""`, "NULL"}},
	"integer[]": {
		{`[]`, "{}"}, {`[1, "2", null, "", 3e0]`, "{1,2,NULL,NULL,3}"}, {`[[1,2],[3,4]]`, "{{1,2},{3,4}}"}, {`[[[[[[1]]]]]]`, "{{{{{{1}}}}}}"},
		{`[1.5]`, "!has an item that is not a whole number"}, {`1`, "!not an array"}, {`[[1],[2,3]]`, "!uneven"}, {`[[1],2]`, "!uneven"}, {`[[]]`, "!empty"}, {`[[[[[[[1]]]]]]]`, "!deep"},
	},
	"text[]":        {{`["a,b", "\"\\", "NULL", "", "\u0000", {"a":1}]`, `{"a,b","\"\\","NULL","",�,"{\"a\":1}"}`}},
	"varchar(2)[]":  {{`["abc"]`, "!longer"}},
	"jsonb[]":       {{`[[1],[2,3],"a"]`, `{"[1]","[2,3]","\"a\""}`}},
	"timestamptz[]": {{`["2025-03-01 08:00"]`, `{"2025-03-01 00:00Z"}`}},
}

func TestAppend(t *testing.T) {
	s := connect(t)
	for column, cases := range conversions {
		t.Run(column, func(t *testing.T) {
			name, spec, formatted := strings.Cut(column, " ")
			typ, reading := s.lookUp(name), Reading{Zone: shanghai}
			if formatted {
				reading.Format = new(must(timefmt.New(spec)))
			}
			for _, c := range cases {
				s.checkConversion(t, typ, reading, c)
			}
		})
	}
}

func (s server) checkConversion(t *testing.T, typ sqlType, reading Reading, c conversion) {
	const before = "row"
	v := value(c.json)
	row, err := typ.Append([]byte(before), v, reading)
	reason, refused := strings.CutPrefix(c.want, "!")
	switch {
	case string(v.Text) != string(value(c.json).Text):
		t.Errorf("%.40s was overwritten", c.json)
	case err != nil && string(row) != before:
		t.Errorf("%.40s fails, but leaves %q", c.json, row)
	case (c.want == "NULL") != errors.Is(err, ErrNull), refused && (err == nil || !strings.Contains(err.Error(), reason)):
		t.Errorf("%.40s gives %v, want %s", c.json, err, c.want)
	case err == nil:
		s.agree(t, typ, row[len(before):], c.want)
	case !refused && c.want != "NULL":
		t.Errorf("%.40s %v, want %s", c.json, err, c.want)
	}
}

func TestAppendTime(t *testing.T) {
	s := connect(t)
	at := time.Date(2025, 1, 4, 23, 4, 5, 120000000, time.UTC)
	for name, want := range map[string]string{
		"timestamptz": "2025-01-04 23:04:05.12Z", "timestamp": "2025-01-05 07:04:05.12", "date": "2025-01-05",
		"text": "2025-01-04T23:04:05.120000Z", "bigint": "1736031845", "numeric": "1736031845.120000",
	} {
		typ := s.lookUp(name)
		s.agree(t, typ, must(typ.AppendTime(nil, at, shanghai)), want)
	}
	if wire, err := s.lookUp("boolean").AppendTime(nil, at, shanghai); err == nil {
		t.Errorf("a time fits boolean, as %x", wire)
	}
}

func TestOnlyTextKeepsAnEmptyString(t *testing.T) {
	citext := Type{OID: 70000, Modifier: -1, Textual: true}
	if _, err := citext.Append(nil, value(`""`), Reading{}); err != nil || citext.Wire() != pgtype.TextOID {
		t.Errorf("citext is sent as %d, and an empty string gives %v", citext.Wire(), err)
	}
}

var usual = []struct {
	name string
	oid  uint32
	json string
}{
	{"boolean", pgtype.BoolOID, `true`},
	{"bigint", pgtype.Int8OID, `2790685415443269`},
	{"float8", pgtype.Float8OID, `2790685415443269`},
	{"numeric", pgtype.NumericOID, `1234.50`},
	{"varchar", pgtype.VarcharOID, `"一号店"`},
	{"timestamptz", pgtype.TimestamptzOID, `"2025-03-01 08:00:00"`},
	{"date", pgtype.DateOID, `"2025-03-01"`},
	{"uuid", pgtype.UUIDOID, `"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"`},
	{"jsonb string", pgtype.JSONBOID, `"a\n"`},
	{"jsonb record", pgtype.JSONBOID, "[" + strings.Repeat(`{"payAmount":128.50,"shopName":"一号店\n"},`, 10) + "1]"},
}

func TestAppendDoesNotAllocate(t *testing.T) {
	row := make([]byte, 0, 1024)
	for _, c := range usual {
		typ, v := Type{OID: c.oid, Modifier: -1}, value(c.json)
		if n := testing.AllocsPerRun(10, func() { must(typ.Append(row, v, Reading{Zone: shanghai})) }); n != 0 {
			t.Errorf("%s allocates %v times", c.name, n)
		}
	}
}

func BenchmarkAppend(b *testing.B) {
	row := make([]byte, 0, 1024)
	for _, c := range usual {
		typ, v := Type{OID: c.oid, Modifier: -1}, value(c.json)
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				must(typ.Append(row, v, Reading{Zone: shanghai}))
			}
		})
	}
}
