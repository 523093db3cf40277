package screen

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestSafe(t *testing.T) {
	for text, want := range map[string]string{
		"一号店 é 🎱":             "一号店 é 🎱",
		"a\x1b]0;title\ab":    `a\x1b]0;title\ab`,
		"one\r\ntwo\t\x7f":    `one\r\ntwo\t\x7f`,
		"\u009b2J \u202egnp.": `\u009b2J \u202egnp.`,
		"\x9b2J":              "\uFFFD2J",
	} {
		if got := Safe(text); got != want {
			t.Errorf("Safe(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestJSONIsSafeAndMeansTheSame(t *testing.T) {
	const text = "<店>\x1b\x7f\u009b\u202e\n"
	got, err := JSON(text, "  ")
	var back string
	if err != nil || json.Unmarshal([]byte(got), &back) != nil || back != text || Safe(got) != got || !strings.Contains(got, "<店>") {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestTableAlignsByDisplayWidthNotColor(t *testing.T) {
	var out strings.Builder
	s := &Screen{w: &out, color: true}
	table := s.Table(Column{Name: "SHOP", Color: func(string) Color { return Red }}, Column{Name: "N", Right: true})
	table.Row("一号店", "5")
	table.Row("a\n", "1200")
	if err := table.Flush(); err != nil {
		t.Fatal(err)
	}
	want := "\x1b[1mSHOP\x1b[0m       \x1b[1mN\x1b[0m\n\x1b[31m一号店\x1b[0m     5\n\x1b[31ma\\n\x1b[0m     1200\n"
	if out.String() != want {
		t.Errorf("got  %q\nwant %q", out.String(), want)
	}
}

func TestTableStreamsAndOneLongCellPadsNoOtherRowFar(t *testing.T) {
	var out strings.Builder
	table := New(&out).Table(Column{Name: "a"}, Column{Name: "b"})
	table.Row(strings.Repeat("x", 10000), "1")
	for range 2 * sampleRows {
		table.Row("x", "1")
	}
	if strings.Count(out.String(), "\n") < sampleRows {
		t.Error("rows were held back until the end")
	}
	if err := table.Flush(); err != nil {
		t.Fatal(err)
	}
	if lines := strings.Split(out.String(), "\n"); len(lines) != 2*sampleRows+3 || len(lines[2]) != widest+3 {
		t.Errorf("got %d lines, the third %q", len(lines), lines[2])
	}
}

func TestLiveLinesFitAndStayBelowOtherOutput(t *testing.T) {
	var out strings.Builder
	s := &Screen{w: &out, size: func() (int, int) { return 8, 3 }}
	const drawn, erased = "一号店…\nz\\x1b\n", "\r" + eraseLine + lineUp + eraseLine + lineUp + eraseLine
	s.Live(Line{Text: "too high"}, Line{Text: "一号店的会员"}, Line{Text: "z\x1b", Color: Bold})
	fmt.Fprintln(s, "log")
	s.Live()
	s.Sayf("end")
	if want := drawn + erased + "log\n" + drawn + erased + "end\n"; out.String() != want {
		t.Errorf("got  %q\nwant %q", out.String(), want)
	}
}

func TestAPipeGetsNoControlSequences(t *testing.T) {
	var out strings.Builder
	s := New(&out)
	s.Live(Line{Text: "live"})
	fmt.Fprintln(s, s.Paint(Red, "plain"))
	if out.String() != "plain\n" {
		t.Errorf("got %q", out.String())
	}
}
