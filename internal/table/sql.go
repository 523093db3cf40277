package table

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgtype"
)

// Literal returns text as an SQL constant, whatever the server's settings.
func Literal(text string) string {
	return `E'` + strings.NewReplacer(`\`, `\\`, `'`, `''`).Replace(text) + `'`
}

// TimeLiteral returns a time as an SQL constant.
func TimeLiteral(at time.Time) string {
	return at.UTC().Format(`'2006-01-02 15:04:05.999999+00'`) + "::timestamptz"
}

// sqlToken matches a comment, a quoted constant or name, or else one character that is no space.
var sqlToken = regexp.MustCompile(`(?s)--[^\n]*|/\*.*?\*/|\b[eE]'(\\.|[^'\\]|'')*'|'[^']*'|"[^"]*"|\$\w*\$.*?\$\w*\$|\S`)

// Subquery returns a user's query in brackets, less any semicolon at its end.
func Subquery(sql string) string {
	end := len(sql)
	for _, at := range slices.Backward(sqlToken.FindAllStringIndex(sql, -1)) {
		if token := sql[at[0]:at[1]]; token == ";" {
			end = at[0]
		} else if !strings.HasPrefix(token, "--") && !strings.HasPrefix(token, "/*") {
			break
		}
	}
	return "(\n" + sql[:end] + "\n)"
}

// Join formats each item and joins the results.
func Join[T any](items []T, separator string, format func(i int, item T) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = format(i, item)
	}
	return strings.Join(parts, separator)
}

// KeyOf lists the key columns of the table under an alias, or bare if it is empty.
func (t *Table) KeyOf(alias string) string {
	return Join(t.Key, ", ", func(_ int, c *Column) string { return qualify(alias, c.Ident()) })
}

// PrimaryKey lists the columns of the primary key.
func (t *Table) PrimaryKey() string { return idents(t.primary()) }

// LedgerKeyOf lists the key columns of the ledger, which are k0, k1 and so on.
func (t *Table) LedgerKeyOf(alias string) string {
	return Join(t.Key, ", ", func(i int, _ *Column) string { return qualify(alias, fmt.Sprint("k", i)) })
}

func qualify(alias, name string) string {
	if alias == "" {
		return name
	}
	return alias + "." + name
}

// Entry is true when l is the ledger entry of the row t.
func (t *Table) Entry() string { return "(" + t.LedgerKeyOf("l") + ") = (" + t.KeyOf("t") + ")" }

// Deleted is true when the row under an alias is marked as deleted.
func (t *Table) Deleted(alias string) string {
	switch c := t.Column(IsDelete); {
	case c == nil:
		return "false"
	case c.Type.OID == pgtype.BoolOID:
		return "(" + alias + ".is_delete is true)"
	default:
		return "(coalesce(" + alias + ".is_delete::int, 0) <> 0)"
	}
}

// Mark is the assignment that sets is_delete to a condition.
func (t *Table) Mark(condition string) string {
	if t.Column(IsDelete).Type.OID == pgtype.BoolOID {
		return "is_delete = (" + condition + ")"
	}
	return "is_delete = (" + condition + ")::int"
}

// Current is true when the row t is its key's latest version.
func (t *Table) Current() string {
	if !t.Versioned {
		return "true"
	}
	return fmt.Sprintf("not exists (select from %s later where (%s) = (%s) and later.fetched_at > t.fetched_at)",
		t.Ident(), t.KeyOf("later"), t.KeyOf("t"))
}

// Scope is true when the row t is in the task's share of the table.
func (t *Table) Scope() (string, error) { return t.equals(t.scope(), "scope") }

func (t *Table) scope() map[string]string {
	scope := map[string]string{}
	for _, s := range t.target().GetScope() {
		scope[s.GetColumn()] = s.GetText()
	}
	return scope
}

func (t *Table) equals(values map[string]string, setting string) (string, error) {
	condition := "true"
	for name, text := range values {
		c, err := t.need(name, setting)
		if err != nil {
			return "", err
		}
		condition += fmt.Sprintf(" and t.%s = %s::%s", c.Ident(), Literal(text), c.SQL)
	}
	return condition, nil
}

// live is true when the row t is in scope, current and not marked.
func (t *Table) live() (string, error) {
	scope, err := t.Scope()
	return scope + " and " + t.Current() + " and not " + t.Deleted("t"), err
}

// millisecondsFrom is where a number in a time column stops being Unix
// seconds, in the year 5138, and is read as milliseconds, from 1973.
const millisecondsFrom = "100000000000"

// Time is a column of the row t as a timestamptz.
func (t *Table) Time(c *Column) string {
	name := "t." + c.Ident()
	switch {
	case c.Type.OID == pgtype.TimestamptzOID || c.Type.IsText():
		return name + "::timestamptz"
	case c.Type.IsTime():
		return "(" + name + "::timestamp at time zone " + Literal(t.Zone.String()) + ")"
	default:
		return fmt.Sprintf("to_timestamp(case when %[1]s < %[2]s then %[1]s else %[1]s / 1000.0 end)", name, millisecondsFrom)
	}
}

// AsTime converts a timestamptz expression to what a time column holds.
func (t *Table) AsTime(c *Column, expression string) string {
	switch c.Type.OID {
	case pgtype.TimestampOID:
		return "(" + expression + " at time zone " + Literal(t.Zone.String()) + ")"
	case pgtype.DateOID:
		return "(" + expression + " at time zone " + Literal(t.Zone.String()) + ")::date"
	default:
		return expression
	}
}

// between is true when a column of the row t is strictly between two
// timestamptz expressions. Sources differ on whether a bound is in a range, so
// a row at one is never swept. The column stays bare, for its index.
func (t *Table) between(c *Column, from, to string) string {
	name := "t." + c.Ident()
	if c.Type.IsTime() {
		return fmt.Sprintf("%s > %s and %[1]s < %[3]s", name, t.AsTime(c, from), t.AsTime(c, to))
	}
	from, to = "extract(epoch from "+from+")::bigint", "extract(epoch from "+to+")::bigint"
	return fmt.Sprintf("(%[1]s > %[2]s and %[1]s < %[3]s or %[1]s >= %[4]s and %[1]s > 1000 * %[2]s and %[1]s < 1000 * %[3]s)",
		name, from, to, millisecondsFrom)
}
