package probe

import (
	"cmp"
	"context"
	"slices"

	"github.com/sluice/sluice/internal/document"
	"github.com/sluice/sluice/internal/pipeline"
)

// usualSize is the page size to ask for where the user named none.
const usualSize = 100

var noPaging = pipeline.Paging{Kind: pipeline.PagingNone, In: pipeline.InQuery}

// paging is a way of paging, and the grounds for it.
type paging struct {
	pipeline.Paging
	why     string
	checked bool
}

// findPaging works out how the list of the first response goes on. It shrinks
// the pages if it can, so that even a short list has a second one to check.
func (p *prober) findPaging(ctx context.Context, first sample) paging {
	if p.layout.single {
		return paging{Paging: noPaging}
	}
	sized, small := p.shrink(ctx, first)
	way, ok := p.findWay(ctx, sized, small, first)
	if !ok {
		return p.unchecked(first, sized)
	}
	way = p.withEnds(way, small, max(len(first.records), len(small.records)+1))
	way.Size = p.findSize(ctx, way, first)
	return paging{way, "the second page had the next records", true}
}

// shrink finds the parameter that sets the page size, and returns a page that is
// shorter than the first. Failing that, it returns the first.
func (p *prober) shrink(ctx context.Context, first sample) (pipeline.Paging, sample) {
	way := p.givenSize()
	if _, ok := p.graphQL(); ok || len(first.records) < 2 {
		return way, first
	}
	names := sizeParams
	if way.SizeParam != "" {
		names = []string{way.SizeParam}
	}
	for _, name := range names {
		trial := way
		// Pages of two tell a page number from an offset.
		trial.SizeParam, trial.Size = name, min(2, len(first.records)-1)
		if s := p.try(ctx, trial); len(s.records) == trial.Size && p.same(s.records, first.records) {
			return trial, s
		}
	}
	return way, first
}

// givenSize returns the size that the user's request asks for, if any, and the
// place where its paging parameters are.
func (p *prober) givenSize() pipeline.Paging {
	name, size, in := p.given(sizeParams)
	_, _, numberIn := p.given(slices.Concat(pageParams, offsetParams))
	if size == 0 {
		name = ""
	}
	return pipeline.Paging{Kind: pipeline.PagingNone, SizeParam: name, Size: size, In: cmp.Or(in, numberIn, p.api.ParamsIn)}
}

// findWay tries the ways that a page points to, and then the usual parameters.
func (p *prober) findWay(ctx context.Context, sized pipeline.Paging, small, first sample) (pipeline.Paging, bool) {
	if len(small.records) == 0 {
		return sized, false
	}
	for _, way := range p.hints(small, sized) {
		if p.continues(p.twoPages(ctx, way), first.records) {
			return way, true
		}
	}
	if _, ok := p.graphQL(); ok {
		return sized, false
	}
	for _, way := range p.numberings(sized) {
		if way, ok := p.tryNumbering(ctx, way, small, first); ok {
			return way, true
		}
	}
	return sized, false
}

// numberings returns the page and offset parameters to try: the user's own, or
// else the usual ones of both kinds in turn.
func (p *prober) numberings(sized pipeline.Paging) (ways []pipeline.Paging) {
	names := slices.Concat(pageParams, offsetParams)
	if given, _, _ := p.given(names); given != "" {
		names = []string{given}
	}
	rank := func(name string) int { return max(slices.Index(pageParams, name), slices.Index(offsetParams, name)) }
	slices.SortStableFunc(names, func(a, b string) int { return rank(a) - rank(b) })
	for _, name := range names {
		way := sized
		way.Kind, way.Param, way.First = pipeline.PagingOffset, name, 1
		if slices.Contains(pageParams, name) {
			way.Kind = pipeline.PagingPage
		}
		ways = append(ways, way)
	}
	return ways
}

// tryNumbering checks one parameter. A single request rules out most: the
// source ignores the parameter, and sends the same page.
func (p *prober) tryNumbering(ctx context.Context, way pipeline.Paging, small, first sample) (pipeline.Paging, bool) {
	atTwo := way
	atTwo.Kind, atTwo.First = pipeline.PagingPage, 2
	if p.same(p.try(ctx, atTwo).records, small.records) {
		return way, false
	}
	if way.Kind == pipeline.PagingOffset {
		return way, p.continues(p.twoPages(ctx, way), first.records)
	}
	// Most sources that count from 1 take 0 for 1, or refuse it.
	fromZero := way
	fromZero.First = 0
	if p.continues(p.twoPages(ctx, fromZero), first.records) {
		return fromZero, true
	}
	return way, p.continues(p.twoPages(ctx, way), first.records)
}

// same reports whether two pages start with the same record.
func (p *prober) same(a, b []document.Value) bool {
	return len(a) > 0 && len(b) > 0 && p.layout.identity(a[0]) == p.layout.identity(b[0])
}

// continues reports whether two pages are the start of a list, as far as that is
// known, with no gap and no overlap.
func (p *prober) continues(pages [][]document.Value, known []document.Value) bool {
	if len(pages) < 2 || !p.same(pages[0], known) {
		return false
	}
	if n := len(pages[0]); n < len(known) {
		return p.same(pages[1], known[n:])
	}
	return !slices.ContainsFunc(pages[0], func(r document.Value) bool { return p.same([]document.Value{r}, pages[1]) })
}

// findSize returns the page size to ask for: the user's, or else the usual one
// as far as the source grants it. A source that caps a page may still count
// pages by the size asked for, and so leave gaps.
func (p *prober) findSize(ctx context.Context, way pipeline.Paging, first sample) int {
	if way.SizeParam == "" {
		return 0
	}
	way.Size = cmp.Or(p.givenSize().Size, usualSize)
	switch pages := p.twoPages(ctx, way); len(pages) {
	case 0:
		return len(first.records)
	case 1:
		return way.Size
	default:
		return len(pages[0])
	}
}

// unchecked chooses for a list of which no second page could be had.
func (p *prober) unchecked(first sample, sized pipeline.Paging) paging {
	sized.Size = cmp.Or(p.givenSize().Size, usualSize*score(sized.SizeParam != ""))
	ways := p.hints(first, sized)
	if name, n, _ := p.given(slices.Concat(pageParams, offsetParams)); name != "" {
		way := p.numberings(sized)[0]
		if way.Kind == pipeline.PagingPage {
			way.First = n
		}
		ways = append([]pipeline.Paging{way}, ways...)
	}
	if len(ways) > 0 {
		return paging{Paging: p.withEnds(ways[0], first, len(first.records)), why: p.whyUnchecked("no second page could be had to check it with")}
	}
	// Following links that never come costs nothing, and with a total a run that
	// gets only the first page is held, where it would have passed in silence.
	way := p.givenSize()
	way.Kind, way.Next = pipeline.PagingLink, "header"
	if way = p.withEnds(way, first, len(first.records)); way.Total != "" || way.More != "" {
		return paging{Paging: way, why: p.whyUnchecked("no way to a second page was found; a run is held if the source says that there is more")}
	}
	return paging{Paging: noPaging, why: p.whyUnchecked("no way to a second page was found; if the list is longer than one response, set this")}
}

func (p *prober) whyUnchecked(why string) string {
	if p.throttled.Load() {
		return "the source answered 429 Too Many Requests before paging could be checked"
	}
	return why
}
