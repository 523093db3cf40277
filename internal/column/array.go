package column

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/internal/document"
)

// maxDimensions is PostgreSQL's limit for an array.
const maxDimensions = 6

var (
	errNotArray = errors.New("is not an array")
	errRagged   = fmt.Errorf("nests arrays that are empty, uneven or more than %d deep, which only a jsonb column can hold", maxDimensions)

	escapeItem = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
)

// appendArray appends a JSON array as an array literal.
func (t Type) appendArray(dst []byte, v cell.Value, r Reading) ([]byte, error) {
	if v.Kind != cell.Array {
		return nil, errNotArray
	}
	array, err := document.Parse(v.Text)
	if err != nil {
		return nil, errNotArray
	}
	element := *t.Element
	if t.Modifier >= 0 {
		element.Modifier = t.Modifier // the catalog keeps that of varchar(5)[] with the array
	}
	var lengths []int
	if !element.IsJSON() {
		lengths = innerLengths(array)
	}
	if len(lengths) >= maxDimensions || slices.Contains(lengths, 0) {
		return nil, errRagged
	}
	return element.appendItems(dst, slices.Collect(array.Items()), lengths, r)
}

// innerLengths returns the length of each dimension after the first, going by the first items.
func innerLengths(array document.Value) []int {
	var lengths []int
	for len(lengths) < maxDimensions {
		first, ok := array.Get("0")
		if !ok || first.Kind() != cell.Array {
			break
		}
		array, lengths = first, append(lengths, len(slices.Collect(first.Items())))
	}
	return lengths
}

// appendItems appends items of type t, or rows of them whose dimensions have the given lengths.
func (t Type) appendItems(dst []byte, items []document.Value, lengths []int, r Reading) (_ []byte, err error) {
	dst = append(dst, '{')
	for i, item := range items {
		if i > 0 {
			dst = append(dst, ',')
		}
		if len(lengths) == 0 {
			dst, err = t.appendItem(dst, item, r)
		} else {
			dst, err = t.appendRow(dst, item, lengths, r)
		}
		if err != nil {
			return nil, err
		}
	}
	return append(dst, '}'), nil
}

func (t Type) appendRow(dst []byte, row document.Value, lengths []int, r Reading) ([]byte, error) {
	items := slices.Collect(row.Items())
	if row.Kind() != cell.Array || len(items) != lengths[0] {
		return nil, errRagged
	}
	return t.appendItems(dst, items, lengths[1:], r)
}

func (t Type) appendItem(dst []byte, item document.Value, r Reading) ([]byte, error) {
	text := strings.ReplaceAll(item.Text(), "\x00", "\uFFFD")
	wire, err := t.Append(nil, cell.Value{Kind: item.Kind(), Text: []byte(text)}, r)
	switch {
	case errors.Is(err, ErrNull):
		return append(dst, "NULL"...), nil
	case err != nil:
		return nil, fmt.Errorf("has an item that %w", err)
	default:
		return fmt.Appendf(dst, `"%s"`, escapeItem.Replace(t.Format(wire))), nil
	}
}
