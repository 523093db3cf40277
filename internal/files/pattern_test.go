package files

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestAPatternMatchesAlikeWithoutReadingTheRest(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	join := func(most int, parts ...string) string {
		var text strings.Builder
		for range random.IntN(most + 1) {
			text.WriteString(parts[random.IntN(len(parts))])
		}
		return text.String()
	}
	shortened := 0
	for range 3000 {
		whole := regexp.MustCompile(join(1, "^", "(?i)", "(?U)", "(?s)", "(?m)") +
			join(3, `(?P<a>\S+)`, " ", `\b`, "(a|ab)", "b*?", "(.*)", "(店)?", "|", "$") +
			join(1, "(?P<z>.*)", "(.+)", "(.*)", "(.*?)", "(.*)?", "(b.*)") + join(1, "$", `\z`))
		p := newLinePattern(whole)
		if p.head != nil {
			shortened++
		}
		for range 20 {
			line := []byte(join(6, "a", "A", "b", " ", "店", "\xff", "\n"))
			if got, want := p.match(line), whole.FindSubmatchIndex(line); !slices.Equal(got, want) {
				t.Fatalf("%s on %q: got %v, want %v", whole, line, got, want)
			}
		}
	}
	if shortened < 300 {
		t.Errorf("only %d patterns were shortened", shortened)
	}
}
