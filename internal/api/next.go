package api

import (
	"errors"
	"fmt"
	"hash/maphash"
	"net/url"
	"strings"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/internal/pipeline"
)

// nextNumber moves a list on by its page number or offset.
func (l *list) nextNumber(earlier int, more bool) error {
	switch {
	case l.size == 0 && more && l.paging.Kind == pipeline.PagingPage:
	case l.size == 0, earlier > 0 && (earlier == l.pages-1 || l.totals.met(l.records)):
		l.done = true
		if more && l.size == 0 || l.last > l.pages {
			l.incomplete("page %d has nothing new, though the source says that more follow", l.pages)
		}
	case l.repeats > 1:
		return fmt.Errorf("the pages go round in a cycle: this is page %d again. Set paging.total or paging.pages", earlier)
	}
	l.next = l.beyond(0)
	return nil
}

// nextNamed moves a list on by the cursor or link that its page names.
func (l *list) nextNamed(p *page, firstAgain bool) error {
	next, err := l.named(p)
	if err != nil {
		return err
	}
	sum := maphash.Comparable(digestSeed, next)
	more, saysMore := p.flag(l.paging.More)
	switch {
	case saysMore && !more:
		l.done = true
	case next == position{}:
		l.done = true
		if more {
			l.incomplete("page %d says that more follow, but has no %s. Check paging", l.pages, l.paging.Next)
		}
	case l.asked[sum]:
		return fmt.Errorf("the next %s is one that was already followed, so paging would go round in a cycle. Check paging, or end it with paging.more", l.paging.Kind)
	case firstAgain:
		l.ignored()
	case l.repeats > 2:
		return fmt.Errorf("each new %s gives records that were already read, so paging goes round in a cycle. Check paging", l.paging.Kind)
	}
	l.asked[sum], l.next = true, next
	return nil
}

// named returns the position that a page names, which is zero if there is none.
func (l *list) named(p *page) (position, error) {
	next := p.lookup(l.paging.Next)
	if path, ok := strings.CutPrefix(l.paging.Next, "last."); ok && l.size > 0 && blank(next) {
		if next, ok = field(l.task, p.records[l.size-1], path); !ok {
			l.warn("the last record of a page has no %s, so paging ended there. Check paging.next", path)
		}
	}
	switch {
	case l.paging.Kind == pipeline.PagingLink && l.paging.Next == "header":
		return resolve(p.url, nextLink(p.header.Values("Link")))
	case blank(next):
		return position{}, nil
	case l.paging.Kind == pipeline.PagingCursor:
		return position{value: string(next.Raw())}, nil
	case next.Kind() != cell.String:
		return position{}, fmt.Errorf("%s is %s, not a link. Check paging.link", l.paging.Next, next.Describe())
	}
	return resolve(p.url, next.Text())
}

// resolve returns the position of a link on the page at base.
func resolve(base *url.URL, link string) (position, error) {
	if link == "" {
		return position{}, nil
	}
	link, _, _ = strings.Cut(link, "#")
	u, err := base.Parse(link)
	if err != nil {
		return position{}, fmt.Errorf("parse the next link: %w. Check paging.link", errors.Unwrap(err))
	}
	if origin(u) != origin(base) {
		return position{}, fmt.Errorf("the next link leads to %s, and credentials do not leave %s. "+
			"If it is the same source, put it in url, or page by a parameter", origin(u), origin(base))
	}
	u.User, u.RawQuery = base.User, escapeRest(u.RawQuery)
	return position{link: u.String()}, nil
}
