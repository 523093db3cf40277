package history

import (
	"slices"
	"time"

	"github.com/sluice/sluice/internal/period"
	"github.com/sluice/sluice/proto/sluicev1"
)

// expired reports whether keep lets a period go. Age is measured back from the
// newest period, not from today, so a pipeline that stands still loses nothing.
func (b *book) expired(settings *sluicev1.History, label time.Time) bool {
	keep, end := time.Duration(settings.GetKeep())*time.Microsecond, b.every.Next(label)
	if keep == 0 || end.After(b.newest.Add(-keep)) {
		return false
	}
	day := label.UTC()
	if !b.every.Dated() {
		day = period.Day.Of(label, b.zone)
		end = period.Day.Next(day)
	}
	for ; day.Before(end); day = period.Day.Next(day) {
		if settings.GetKeepMonthStarts() && day.Day() == 1 || slices.Contains(settings.GetKeepDates(), day.Format(time.DateOnly)) {
			return false
		}
	}
	return true
}
