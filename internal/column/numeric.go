package column

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/internal/decimal"
)

const (
	// The most digits that numeric keeps before its point, and after.
	maxWholeDigits = 131072
	maxScale       = 16383

	// modifierBase is added to the length or precision that a modifier states.
	modifierBase = 4

	numericNegative = 0x4000
)

var errNumericRange = errors.New("has more digits than PostgreSQL's numbers can hold")

func fitsNumeric(n *decimal.Number) bool {
	return n.High <= maxWholeDigits && n.Scale() <= maxScale
}

func appendNumeric(dst []byte, v cell.Value, modifier int32) ([]byte, error) {
	n, ok := decimal.Parse(numeral(v))
	if !ok {
		return nil, errNotNumber
	}
	if modifier < modifierBase {
		if !fitsNumeric(&n) {
			return nil, errNumericRange
		}
		return round(&n, n.Scale()).append(dst), nil
	}
	// The scale is the low 11 bits, signed.
	precision, scale := int((modifier-modifierBase)>>16), int((modifier-modifierBase)<<21>>21)
	r := round(&n, scale)
	if r.low < r.high && r.high > precision-scale {
		return nil, fmt.Errorf("is too large for numeric(%d,%d)", precision, scale)
	}
	return r.append(dst), nil
}

// rounded is a number at a scale. Its digits are those of n at powers from low
// up to high, with carry added to the lowest.
type rounded struct {
	n                       *decimal.Number
	low, high, carry, scale int
}

// round rounds half away from zero, as PostgreSQL does.
func round(n *decimal.Number, scale int) rounded {
	r := rounded{n: n, low: max(n.Low, -scale), high: n.High, scale: max(scale, 0)}
	if n.Digit(-scale-1) >= 5 {
		for n.Digit(r.low) == 9 {
			r.low++
		}
		r.high, r.carry = max(r.high, r.low+1), 1
		return r
	}
	for r.low < r.high && n.Digit(r.low) == 0 {
		r.low++
	}
	return r
}

// append writes numeric's binary form: a count of groups of four digits, the
// power of 10,000 of the first, a sign, the scale, and the groups.
func (r rounded) append(dst []byte) []byte {
	var count, weight, sign int
	if r.low < r.high {
		weight = (r.high - 1) >> 2
		count = weight - r.low>>2 + 1
		if r.n.Negative {
			sign = numericNegative
		}
	}
	for _, word := range [...]int{count, weight, sign, r.scale} {
		dst = binary.BigEndian.AppendUint16(dst, uint16(word))
	}
	for i := range count {
		dst = binary.BigEndian.AppendUint16(dst, r.group(4*(weight-i)))
	}
	return dst
}

// group returns the four digits from power up.
func (r rounded) group(power int) uint16 {
	if power > r.low {
		return uint16(r.n.Digits(power, power+4))
	}
	last := r.n.Digits(r.low, power+4) + uint64(r.carry)
	for range r.low - power {
		last *= 10
	}
	return uint16(last)
}

func formatNumeric(wire []byte) string {
	word := func(i int) int { return int(binary.BigEndian.Uint16(wire[2*i:])) }
	count, weight, sign, scale := word(0), int(int16(word(1))), word(2), word(3)
	group := func(power int) int {
		if i := weight - power; i >= 0 && i < count {
			return word(4 + i)
		}
		return 0
	}
	var text []byte
	if sign == numericNegative {
		text = append(text, '-')
	}
	text = fmt.Append(text, group(max(weight, 0)))
	for power := weight - 1; power >= 0; power-- {
		text = fmt.Appendf(text, "%04d", group(power))
	}
	if scale == 0 {
		return string(text)
	}
	text = append(text, '.')
	end := len(text) + scale
	for power := -1; len(text) < end; power-- {
		text = fmt.Appendf(text, "%04d", group(power))
	}
	return string(text[:end])
}
