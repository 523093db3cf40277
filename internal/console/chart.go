package console

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/internal/dataset"
)

const (
	// chartedValues is how many of a column's values are drawn, and chartedLabels how many periods are named.
	chartedValues = 10
	chartedLabels = 7
	// maxBar is the widest that a bar gets, and minBar the narrowest.
	maxBar, minBar = 9, 0.1
)

// chart is a grouping's total, drawn. Every length is a percentage, so that the
// chart takes any size and its text keeps its own. Y grows downwards.
type chart struct {
	Title  string
	Line   bool
	Ticks  []tick
	Points []point
}

type tick struct {
	Y     float64
	Label string
}

// point is one group. A bar lies about X, and a line comes to it from FromX and FromY.
type point struct {
	Name, Value              string
	Labelled                 bool
	X, Y, FromX, FromY       float64
	Left, Top, Width, Height float64

	slot, n float64
}

// draw returns nil if there is nothing to draw.
func draw(g dataset.Group, groups *dataset.Result) *chart {
	total := slices.IndexFunc(groups.Columns, func(c dataset.Column) bool { return c.Name == g.Total })
	if g.Chart == "none" || total < 0 {
		return nil
	}
	c := &chart{Title: groups.Columns[total].Label, Line: g.Chart == "line", Points: points(g, groups, total)}
	if len(c.Points) == 0 {
		return nil
	}
	low, high := 0.0, 0.0
	for _, p := range c.Points {
		low, high = min(low, p.n), max(high, p.n)
	}
	step := roundStep((high - low) / 4)
	if groups.Columns[total].Type == dataset.Integer {
		step = math.Ceil(step)
	}
	lowest := math.Floor(low / step)
	highest := max(math.Ceil(high/step), lowest+1)
	height := func(n float64) float64 { return 100 * (highest - n/step) / (highest - lowest) }
	for i := lowest; i <= highest; i++ {
		c.Ticks = append(c.Ticks, tick{height(i * step), short(i * step)})
	}

	slots := c.Points[len(c.Points)-1].slot + 1
	width, labelled := min(max(70/slots, minBar), maxBar), math.Inf(-1)
	for i := range c.Points {
		p := &c.Points[i]
		p.X, p.Y = 100*(p.slot+0.5)/slots, height(p.n)
		p.FromX, p.FromY = c.Points[max(i-1, 0)].X, c.Points[max(i-1, 0)].Y
		p.Left, p.Width, p.Top, p.Height = p.X-width/2, width, min(p.Y, height(0)), math.Abs(p.Y-height(0))
		if p.Labelled = g.Every == "" || p.slot-labelled >= slots/chartedLabels; p.Labelled {
			labelled = p.slot
		}
	}
	return c
}

// periods has the mean length of each in hours, and how much of its start names it.
var periods = map[string]struct {
	hours  float64
	layout string
}{
	"hour": {1, "01-02 15:04"}, "day": {24, time.DateOnly}, "week": {7 * 24, time.DateOnly},
	"month": {730.5, "2006-01"}, "quarter": {3 * 730.5, "2006-01"}, "year": {12 * 730.5, "2006"},
}

// points gives each group its slot. A period with no rows keeps one, so that the gap shows.
func points(g dataset.Group, groups *dataset.Result, total int) (list []point) {
	var first time.Time
	for _, row := range groups.Rows {
		n, err := strconv.ParseFloat(row[total].Text, 64)
		if err != nil || math.IsNaN(n) || math.Abs(n) > 1e300 {
			continue
		}
		p := point{Name: shown(g.By.Type, row[0].Text), Value: shown(groups.Columns[total].Type, row[total].Text), slot: float64(len(list)), n: n}
		if period, periodic := periods[g.Every]; periodic {
			start, err := time.Parse(time.RFC3339[:min(len(row[0].Text), len(time.RFC3339))], row[0].Text)
			if err != nil || row[0].Null {
				continue // infinity is no period either
			}
			if len(list) == 0 {
				first = start
			}
			p.Name, p.slot = start.Format(period.layout), math.Round(float64(start.Unix()-first.Unix())/3600/period.hours)
		} else if len(list) == chartedValues {
			break
		} else if row[0].Null {
			p.Name = "none"
		}
		list = append(list, p)
	}
	return list
}

// roundStep is the least of 1, 2 and 5 times a power of ten that is no less than a step.
func roundStep(step float64) float64 {
	if step < 1e-9 {
		return 1
	}
	power := math.Pow(10, math.Floor(math.Log10(step)))
	for _, times := range []float64{1, 2, 5} {
		if times*power >= step {
			return times * power
		}
	}
	return 10 * power
}

// short spells 1500000 as 1.5M.
func short(n float64) string {
	if math.Abs(n) < 1000 {
		return strconv.FormatFloat(n, 'g', 4, 64)
	}
	value, prefix := humanize.ComputeSI(n)
	return strconv.FormatFloat(value, 'g', 4, 64) + strings.Replace(prefix, "G", "B", 1)
}
