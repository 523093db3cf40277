package database

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// kind is how a server sends a column's values.
type kind int

const (
	kindText kind = iota
	kindNumber
	kindBool
	kindJSON
	// kindClock is a date, or a time with no zone. kindInstant is a time with
	// its offset, and kindUTC an instant that comes without one.
	kindClock
	kindInstant
	kindUTC
	// kindBytes and kindBits come raw.
	kindBytes
	kindBits
)

// column is a column of a table or of a query's result.
type column struct {
	name string
	// sql is the PostgreSQL type that holds its values, as format_type spells it.
	sql  string
	kind kind
	// array reports that kind is that of its items.
	array bool
	// width is the number of bits of kindBits.
	width int
}

func (c column) speller() speller {
	spell := spellText
	switch c.kind {
	case kindNumber:
		spell = spellNumber
	case kindBool:
		spell = spellBool
	case kindJSON:
		spell = spellJSON
	case kindUTC:
		spell = spellUTC
	case kindBytes:
		spell = spellBytes
	case kindBits:
		spell = spellBits(c.width)
	case kindText, kindClock, kindInstant:
	}
	if c.array {
		return spellArray(spell)
	}
	return spell
}

// relation is a table or a view, as its server's catalog has it.
type relation struct {
	// name is as the task gives it, and ident ready for a query.
	name, ident string
	columns     []column
	// key names the columns of its primary key, if it has one.
	key []string
}

// find prefers the name as written to one that differs in case.
func (r relation) find(name string) (column, bool) {
	i := slices.IndexFunc(r.columns, func(c column) bool { return c.name == name })
	if i < 0 {
		i = slices.IndexFunc(r.columns, func(c column) bool { return strings.EqualFold(c.name, name) })
	}
	if i < 0 {
		return column{}, false
	}
	return r.columns[i], true
}

// need is find for a column that a key of the task names.
func (r relation) need(name, key string) (column, error) {
	if c, found := r.find(name); found {
		return c, nil
	}
	const most = 12
	shown := names(r.columns)
	if more := len(shown) - most; more > 0 {
		shown = append(shown[:most], "and "+strconv.Itoa(more)+" more")
	}
	return column{}, fmt.Errorf("the source table %s has no column %s. Change %s to one of: %s", r.name, name, key, strings.Join(shown, ", "))
}

func names(columns []column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.name
	}
	return names
}
