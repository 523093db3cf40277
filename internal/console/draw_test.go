package console

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/dataset"
	"github.com/sluice/sluice/internal/queue"
)

// drawn takes each group's name and total in turn. An empty one is NULL.
func drawn(every string, cells ...string) *chart {
	groups := &dataset.Result{Columns: []dataset.Column{{Name: "by"}, {Name: "sum", Type: dataset.Number}}}
	for pair := range slices.Chunk(cells, 2) {
		groups.Rows = append(groups.Rows, []dataset.Value{{Text: pair[0], Null: pair[0] == ""}, {Text: pair[1], Null: pair[1] == ""}})
	}
	return draw(dataset.Group{Every: every, Chart: "bar", Total: "sum"}, groups)
}

func TestAChartIsToScale(t *testing.T) {
	c := drawn("month", "", "9", "2025-01-01", "1500", "2025-02-01", "-500", "2025-03-01", "", "2025-04-01", "0", "infinity", "1")
	var got []string
	for _, p := range c.Points {
		got = append(got, fmt.Sprintf("%s at %v from %v for %v", p.Name, p.X, p.Top, p.Height))
	}
	for _, tick := range c.Ticks {
		got = append(got, tick.Label)
	}
	want := []string{"2025-01 at 12.5 from 0 for 75", "2025-02 at 37.5 from 75 for 25", "2025-04 at 87.5 from 75 for 0", "-500", "0", "500", "1k", "1.5k"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	hours := drawn("hour", "2025-01-01T23:00:00+05:30", "1", "2025-01-02T02:00:00+05:30", "1")
	if p := hours.Points[1]; p.Name != "01-02 02:00" || p.X != 87.5 {
		t.Errorf("the later hour is %+v", p)
	}
}

func TestOddTotalsStayInsideAChart(t *testing.T) {
	if c := drawn("", "a", "NaN", "b", "Infinity", "c", "1e999", "d", ""); c != nil {
		t.Errorf("drew %+v", c)
	}
	for _, total := range []string{"0", "-0.3", "0.0000000000001", "1e250", "-7"} {
		c := drawn("", "", total)
		if p := c.Points[0]; p.Name != "none" || !(p.Top >= 0 && p.Top+p.Height <= 100) || len(c.Ticks) < 2 || len(c.Ticks) > 7 {
			t.Errorf("%s is drawn as %+v", total, c)
		}
	}
}

func TestANumberKeepsItsDigits(t *testing.T) {
	for text, want := range map[string]string{
		"0": "0.00", "-123": "-123.00", "-1234.5": "-1,234.50", "12345678901234567890.125": "12,345,678,901,234,567,890.125",
		"NaN": "NaN", "1.5e+20": "1.5e+20", "": "",
	} {
		if got := shown(dataset.Money, text); got != want {
			t.Errorf("%s is shown as %s, want %s", text, got, want)
		}
	}
	if got := shown(dataset.Integer, "1000") + " " + shown(dataset.ID, "1000"); got != "1,000 1000" {
		t.Errorf("got %s", got)
	}
}

func TestABodyIsLaidOutWithinBounds(t *testing.T) {
	for name, c := range map[string]struct {
		body string
		cut  bool
	}{
		"deep":    {strings.Repeat("[", 5000) + strings.Repeat("]", 5000), false},
		"long":    {`["` + strings.Repeat("球", maxShown) + `"]`, true},
		"no JSON": {"<html>", false},
	} {
		passages, cut := layOut(c.body, "1")
		if len(passages) != 1 || cut != c.cut || len(passages[0].Text) > min(len(c.body), maxShown+len("\uFFFD")) {
			t.Errorf("%s: %d passages, the first of %d bytes; cut is %v", name, len(passages), len(passages[0].Text), cut)
		}
	}
}

func TestRatesFollowTheStreams(t *testing.T) {
	start := time.Now()
	before := sample{start, queue.Flow{Handled: 10, Waiting: 2}, queue.Flow{Handled: 50}}
	after := sample{start.Add(2 * time.Second), queue.Flow{Handled: 14, Waiting: 8}, queue.Flow{Handled: 1}}
	if got := []float64{rate(before, after, 0), rate(before, after, 1), rate(before, after, 2)}; !slices.Equal(got, []float64{5, 2, 0}) {
		t.Errorf("the rates are %v", got)
	}
	var m meter
	for range 3 * meterSamples {
		m.add(after)
	}
	if samples, _ := m.recent(); len(samples) != meterSamples+1 {
		t.Errorf("%d samples are kept", len(samples))
	}
}
