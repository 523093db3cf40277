package decimal

import (
	"math/big"
	"regexp"
	"strings"
	"testing"
)

var grammar = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?0*\d{1,8})?$`)

// FuzzParse holds Parse to a grammar, and its digits to math/big.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"0", "-0", "007", "+5.", ".5", " 1.50 ", "1e3", "12.5E-1", "0e9", "100e-2", "0.00120",
		"9223372036854775807", "9223372036854775808", "-9223372036854775808", "-9223372036854775809", "18446744073709551617",
		"", ".", "-", "1e", "1e+", "e1", "1 2", "--1", "0x10", "1_000", "NaN", "1,5", "1e99999999", "1e99999999999999999999",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		n, ok := Parse([]byte(text))
		text = strings.TrimSpace(text)
		if ok != grammar.MatchString(text) {
			t.Fatalf("Parse(%q) reports %v", text, ok)
		}
		if !ok || max(n.exponent, -n.exponent) > 1000 {
			return
		}
		want, _ := new(big.Rat).SetString(text)
		if got := sum(&n); got.Cmp(want) != 0 {
			t.Errorf("the digits of %q add up to %v", text, got)
		}
		if n.IsZero() != (want.Sign() == 0) || !n.IsZero() && n.Digit(n.Low)*n.Digit(n.High-1) == 0 {
			t.Errorf("%q has digits from %d to %d", text, n.Low, n.High)
		}
		value, fits := n.Int64()
		if fits != (want.IsInt() && want.Num().IsInt64()) || fits && value != want.Num().Int64() {
			t.Errorf("Int64 of %q = %d, %v", text, value, fits)
		}
	})
}

func sum(n *Number) *big.Rat {
	total, ten := new(big.Rat), big.NewRat(10, 1)
	bottom := -n.Scale()
	for power := n.High - 1; power >= bottom; power-- {
		total.Mul(total, ten).Add(total, big.NewRat(int64(n.Digit(power)), 1))
	}
	for range n.Scale() {
		total.Quo(total, ten)
	}
	if n.Negative {
		total.Neg(total)
	}
	return total
}
