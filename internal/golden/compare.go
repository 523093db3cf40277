package golden

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"

	"github.com/sluice/sluice/internal/document"
	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/screen"
	"github.com/sluice/sluice/internal/timefmt"
)

// Difference is a value, or a whole row, that is not as expected. Want or Got is empty where there is none.
type Difference struct {
	// Place is such as "row 2" or "row 2, $lines 1".
	Place, Column string
	Want, Got     string
}

// Compare returns how rows differ from those that a test expects. A column
// that is left out is null, and numbers and times are compared by value.
func Compare(test pipeline.Test, rows []Row) ([]Difference, error) {
	content, err := readFile(test.Rows)
	if err != nil {
		return nil, err
	}
	if _, err := document.Parse(content); err != nil { // which says where
		return nil, fmt.Errorf("%s: %w", test.Rows, err)
	}
	differences, err := compareRows("row", content, rows)
	if err != nil {
		return nil, fmt.Errorf("%s must hold an array of rows, each an object", test.Rows)
	}
	return differences, nil
}

type wantedRow map[string]json.RawMessage

func compareRows(place string, list json.RawMessage, got []Row) (differences []Difference, err error) {
	var want []wantedRow
	if err := json.Unmarshal(list, &want); err != nil {
		return nil, err
	}
	for i := range max(len(want), len(got)) {
		place := fmt.Sprint(place, " ", i+1)
		switch {
		case i >= len(got):
			differences = append(differences, Difference{Place: place, Want: show(want[i])})
		case i >= len(want):
			differences = append(differences, Difference{Place: place, Got: show(got[i])})
		default:
			more, err := compareRow(place, want[i], got[i])
			if differences = append(differences, more...); err != nil {
				return nil, err
			}
		}
	}
	return differences, nil
}

var null = json.RawMessage("null")

func compareRow(place string, want wantedRow, got Row) (differences []Difference, err error) {
	for _, c := range got {
		wanted, listed := want[c.Name]
		if delete(want, c.Name); !listed {
			wanted = null
		}
		switch {
		case c.Lines != nil:
			more, err := compareRows(place+", "+c.Name, wanted, c.Lines)
			if differences = append(differences, more...); err != nil {
				return nil, err
			}
		case c.is(wanted):
		case listed:
			differences = append(differences, Difference{place, c.Name, show(wanted), show(c.JSON)})
		default:
			differences = append(differences, Difference{place, c.Name, "", show(c.JSON)})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(want)) {
		if !same(want[name], null) {
			differences = append(differences, Difference{place, name, show(want[name]), ""})
		}
	}
	return differences, nil
}

func (c Cell) is(wanted json.RawMessage) bool {
	if c.zone != nil {
		want, bad := timefmt.ReadISO(bytes.Trim(wanted, `"`), c.zone)
		if got, err := timefmt.ReadISO(bytes.Trim(c.JSON, `"`), c.zone); bad == nil && err == nil {
			return want.Equal(got)
		}
	}
	return same(wanted, c.JSON)
}

// same compares JSON values.
func same(a, b json.RawMessage) bool {
	switch {
	case bytes.Equal(a, b):
		return true
	case a[0] == '{' && b[0] == '{':
		return maps.EqualFunc(decoded[wantedRow](a), decoded[wantedRow](b), same)
	case a[0] == '[' && b[0] == '[':
		return slices.EqualFunc(decoded[[]json.RawMessage](a), decoded[[]json.RawMessage](b), same)
	case a[0] == '"' && b[0] == '"':
		return decoded[string](a) == decoded[string](b)
	}
	x, isNumber := new(big.Rat).SetString(string(a))
	y, alsoNumber := new(big.Rat).SetString(string(b))
	return isNumber && alsoNumber && x.Cmp(y) == 0
}

func decoded[T any](valid json.RawMessage) (value T) {
	_ = json.Unmarshal(valid, &value) // its first byte has shown its type
	return value
}

func show[T any](value T) string {
	text, _ := screen.JSON(value, "") // it was read from JSON
	return text
}
