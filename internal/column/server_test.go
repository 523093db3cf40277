package column

import (
	"context"
	"flag"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/internal/document"
	"github.com/sluice/sluice/internal/testbed"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	testbed.Main(m)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var shanghai = must(time.LoadLocation("Asia/Shanghai"))

// value returns the cell for some JSON.
func value(json string) cell.Value {
	v := must(document.Parse([]byte(json)))
	return cell.Value{Kind: v.Kind(), Text: []byte(v.Text())}
}

// server is a session whose settings are unlike the defaults.
type server struct{ *pgx.Conn }

func connect(t *testing.T) server {
	conn := must(pgx.Connect(t.Context(), testbed.Database(t)))
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	must(conn.Exec(t.Context(), `set timezone = 'America/St_Johns'; set datestyle = 'German, DMY'; create type mood as enum ('sad', 'ok')`))
	return server{conn}
}

// sqlType is a type by its name and as the catalog has it.
type sqlType struct {
	Type
	name string
}

func (s server) lookUp(name string) sqlType {
	ctx := context.Background()
	field := s.PgConn().ExecParams(ctx, "select null::"+name, nil, nil, nil, nil).Read().FieldDescriptions[0]
	t := Type{OID: field.DataTypeOID, Modifier: field.TypeModifier}
	var element uint32
	const query = `select typelem, array(select enumlabel::text from pg_enum where enumtypid = $1 order by enumsortorder) from pg_type where oid = $1`
	if err := s.QueryRow(ctx, query, t.OID).Scan(&element, &t.Labels); err != nil {
		panic(err)
	}
	if element != 0 {
		t.Element = &Type{OID: element, Modifier: -1}
	}
	return sqlType{t, name}
}

// cast sends data in the binary form of oid, and returns the binary form of its value as a t.
func (s server) cast(data []byte, oid uint32, t sqlType) (string, error) {
	const binary = pgtype.BinaryFormatCode
	params := [][]byte{append([]byte{}, data...)} // nil would be NULL
	result := s.PgConn().ExecParams(context.Background(), "select $1::"+t.name, params, []uint32{oid}, []int16{binary}, []int16{binary}).Read()
	if result.Err != nil {
		return "", result.Err
	}
	return string(result.Rows[0][0]), nil
}

// read returns the binary form of the value that the server makes of text.
func (s server) read(text string, t sqlType) (string, error) {
	return s.cast([]byte(text), pgtype.TextOID, t)
}

type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

// agree checks that wire, and its Format, are the value that the server makes of text.
func (s server) agree(t fataler, typ sqlType, wire []byte, text string) {
	t.Helper()
	want, err := s.read(text, typ)
	if err != nil {
		t.Fatalf("%s took %q, which the server refuses: %v", typ.name, text, err)
	}
	if got, err := s.cast(wire, typ.Wire(), typ); got != want {
		t.Fatalf("%s: %q is sent as %x and arrives as %x (%v), want %x", typ.name, text, wire, got, err, want)
	}
	if got, err := s.read(typ.Format(wire), typ); got != want {
		t.Fatalf("%s: %q is formatted as %q, which reads as %x (%v), want %x", typ.name, text, typ.Format(wire), got, err, want)
	}
}
