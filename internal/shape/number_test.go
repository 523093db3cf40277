package shape

import (
	"encoding/json"
	"math/big"
	"regexp"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/proto/sluicev1"
)

func refined(t *testing.T, settings *sluicev1.Column, number string) string {
	t.Helper()
	steps, err := newSteps(settings, nil)
	if err != nil {
		t.Fatal(err)
	}
	return string(apply(steps, cell.Value{Kind: cell.Number, Text: []byte(number)}).Text)
}

func TestDivide(t *testing.T) {
	tooLong := strings.Repeat("7", maxDigits+1)
	for _, c := range [][3]string{
		{"1250", "100", "12.5"}, {"1200", "100", "12"}, {"-5", "1e3", "-0.005"}, {"-0.00", "7", "0"}, {"3", "0.01", "300"},
		{"98765432109876543210987", "100", "987654321098765432109.87"}, {" +007 ", "-2", "-3.5"},
		{"1", "1073741824", "0.000000000931322574615478515625"},
		{"2", "3", "0.66666666666666666667"}, {"1e3", "3", "333.33333333333333333333"}, {"-1e-30", "3", "0"},
		{"15e99999999", "100", "15e99999997"}, {"1e-99999999", "8", "125e-100000002"},
		{"1e99999999", "3", "333333333333333333333e99999978"},
		{"1e9999999999999999999", "100", "1e9999999999999999999"}, {tooLong, "3", tooLong}, {"1/2", "2", "1/2"},
	} {
		same(t, c[0][:min(len(c[0]), 30)]+" / "+c[1], refined(t, &sluicev1.Column{Divide: c[1]}, c[0]), c[2])
	}
}

func TestClamp(t *testing.T) {
	for number, want := range map[string]string{
		"-0.51": "-0.5", "-0.50": "-0.50", "-0": "-0", "1e2": "1e2", "100.00000000000000000001": "100",
		"1e99999999": "100", "-1e99999999": "-0.5", "-1e-99999999": "-1e-99999999",
	} {
		same(t, number, refined(t, &sluicev1.Column{Min: "-.5", Max: "+100"}, number), want)
	}
}

func FuzzArithmeticAgreesWithBigRat(f *testing.F) {
	for _, seed := range [][2]string{{"1", "3"}, {"-12.50", "1e2"}, {"0.07e-3", "-64"}, {"5e30", "0.7"}, {"-2", "-2.01"}, {"0", "-1"}} {
		f.Add(seed[0], seed[1])
	}
	modest := regexp.MustCompile(`^-?\d{1,40}(\.\d{1,40})?(e-?\d\d?)?$`)
	f.Fuzz(func(t *testing.T, a, b string) {
		if !modest.MatchString(a) || !modest.MatchString(b) {
			return
		}
		rat := func(text string) *big.Rat { r, _ := new(big.Rat).SetString(text); return r }
		least := rat(a)
		if least.Cmp(rat(b)) > 0 {
			least = rat(b)
		}
		if got := refined(t, &sluicev1.Column{Max: b}, a); rat(got).Cmp(least) != 0 {
			t.Errorf("the least of %s and %s is not %s", a, b, got)
		}
		if rat(b).Sign() == 0 {
			return
		}
		want := new(big.Rat).Quo(rat(a), rat(b))
		if _, exact := want.FloatPrec(); !exact {
			want = rat(want.FloatString(quotientScale))
		}
		if got := refined(t, &sluicev1.Column{Divide: b}, a); !json.Valid([]byte(got)) || rat(got).Cmp(want) != 0 {
			t.Errorf("%s / %s = %s, want %s", a, b, got, want)
		}
	})
}
