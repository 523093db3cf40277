package shape

import (
	"cmp"
	"fmt"
	"math/big"
	"strconv"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/internal/decimal"
	"github.com/sluice/sluice/proto/sluicev1"
)

const (
	// quotientScale is how many decimals a quotient keeps if it does not terminate.
	quotientScale = 20
	// maxPadding is the most zeros that are written out in place of an exponent.
	maxPadding = 1000
	// maxDigits is more than PostgreSQL's numeric holds, so the loader reports a
	// number that is too long to divide.
	maxDigits = 150_000
)

// onNumbers makes a step for numbers and numeric strings.
func onNumbers(change func(decimal.Number) (text []byte, changed bool)) step {
	return func(v cell.Value) cell.Value {
		if v.Kind != cell.Number && v.Kind != cell.String {
			return v
		}
		if n, ok := decimal.Parse(v.Text); ok {
			if text, changed := change(n); changed {
				return cell.Value{Kind: cell.Number, Text: text}
			}
		}
		return v
	}
}

func minStep(c *sluicev1.Column) (step, error) { return boundStep(c.GetMin(), -1) }
func maxStep(c *sluicev1.Column) (step, error) { return boundStep(c.GetMax(), +1) }

// boundStep puts a bound in the place of the numbers on one side of it.
func boundStep(setting string, side int) (step, error) {
	bound, ok := decimal.Parse([]byte(setting))
	if !ok {
		return nil, fmt.Errorf("%q is not a number", setting)
	}
	text := appendShifted(nil, bound, 0)
	return onNumbers(func(n decimal.Number) ([]byte, bool) { return text, compare(n, bound) == side }), nil
}

func compare(a, b decimal.Number) int {
	if sign(a) != sign(b) {
		return cmp.Compare(sign(a), sign(b))
	}
	order := cmp.Compare(a.High, b.High)
	for power := a.High - 1; order == 0 && power >= min(a.Low, b.Low); power-- {
		order = cmp.Compare(a.Digit(power), b.Digit(power))
	}
	return order * sign(a)
}

func sign(n decimal.Number) int {
	switch {
	case n.IsZero():
		return 0
	case n.Negative:
		return -1
	}
	return 1
}

// divideStep's result is valid until it is next called.
func divideStep(c *sluicev1.Column) (step, error) {
	divisor, ok := decimal.Parse([]byte(c.GetDivide()))
	if !ok || divisor.IsZero() {
		return nil, fmt.Errorf("cannot divide by %q", c.GetDivide())
	}
	powerOfTen := !divisor.Negative && divisor.High-divisor.Low == 1 && divisor.Digit(divisor.Low) == 1
	var text []byte
	return onNumbers(func(n decimal.Number) ([]byte, bool) {
		switch {
		case powerOfTen || n.IsZero():
			text = appendShifted(text[:0], n, -divisor.Low)
		case n.High-n.Low <= maxDigits:
			text = appendQuotient(text[:0], n, divisor)
		default:
			return nil, false
		}
		return text, true
	}), nil
}

// appendQuotient divides the digits and subtracts the exponents, so that a huge
// exponent costs nothing.
func appendQuotient(dst []byte, n, divisor decimal.Number) []byte {
	quotient, shift := new(big.Rat).SetFrac(mantissa(n), mantissa(divisor)), n.Low-divisor.Low
	scale, exact := quotient.FloatPrec()
	if !exact {
		scale = quotientScale
		if -maxPadding <= shift && shift <= maxPadding {
			power, _ := new(big.Rat).SetString("1e" + strconv.Itoa(shift))
			quotient, shift = quotient.Mul(quotient, power), 0
		} else {
			scale += divisor.High - divisor.Low
		}
	}
	digits, _ := decimal.Parse([]byte(quotient.FloatString(scale)))
	return appendShifted(dst, digits, shift)
}

// mantissa returns a number that is not zero as an integer with no zeros at its end.
func mantissa(n decimal.Number) *big.Int {
	integer, _ := new(big.Int).SetString(string(appendShifted(nil, n, -n.Low)), 10)
	return integer
}

// appendShifted appends n times ten to the power of shift, as a JSON number.
func appendShifted(dst []byte, n decimal.Number, shift int) []byte {
	if n.IsZero() {
		return append(dst, '0')
	}
	low, high := n.Low+shift, n.High+shift
	if low > maxPadding || high < -maxPadding {
		return strconv.AppendInt(append(appendShifted(dst, n, -n.Low), 'e'), int64(low), 10)
	}
	if n.Negative {
		dst = append(dst, '-')
	}
	for power := max(high, 1) - 1; power >= min(low, 0); power-- {
		if power == -1 {
			dst = append(dst, '.')
		}
		dst = append(dst, '0'+byte(n.Digit(power-shift)))
	}
	return dst
}
