package console

import (
	"math"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/store"
)

// The sizes of the small charts, which their templates repeat in a viewBox.
const (
	runBarStep, runBarMin, runChartHeight = 7, 5, 22
	sparkWidth, sparkHeight               = 120, 32
)

// runBar is one run in a task's chart.
type runBar struct {
	store.Report
	X, Y, Height int
}

// runChart draws runs that are newest first, from the right. A bar's height is the records fetched.
func runChart(runs []store.Report) []runBar {
	most := int64(1)
	for _, run := range runs {
		most = max(most, run.Counts.Fetched)
	}
	bars := make([]runBar, len(runs))
	for i, run := range runs {
		height := runBarMin + int((runChartHeight-runBarMin)*run.Counts.Fetched/most)
		bars[i] = runBar{run, (chartedRuns - 1 - i) * runBarStep, runChartHeight - height, height}
	}
	return bars
}

// sparkline gives the points of a line through rates, from the left edge to the newest at the right.
func sparkline(rates []float64) string {
	padded := append(make([]float64, meterSamples-len(rates)), rates...)
	most := math.Max(slices.Max(padded), 1)
	points := make([]string, len(padded))
	for i, rate := range padded {
		points[i] = decimal(float64(i)*sparkWidth/(meterSamples-1)) + "," + decimal(sparkHeight-1-(sparkHeight-2)*rate/most)
	}
	return strings.Join(points, " ")
}
