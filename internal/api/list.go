package api

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/source"
)

// Limits that end the reading of a source that never ends.
const (
	maxPages      = 5_000_000
	maxEmptyPages = 10_000
)

// list follows the paging of one list. It is given each page in order, and
// decides what to ask for next and how complete the read was. It does no I/O.
type list struct {
	task   *pipeline.Task
	paging pipeline.Paging
	seg    source.Segment

	// next is the page to ask for, until done.
	next    position
	done    bool
	outcome source.Outcome

	// pages counts the pages taken, and records the records of the new ones.
	pages, records int
	// offset counts the records of all of them.
	offset int
	// size is the latest page's number of records, and widest the largest.
	size, widest int
	totals       totals
	// last is the number of pages that the source stated, or unstated.
	last int

	// seen has the number of the latest page with each digest.
	seen map[uint64]int
	// asked has the digests of the cursors and links followed.
	asked map[uint64]bool
	// repeats and empties count such pages in a row.
	repeats, empties int
}

func newList(task *pipeline.Task, seg source.Segment) *list {
	l := &list{
		task: task, paging: task.API.Paging, seg: seg,
		totals: totals{latest: unstated, least: unstated}, last: unstated,
		seen: map[uint64]int{}, asked: map[uint64]bool{},
	}
	if l.numbered() {
		l.next = l.beyond(0)
	}
	return l
}

// numbered reports whether pages are asked for by number or offset, so that
// they can be asked for ahead.
func (l *list) numbered() bool {
	return l.paging.Kind == pipeline.PagingPage || l.paging.Kind == pipeline.PagingOffset
}

// slippery reports whether a delete can make a row slip between two pages. Most
// next links are a page number or an offset too.
func (l *list) slippery() bool {
	return l.numbered() || l.paging.Kind == pipeline.PagingLink
}

// beyond returns the position n pages after the next one, if all are as wide as
// the widest so far.
func (l *list) beyond(n int) position {
	if l.paging.Kind == pipeline.PagingOffset {
		return position{value: strconv.Itoa(l.offset + n*l.widest)}
	}
	return position{value: strconv.Itoa(l.paging.First + l.pages + n)}
}

// lookahead returns how many pages after the next one are worth asking for now.
// Where the source has not said where its list ends, the number grows by one
// with each full page, which doubles it each round trip.
func (l *list) lookahead() int {
	early := l.task.Sync == pipeline.SyncNew && !l.seg.From.IsZero()
	switch {
	case !l.numbered() || l.size == 0:
		return 0
	case l.size < l.widest && l.paging.Kind == pipeline.PagingOffset:
		// Pages differ in size, so later offsets cannot be foreseen.
		return 0
	case l.last > l.pages && !early:
		return l.last - l.pages - 1
	case l.totals.latest >= l.records && !early:
		return (l.totals.latest - l.records) / l.widest
	case l.size < l.widest:
		return 0
	}
	return l.pages - 1
}

// take accounts for the page at l.next, and reports whether to publish it.
func (l *list) take(p *page) (publish bool, err error) {
	l.pages++
	l.outcome.Paged = l.pages > 1
	earlier := l.earlier(p)
	full := l.size >= l.paging.Size
	l.tally(p, earlier == 0)
	publish = l.size > 0 && (earlier == 0 || earlier < l.pages-1)
	more, saysMore := p.flag(l.paging.More)
	switch {
	case l.paging.Kind == pipeline.PagingNone, saysMore && !more && earlier == 0:
		l.done = true
	case l.pages == 2 && earlier == 1 && full && l.numbered() && !l.totals.met(l.records):
		l.ignored()
	case l.size > 0 && earlier == 0 && l.complete():
		l.done = true
	case l.numbered():
		err = l.nextNumber(earlier, more)
	default:
		err = l.nextNamed(p, earlier == 1 && l.pages == 2 && full)
	}
	if l.task.Sync == pipeline.SyncNew {
		err = l.age(p, err)
	}
	if err == nil && !l.done {
		err = l.endless()
	}
	return publish, err
}

// earlier returns the number of the latest page with the same records, or 0.
func (l *list) earlier(p *page) int {
	if len(p.records) == 0 || l.paging.Kind == pipeline.PagingNone {
		return 0
	}
	sum := digest(l.task, p)
	earlier := l.seen[sum]
	l.seen[sum] = l.pages
	return earlier
}

func (l *list) tally(p *page, fresh bool) {
	l.size = len(p.records)
	l.widest = max(l.widest, l.size)
	l.offset += l.size
	if fresh {
		l.records += l.size
	}
	l.repeats = streak(l.repeats, !fresh)
	l.empties = streak(l.empties, l.size == 0)
	l.totals.note(p.count(l.paging.Total), l.records)
	if l.last = p.count(l.paging.Pages); l.last == 0 {
		l.last = unstated
	}
}

func streak(length int, goesOn bool) int {
	if goesOn {
		return length + 1
	}
	return 0
}

// complete reports whether the source's own counts say that the latest page
// was the last. A total says so only on a short page, since some are capped.
func (l *list) complete() bool {
	short := l.size < max(l.paging.Size, l.widest)
	return l.last != unstated && l.pages >= l.last || short && l.totals.latest == l.records
}

// ignored ends a list whose second page is its first again.
func (l *list) ignored() {
	l.done = true
	said := fmt.Sprintf("page 2 is a full page 1 again, so the source ignores %s. "+
		"Check paging; if the list has only one page, set paging.size or paging.total", cmp.Or(l.paging.Param, "its own next link"))
	if l.task.Sync != pipeline.SyncFull || l.task.Settings.GetTarget().GetDeletes() != nil {
		l.incomplete("%s", said)
	} else {
		l.warn("%s", said)
	}
}

// age ends a newest-first list once a whole page is old. What was wrong with
// the page after it then no longer matters.
func (l *list) age(p *page, err error) error {
	a := agesOf(l.task, p.records, l.seg.From, l.seg.Now)
	if a.newest.After(l.outcome.Newest) {
		l.outcome.Newest = a.newest
	}
	if a.unreadable > 0 {
		l.warn("some records have no %s that reads as %s, so reading could not stop at their page. Check time.field and time.field_format",
			l.task.Time.Field, l.task.Time.FieldFormat)
	}
	if l.size > 0 && a.old == l.size {
		l.done = true
		return nil
	}
	return err
}

func (l *list) endless() error {
	switch {
	case l.empties >= maxEmptyPages:
		return fmt.Errorf("the last %d pages were empty, and each named another. Check paging", maxEmptyPages)
	case l.pages >= maxPages:
		return fmt.Errorf("the list has not ended after %d pages. Check paging, or ask for larger pages", maxPages)
	}
	return nil
}
