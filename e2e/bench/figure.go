package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"
)

// figure is one line of the report. Lower is better, unless the aim is above the must.
type figure struct {
	name string
	// basis gives the medians that value comes from.
	basis            string
	value, must, aim float64
	unit             string
}

func (f figure) verdict() string {
	reaches := func(target float64) bool {
		if f.aim > f.must {
			return f.value >= target
		}
		return f.value <= target
	}
	switch {
	case reaches(f.aim):
		return "aim met"
	case reaches(f.must):
		return "must met"
	default:
		return "MISSED"
	}
}

func printFigures(to io.Writer, figures []figure) {
	table := tabwriter.NewWriter(to, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "Measure\tMedians\tResult\tMust\tAim\t")
	for _, f := range figures {
		fmt.Fprintf(table, "%s\t%s\t%.2f %s\t%g %[4]s\t%[6]g %[4]s\t%[7]s\n", f.name, f.basis, f.value, f.unit, f.must, f.aim, f.verdict())
	}
	_ = table.Flush()
}

// sample is what one timed step cost.
type sample struct {
	wall, cpu time.Duration
	wal, peak int64 // bytes
}

// samples are those of one step, a round each. Its methods give medians.
type samples []sample

func (s samples) seconds() float64 {
	return s.median(func(x sample) float64 { return x.wall.Seconds() })
}
func (s samples) walMB() float64 { return s.median(func(x sample) float64 { return megabytes(x.wal) }) }
func (s samples) peakMB() float64 {
	return s.median(func(x sample) float64 { return megabytes(x.peak) })
}

func (s samples) median(of func(sample) float64) float64 {
	values := make([]float64, len(s))
	for i, x := range s {
		values[i] = of(x)
	}
	slices.Sort(values)
	return (values[(len(s)-1)/2] + values[len(s)/2]) / 2
}

func megabytes(bytes int64) float64 { return float64(bytes) / 1e6 }

// ratio is the figure a / b, of two quantities in one unit.
func ratio(name string, a, b float64, unit string, must, aim float64) figure {
	return figure{name, fmt.Sprintf("%.2f / %.2f %s", a, b, unit), a / b, must, aim, "x"}
}

// add keeps a sample, and passes on the error that came with it.
func (s *samples) add(taken sample, err error) error {
	*s = append(*s, taken)
	return err
}
