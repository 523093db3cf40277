// Package decimal reads a number's text digit by digit, with no rounding and no allocation.
package decimal

import "bytes"

// maxExponent is the first exponent refused: far past any column's range, and short of overflow.
const maxExponent = 100_000_000

// Number is a view of a decimal number's text. A digit is addressed by its
// power of ten: 0 is the units, and -1 the tenths.
type Number struct {
	// Negative reports a minus sign, which a zero may have too.
	Negative bool
	// The digits that are not 0 lie at powers from Low up to, but not including,
	// High. Both are 0 for a zero.
	Low, High int

	whole, fraction []byte
	exponent        int
}

// Parse reads a JSON number, or a looser one: it may have spaces around it, a
// plus sign, leading zeros, and no digits on one side of its point.
func Parse(text []byte) (n Number, ok bool) {
	text = bytes.TrimSpace(text)
	n.Negative, text = cutSign(text)
	n.whole, text = cutDigits(text)
	if len(text) > 0 && text[0] == '.' {
		n.fraction, text = cutDigits(text[1:])
	}
	if len(n.whole)+len(n.fraction) == 0 {
		return Number{}, false
	}
	if len(text) > 0 {
		if n.exponent, ok = parseExponent(text); !ok {
			return Number{}, false
		}
	}
	n.locate()
	return n, true
}

func parseExponent(text []byte) (exponent int, ok bool) {
	if text[0] != 'e' && text[0] != 'E' {
		return 0, false
	}
	negative, text := cutSign(text[1:])
	digits, rest := cutDigits(text)
	for _, digit := range digits {
		exponent = min(exponent*10+int(digit-'0'), maxExponent)
	}
	ok = len(digits) > 0 && len(rest) == 0 && exponent < maxExponent
	if negative {
		exponent = -exponent
	}
	return exponent, ok
}

func cutSign(text []byte) (negative bool, rest []byte) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[0] == '-', text[1:]
	}
	return false, text
}

func cutDigits(text []byte) (digits, rest []byte) {
	end := 0
	for end < len(text) && text[end]-'0' <= 9 {
		end++
	}
	return text[:end], text[end:]
}

// locate sets Low and High.
func (n *Number) locate() {
	low, high := n.exponent-len(n.fraction), n.exponent+len(n.whole)
	for low < high && n.Digit(high-1) == 0 {
		high--
	}
	for low < high && n.Digit(low) == 0 {
		low++
	}
	if low < high {
		n.Low, n.High = low, high
	}
}

// IsZero reports whether every digit is 0.
func (n *Number) IsZero() bool { return n.Low == n.High }

// Scale returns how many places follow the point, trailing zeros included.
func (n *Number) Scale() int { return max(len(n.fraction)-n.exponent, 0) }

// Digit returns the digit at a power of ten.
func (n *Number) Digit(power int) int {
	switch i := power - n.exponent; {
	case i >= len(n.whole) || i < -len(n.fraction):
		return 0
	case i >= 0:
		return int(n.whole[len(n.whole)-1-i] - '0')
	default:
		return int(n.fraction[-1-i] - '0')
	}
}

// Digits returns the integer spelt by the digits at powers from low up to, but
// not including, high. More than 19 digits may overflow.
func (n *Number) Digits(low, high int) uint64 {
	var value uint64
	if n.exponent == 0 && low == 0 && high == len(n.whole) { // a plain integer, as most numbers are
		for _, digit := range n.whole {
			value = value*10 + uint64(digit-'0')
		}
		return value
	}
	for power := high - 1; power >= low; power-- {
		value = value*10 + uint64(n.Digit(power))
	}
	return value
}

// Int64 returns the number, if it is whole and within the range of an int64.
func (n *Number) Int64() (value int64, ok bool) {
	if n.Low < 0 || n.High > 19 {
		return 0, false
	}
	size := n.Digits(0, n.High)
	if n.Negative {
		return -int64(size), size <= 1<<63
	}
	return int64(size), size < 1<<63
}
