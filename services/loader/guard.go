package loader

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/sluice/sluice/internal/store"
)

// fewRows is the most rows that a sweep may mark whatever their share.
const fewRows = 10

// guard returns why a sweep must wait for approval, or "" if it need not.
// missing is how many rows it would mark in each window.
func guard(run *store.Run, tally store.Tally, missing []int64) string {
	deletes := run.Settings.GetTarget().GetDeletes()
	tooMany := func(missing, live int64) bool {
		return deletes.GetMax() < 1 && missing > fewRows && float64(missing) > deletes.GetMax()*float64(live)
	}
	total, live := sum(missing), sum(run.LiveBefore)
	switch {
	case tally.Unkeyed > 0:
		return fmt.Sprintf("the source lacks %s, but may have sent some among %s with no readable key",
			english.Plural(int(total), "row", ""), english.Plural(int(tally.Unkeyed), "rejected record", ""))
	case tally.LastFetched == 0 && deletes.GetWithin() == "" && deletes.GetMax() < 1:
		return fmt.Sprintf("the source returned no records, so all %d rows would be marked as deleted", total)
	case tooMany(total, live):
		return fmt.Sprintf("%d of %d rows would be marked as deleted, which is more than %.4g%%", total, live, 100*deletes.GetMax())
	}
	for i, start := range run.Windows {
		if tooMany(missing[i], run.LiveBefore[i]) {
			return fmt.Sprintf("%d of the %d rows in the window from %s would be marked as deleted, which is more than %.4g%%",
				missing[i], run.LiveBefore[i], start.UTC().Format(time.RFC3339), 100*deletes.GetMax())
		}
	}
	return ""
}

func sum(counts []int64) (total int64) {
	for _, n := range counts {
		total += n
	}
	return total
}
