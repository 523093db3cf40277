package probe

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/internal/document"
	"github.com/sluice/sluice/internal/pipeline"
)

// The names that sources use, the commonest first.
var (
	sizeParams   = strings.Fields("limit per_page _limit page_size pageSize size perPage maxResults max_results count take $top")
	pageParams   = strings.Fields("page _page pageNo pageNum pageNumber page_no page_num page_number pageIndex current")
	offsetParams = strings.Fields("offset _start skip start startAt $skip")
	endParams    = strings.Fields("_end end")
	cursorParams = strings.Fields("cursor after page_token start_cursor")

	linkFields   = strings.Fields("next nextLink @odata.nextLink next_url next_page_url next_page_uri next_page nextRecordsUrl")
	cursorFields = strings.Fields("next_cursor next_page_token next_token continue continuation_token end_cursor next_marker cursor after next next_page offset")
	moreFields   = strings.Fields("has_more has_next_page has_next more")
	totalFields  = strings.Fields("total total_count total_items total_elements total_results total_records total_size @odata.count count")
	pagesFields  = strings.Fields("total_pages page_count last_page pages")
	totalHeaders = strings.Fields("X-Total-Count X-Total X-WP-Total X-Pagination-Total-Count")
)

var linkLike = regexp.MustCompile(`^(https?://|/[^+=]*$|/.*\?|\?)`)

// envelope returns the fields of a page that are not inside its records.
func (p *prober) envelope(s sample) []field {
	if p.layout.records == "" {
		return nil
	}
	return fields(s.body)
}

// hints returns the ways of paging that a page itself points to, each with the
// given size.
func (p *prober) hints(s sample, sized pipeline.Paging) (ways []pipeline.Paging) {
	add := func(kind pipeline.PagingKind, param, next string) {
		way := sized
		way.Kind, way.Param, way.Next = kind, param, next
		ways = append(ways, way)
	}
	if strings.Contains(strings.Join(s.header.Values("Link"), ","), "next") {
		add(pipeline.PagingLink, "", "header")
	}
	envelope := p.envelope(s)
	if path, ok := linkField(envelope); ok {
		add(pipeline.PagingLink, "", path)
	}
	if cursor, ok := cursorField(envelope); ok {
		for _, param := range p.cursorParams(cursor.path[len(cursor.path)-1]) {
			add(pipeline.PagingCursor, param, cursor.dotted())
		}
	}
	if _, ok := named(envelope, moreFields, isBool); ok && p.layout.key != nil {
		last := "last." + strings.Join(p.layout.key, ".")
		add(pipeline.PagingCursor, "starting_after", last)
		add(pipeline.PagingCursor, "after", last)
	}
	return ways
}

// linkField finds a next link or, on a list's only page, a null in its place
// beside a link to the previous one.
func linkField(envelope []field) (string, bool) {
	isLink := func(f field) bool { return f.value.Kind() == cell.String && linkLike.MatchString(f.value.Text()) }
	if f, ok := named(envelope, linkFields, isLink); ok {
		return f.dotted(), true
	}
	inNext := func(f field) bool { return isLink(f) && len(f.path) > 1 && f.path[len(f.path)-2] == "next" }
	if f, ok := named(envelope, []string{"href", "url", "link"}, inNext); ok {
		return f.dotted(), true
	}
	_, paired := named(envelope, []string{"previous", "prev"}, isNull)
	f, ok := named(envelope, linkFields, isNull)
	return f.dotted(), ok && paired
}

func cursorField(envelope []field) (field, bool) {
	if f, ok := named(envelope, cursorFields, func(f field) bool {
		return f.value.Kind() == cell.String && f.value.Text() != "" && !linkLike.MatchString(f.value.Text()) ||
			f.value.Kind() == cell.Number && strings.Contains(f.name(), "cursor")
	}); ok {
		return f, true
	}
	return named(envelope, cursorFields, func(f field) bool { return isNull(f) || f.value.Text() == "" })
}

func isBool(f field) bool { return f.value.Kind() == cell.Bool }
func isNull(f field) bool { return f.value.Kind() == cell.Null }

var (
	nextPrefix = regexp.MustCompile(`^(?:[nN]ext|end)_?(.)`)
	// graphQLCursor finds the variable that a query passes as its cursor.
	graphQLCursor = regexp.MustCompile(`\bafter\s*:\s*\$(\w+)`)
)

// cursorParams returns the parameters that may take the cursor in a field:
// nextPageToken is likely to go in pageToken.
func (p *prober) cursorParams(name string) []string {
	if query, ok := p.graphQL(); ok {
		if match := graphQLCursor.FindStringSubmatch(query); match != nil {
			return []string{"variables." + match[1]}
		}
		return nil
	}
	params := []string{name}
	if match := nextPrefix.FindStringSubmatch(name); match != nil {
		params = []string{strings.ToLower(match[1]) + name[len(match[0]):], name}
	}
	if name == "next" {
		return append(slices.Clone(cursorParams), name)
	}
	return append(params, slices.DeleteFunc(slices.Clone(cursorParams), func(p string) bool { return slices.Contains(params, p) })...)
}

var graphQLQuery = regexp.MustCompile(`^\s*(query\b[^{]*)?\{`)

// graphQL returns the request's query, if it is one of GraphQL.
func (t *target) graphQL() (string, bool) {
	for _, param := range t.api.Body {
		if value, _ := document.Parse([]byte(param.JSON)); param.Name == "query" && value.Kind() == cell.String {
			return value.Text(), graphQLQuery.MatchString(value.Text())
		}
	}
	return "", false
}

// withEnds adds where a page says how long its list is, and whether more
// follows. The list is known to have least records, so a smaller number is not
// its total; and a "count" may be the page's own, unless it is larger.
func (p *prober) withEnds(way pipeline.Paging, s sample, least int) pipeline.Paging {
	envelope := p.envelope(s)
	if f, ok := named(envelope, totalFields, func(f field) bool {
		return number(f.value.Text()) >= least && (f.name() != "count" || number(f.value.Text()) > len(s.records))
	}); ok {
		way.Total = f.dotted()
	}
	if i := slices.IndexFunc(totalHeaders, func(name string) bool { return number(s.header.Get(name)) >= least }); i >= 0 {
		way.Total = "header." + totalHeaders[i]
	}
	if f, ok := named(envelope, moreFields, isBool); ok {
		way.More = f.dotted()
	}
	if f, ok := named(envelope, pagesFields, func(f field) bool { return number(f.value.Text()) > 0 }); ok && way.Kind == pipeline.PagingPage {
		way.Pages = f.dotted()
	}
	return way
}

// number returns -1 for text that is no whole number.
func number(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil {
		return -1
	}
	return n
}
