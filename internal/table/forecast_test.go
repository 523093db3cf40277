package table

import (
	"reflect"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestTypeNamedAgreesWithTheCatalog(t *testing.T) {
	types := []string{
		"text", "varchar", "varchar(5)", "char(3)", "numeric", "numeric(9)", "decimal(18,2)", "date", "timestamptz", "timestamp(0)",
		"json", "jsonb", "uuid", "bytea", "inet", "interval", "time(3)", "bigint[]", "varchar(4)[]",
	}
	for name := range catalogNames {
		types = append(types, name)
	}
	conn, err := pgx.Connect(t.Context(), testbed.Database(t))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	definitions := Join(types, ", ", func(_ int, sql string) string { return Definition{Name: sql, SQL: sql}.sql() })
	if _, err := conn.Exec(t.Context(), "create table typed ("+definitions+")"); err != nil {
		t.Fatal(err)
	}
	rows, _ := conn.Query(t.Context(), columnsSQL, "typed")
	columns, err := pgx.CollectRows(rows, scanColumn)
	if err != nil || len(columns) != len(types) {
		t.Fatalf("%d columns, %v", len(columns), err)
	}
	for _, c := range columns {
		want := c.Type
		if want.Textual = false; want.Element != nil { // which matters only for a type with no fixed OID
			want.Element.Textual = false
		}
		if got := typeNamed(c.Name); !reflect.DeepEqual(got, want) {
			t.Errorf("%s is %+v, not %+v", c.Name, got, want)
		}
	}
}
