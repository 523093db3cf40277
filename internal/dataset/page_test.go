package dataset

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

// walk pages to the end and back, and expects the ids that a query gives, in its order.
func (s *shop) walk(query, sql string) {
	s.Helper()
	want, page := s.column(sql), s.page(query)
	got := firsts(page.Rows)
	for page.Next != "" && len(got) <= len(want) {
		page = s.page(query + "&after=" + page.Next)
		got = append(got, firsts(page.Rows)...)
	}
	back := firsts(page.Rows)
	for page.Previous != "" && len(back) <= len(want) {
		page = s.page(query + "&before=" + page.Previous)
		back = append(firsts(page.Rows), back...)
	}
	var whole []string
	s.check(s.query(query).Each(s.Context(), func(row [][]byte) error { whole = append(whole, string(row[0])); return nil }))
	if len(want) == 0 || !slices.Equal(got, want) || !slices.Equal(back, want) || !slices.Equal(whole, want) {
		s.Errorf("%s:\nforth %v\nback  %v\nwhole %v\nwant  %v", query, got, back, whole, want)
	}
}

func TestPagingMeetsEachRowOnceThroughTiesAndNulls(t *testing.T) {
	s := newShop(t, `create table d (id int, owner int, a real, b text, at timestamptz, primary key (owner, id));
		insert into d select n, n % 3, nullif(n * 7 % 5, 0) / 3.0, nullif(repeat('é', n * 11 % 4), 'é'),
			'2025-01-01'::timestamptz + nullif(n % 7, 0) * interval '1 microsecond' from generate_series(1, 60) n`)
	s.own()
	s.declare(`filters: {owner: one_of}, required: owner, sort: [-at, [a, -b], b]`)
	s.index()
	for sort, sql := range map[string]string{
		"-at": "at desc, owner desc, d.id desc", "at": "at, owner, d.id", "b": "b, owner, d.id",
		"a,-b": "a, b desc, owner desc, d.id desc", "-a,b": "a desc, b, owner, d.id",
	} {
		s.walk("limit=7&owner=0&owner=2&owner=02&sort="+sort, "select id::text from d where owner <> 1 order by "+sql)
	}
}

func TestATableWithNoKeyCanBePaged(t *testing.T) {
	s := newShop(t, `create table d (id int, a int) partition by list (a); create table d0 partition of d for values in (0);
		create table d1 partition of d default; insert into d select n, n % 2 from generate_series(1, 9) n`)
	s.declare("")
	s.walk("limit=2", "select id::text from d order by a, d.id")
	s.own()
	s.exec("update sluice.tables set key_columns = '{id}'")
	s.walk("limit=2", "select id::text from d order by d.id")
	s.declare("key: a")
	s.refuses("limit=2", ErrUnavailable, "two rows have the same key")
}

// plan is a node of EXPLAIN's output.
type plan struct {
	Kind    string  `json:"Node Type"`
	Rows    float64 `json:"Actual Rows"`
	Removed float64 `json:"Rows Removed by Filter"`
	Plans   []plan
}

func (p plan) scanned() (rows float64) {
	if strings.HasSuffix(p.Kind, "Scan") {
		rows = p.Rows + p.Removed
	}
	for _, child := range p.Plans {
		rows += child.scanned()
	}
	return rows
}

func TestADeepPageReadsFewRows(t *testing.T) {
	s := newShop(t, `create table d (id int, owner int, status text, title text, at timestamptz, is_delete smallint, primary key (owner, id));
		insert into d select n, n % 2, case when n % 50 < 2 then 'late' when n % 50 < 4 then 'open' else 'paid' end, md5(n::text),
			'2025-01-01'::timestamptz + nullif(n / 9 % 1000, 0) * interval '1 hour', 0 from generate_series(1, 30000) n`)
	s.own()
	s.declare(`filters: {owner: equal, status: one_of, title: prefix, at: range}, required: owner, sort: [-at, [status, -at]]`)
	s.index()
	for _, query := range []string{"", "sort=at", "sort=status,-at", "status=late", "status=late&status=open", "at.max=2025-02-01"} {
		query = "owner=1&" + query
		deep := s.page(query + "&limit=500").Next
		for _, cursor := range []string{"&after=", "&before="} {
			s.readsFew(query + cursor + deep)
		}
	}
	s.readsFew("owner=1&title.prefix=abc")
}

func (s *shop) readsFew(query string) {
	s.Helper()
	statement := s.query(query + "&limit=10").pageStatement()
	statement.SQL = "explain (analyze, format json) " + statement.SQL
	var explained []struct{ Plan plan }
	d := s.describe()
	s.check(d.read(s.Context(), d.queryAccess(), statement, func(row [][]byte) error { return json.Unmarshal(row[0], &explained) }))
	if scanned := explained[0].Plan.scanned(); scanned == 0 || scanned > 150 {
		s.Errorf("%s read %v rows: %+v", query, scanned, explained)
	}
}
