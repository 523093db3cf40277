package column

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/internal/decimal"
)

var (
	errNotNumber  = errors.New("is not a number")
	errNotWhole   = errors.New("is not a whole number")
	errNotBool    = errors.New("is not true, false, 0 or 1")
	errFloatRange = errors.New("is out of range for a floating-point column")
	errInexact    = errors.New("has more digits than a floating-point column keeps")
)

var zero, one = []byte("0"), []byte("1")

// numeral returns v's text, with 0 and 1 in place of false and true.
func numeral(v cell.Value) []byte {
	if v.Kind == cell.Number {
		return v.Text
	}
	switch text := bytes.TrimSpace(v.Text); {
	case len(text) == len("true") && bytes.EqualFold(text, []byte("true")):
		return one
	case len(text) == len("false") && bytes.EqualFold(text, []byte("false")):
		return zero
	default:
		return text
	}
}

func appendBool(dst []byte, v cell.Value) ([]byte, error) {
	n, ok := decimal.Parse(numeral(v))
	switch {
	case ok && n.IsZero():
		return append(dst, 0), nil
	case ok && !n.Negative && n.Low == 0 && n.High == 1 && n.Digit(0) == 1:
		return append(dst, 1), nil
	default:
		return nil, errNotBool
	}
}

// appendInteger appends an integer of size bytes.
func appendInteger(dst []byte, v cell.Value, size int) ([]byte, error) {
	n, ok := decimal.Parse(numeral(v))
	if !ok {
		return nil, errNotNumber
	}
	if n.Low < 0 {
		return nil, errNotWhole
	}
	most := int64(math.MaxInt64 >> (64 - 8*size))
	value, ok := n.Int64()
	if !ok || value > most || value < -most-1 {
		return nil, fmt.Errorf("is outside the column's range, %d to %d", -most-1, most)
	}
	var wire [8]byte
	binary.BigEndian.PutUint64(wire[:], uint64(value))
	return append(dst, wire[8-size:]...), nil
}

func appendFloat(dst []byte, v cell.Value, bits int) ([]byte, error) {
	text := numeral(v)
	n, ok := decimal.Parse(text)
	if !ok {
		return nil, errNotNumber
	}
	value, err := strconv.ParseFloat(string(text), bits)
	switch {
	case err != nil || value == 0 && !n.IsZero():
		return nil, errFloatRange
	case isSpeltOut(text, &n) && !holdsExactly(value, &n):
		return nil, errInexact
	case bits == 32:
		return binary.BigEndian.AppendUint32(dst, math.Float32bits(float32(value))), nil
	default:
		return binary.BigEndian.AppendUint64(dst, math.Float64bits(value)), nil
	}
}

// isSpeltOut reports whether n is an integer written digit by digit, as an id
// is. 6.02e23 is an integer too, but whoever wrote it meant a float.
func isSpeltOut(text []byte, n *decimal.Number) bool {
	return n.Low >= 0 && !bytes.ContainsAny(text, "eE")
}

// holdsExactly reports whether value, the float nearest to the integer n, equals it.
func holdsExactly(value float64, n *decimal.Number) bool {
	if math.Abs(value) < 1<<24 {
		return true
	}
	var buffer [310]byte // the digits of the largest float
	digits := strconv.AppendFloat(buffer[:0], math.Abs(value), 'f', 0, 64)
	for i, digit := range digits {
		if int(digit-'0') != n.Digit(len(digits)-1-i) {
			return false
		}
	}
	return true
}
