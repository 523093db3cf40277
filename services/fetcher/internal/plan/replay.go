package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/sluice/sluice/internal/queue"
	"github.com/sluice/sluice/internal/store"
)

const pagesPerSegment = 200

// attempt and place identify a read of a segment, and one of its pages.
type (
	attempt struct {
		run, runStart   int64
		segment, number int32
	}
	place struct {
		attempt attempt
		page    int32
	}
)

// Replay plans the loading of kept pages, given oldest first. Its warnings
// name what was asked for and is no longer kept.
func Replay(options store.Options, kept []queue.Kept, published []store.Published, zone *time.Location) (p store.Plan) {
	p.Options, p.From.Time, p.To.Time = options, options.From, options.To
	if options.FromPayload {
		p.Segments = []store.Segment{{}}
		return p
	}
	var pages []store.KeptPage
	var first time.Time
	listed := map[place]bool{}
	named := slices.IndexFunc(published, func(a store.Published) bool { return a.Run == options.Run })
	for _, k := range kept {
		if named >= 0 && k.Place.GetRun() == options.Run && k.Place.GetRunStart() != published[named].StartedAt.UnixMicro() {
			continue // a restored database has given the id out again
		}
		at := place{attempt{k.Place.GetRun(), k.Place.GetRunStart(), k.Place.GetSegment(), k.Place.GetAttempt()}, k.Place.GetPage()}
		if listed[at] { // stored twice, by a publish that was tried again after an outage
			continue
		}
		listed[at] = true
		s := spanOf(k.WindowFrom, k.WindowTo, time.UnixMicro(k.Reference.GetFetchedAt()))
		wanted := asked(options, k.Place.GetRun(), s)
		if wanted {
			pages = append(pages, store.KeptPage{Sequence: k.Reference.GetSequence(), FetchedAt: k.Reference.GetFetchedAt(), Size: k.Reference.GetSize()})
		}
		if wanted || k.WindowTo.IsZero() { // the time between two fetches is no gap
			first = earlier(cmp.Or(first, s.from), s.from)
		}
	}
	for some := range slices.Chunk(pages, pagesPerSegment) {
		p.Segments = append(p.Segments, store.Segment{Work: store.Work{Kept: some}})
	}

	var gone span
	missing := 0
	for _, a := range published {
		s := spanOf(a.From.Time, a.To.Time, a.ReadAt)
		if n := unlisted(a, listed); n > 0 && asked(options, a.Run, s) {
			missing, gone = missing+n, gone.with(s)
		}
	}
	show := func(t time.Time) string { return t.In(zone).Format(time.DateTime) }
	switch {
	case missing > 0:
		p.Warnings = []string{fmt.Sprintf("%s, from %s to %s, %s no longer kept. Unless a later read had the same records, read them again with sluice run; "+
			"--from-payload reshapes those that the table has",
			english.Plural(missing, "page", ""), show(gone.from), show(gone.to), english.PluralWord(missing, "is", "are"))}
	case len(pages) == 0:
		p.Warnings = []string{"no kept page matches, so nothing was replayed"}
	case !options.From.IsZero() && first.After(options.From):
		p.Warnings = []string{fmt.Sprintf("no page from before %s is kept", show(first))}
	}
	return p
}

// unlisted counts the pages of an attempt that are not among those listed.
func unlisted(a store.Published, listed map[place]bool) (n int) {
	for page := range a.Pages {
		at := place{attempt{a.Run, a.StartedAt.UnixMicro(), a.Segment, a.Attempt}, page}
		if page < a.Repeated {
			at.attempt.number--
		}
		if !listed[at] {
			n++
		}
	}
	return n
}

// span is a segment's window or, where it has none, the moment of its fetch.
type span struct{ from, to time.Time }

func spanOf(from, to, fetchedAt time.Time) span {
	if to.IsZero() {
		return span{fetchedAt, fetchedAt.Add(time.Microsecond)}
	}
	return span{from, to}
}

func (s span) with(other span) span {
	if other.to.After(s.to) {
		s.to = other.to
	}
	s.from = earlier(cmp.Or(s.from, other.from), other.from)
	return s
}

func asked(o store.Options, run int64, s span) bool {
	return (o.Run == 0 || o.Run == run) && s.to.After(o.From) && (o.To.IsZero() || s.from.Before(o.To))
}
