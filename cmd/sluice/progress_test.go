package main

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/screen"
	"github.com/sluice/sluice/internal/store"
)

func frameText(runs []store.Report, tasks int, elapsed time.Duration) []string {
	return each(frame(runs, tasks, elapsed), func(line screen.Line) string { return line.Text })
}

func TestAFrameShowsOpenRunsAndATotal(t *testing.T) {
	got := frameText([]store.Report{
		{Task: "done", Status: store.StatusSucceeded, Counts: store.Counts{Fetched: 5}},
		{Task: "resumed", Status: store.StatusSucceeded},
		{Task: "resumed", Status: store.StatusOpen},
		{Task: "会员", Status: store.StatusOpen, Segments: 4, SegmentsRead: 2, Counts: store.Counts{Fetched: 1200}},
	}, 4, 2*time.Second)
	want := []string{
		"  resumed  ░░░░░░░░░░  0 records, 0/0 segments",
		"  会员     █████░░░░░  1,200 records, 2/4 segments",
		"⠋ 1 of 4 tasks done, 1,205 records, 2s",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestAFrameStaysShortAndExplainsAWait(t *testing.T) {
	runs := make([]store.Report, 100)
	for i := range runs {
		runs[i] = store.Report{Task: strconv.Itoa(i), Status: store.StatusOpen}
	}
	if got := frameText(runs, 100, 0); len(got) != mostLive+2 || got[mostLive] != "  and 92 more" {
		t.Errorf("got %q", got)
	}
	if got := frameText(nil, 1, time.Minute); got[0] != "  "+waitingToStart {
		t.Errorf("got %q", got)
	}
}
