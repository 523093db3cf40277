package document

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/cell"
)

// MaxRecords is the most records that one page may hold.
const MaxRecords = 1_000_000

// Get returns the value at a dotted path; "" is the value itself. A step is a
// key, or an array's index from 0. A key may hold dots, as @odata.nextLink does:
// of the keys that lead to a value, the longest is taken.
func (v Value) Get(path string) (Value, bool) {
	if path == "" {
		return v, true
	}
	if child, ok := v.child(path); ok {
		return child, true
	}
	for dot := len(path) - 1; ; {
		if dot = strings.LastIndexByte(path[:dot], '.'); dot < 0 {
			return Value{}, false
		}
		if child, ok := v.child(path[:dot]); ok {
			if found, ok := child.Get(path[dot+1:]); ok {
				return found, true
			}
		}
	}
}

func (v Value) child(step string) (found Value, ok bool) {
	if v.Kind() == cell.Array {
		return v.item(step)
	}
	for key, value := range v.Pairs() {
		if key.Escaped() && key.Text() == step || !key.Escaped() && string(key.unquoted()) == step {
			found, ok = value, true
		}
	}
	return found, ok
}

func (v Value) item(step string) (Value, bool) {
	index, err := strconv.ParseUint(step, 10, 32)
	if err != nil {
		return Value{}, false
	}
	for item := range v.Items() {
		if index == 0 {
			return item, true
		}
		index--
	}
	return Value{}, false
}

// Records returns the elements of the array at a path. An object there is one
// record, and null is none. A missing path is an error unless it ends in "?",
// and a path that leads through a null is missing: an empty page deletes rows,
// so it is never guessed.
func (v Value) Records(path string) ([]Value, error) {
	path, optional := strings.CutSuffix(path, "?")
	list, ok := v.Get(path)
	if !ok && !optional {
		return nil, v.missing(path)
	}
	switch list.Kind() {
	case cell.Null:
		return nil, nil
	case cell.Object:
		return []Value{list}, nil
	case cell.Array:
		return list.elements()
	default:
		return nil, fmt.Errorf("%s is %s, not a list of records; check records", subject(path), list.Describe())
	}
}

func (v Value) elements() ([]Value, error) {
	count := 0
	for range v.Items() {
		count++
	}
	if count > MaxRecords {
		return nil, fmt.Errorf("the body has %d records, and a page may have %d; ask for smaller pages", count, MaxRecords)
	}
	records := make([]Value, 0, count)
	for item := range v.Items() {
		records = append(records, item)
	}
	return records, nil
}

// missing says what lies at the last step of a path that could be taken.
func (v Value) missing(path string) error {
	for reached := path; ; {
		reached = reached[:max(strings.LastIndexByte(reached, '.'), 0)]
		if found, ok := v.Get(reached); ok {
			return fmt.Errorf(`the body has no %q: %s is %s; check records, or end it with "?" if an empty page leaves it out`,
				path, subject(reached), found.Describe())
		}
	}
}

func subject(path string) string {
	if path == "" {
		return "the body"
	}
	return strconv.Quote(path)
}

// Describe names a value's kind for a message, as in "a number". It gives an
// object's first keys, and never a value.
func (v Value) Describe() string {
	if v.Kind() != cell.Object {
		return [...]string{
			cell.Null: "null", cell.Bool: "a boolean", cell.Number: "a number", cell.String: "a string", cell.Array: "a list",
		}[v.Kind()]
	}
	const shown = 10
	var keys []string
	for key := range v.Pairs() {
		if len(keys) == shown {
			keys = append(keys, "…")
			break
		}
		keys = append(keys, fmt.Sprintf("%.60q", key.Text()))
	}
	if len(keys) == 0 {
		return "an empty object"
	}
	return "an object with " + strings.Join(keys, ", ")
}
