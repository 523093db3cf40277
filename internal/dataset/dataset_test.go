package dataset

import (
	"encoding/json"
	"errors"
	"net/url"
	"strings"
	"testing"
)

const bills = `
	create table d (id bigint primary key, owner int, status text, title text, amount numeric, paid smallint, at timestamptz, wall timestamp,
		due date, ref uuid, tags text[], "sort" text, payload jsonb, is_delete smallint not null default 0);
	insert into d (id, owner, status, title, amount, paid, at, wall, is_delete) values
		(1, 7, 'open', '50% off', 1.50, 0, '2025-01-31 00:00+08', '2025-01-31 00:00', 0),
		(2, 7, 'paid', '500 clicks', 20, 1, '2025-01-31 23:59:59.5+08', '2025-01-31 23:59', 0),
		(3, 7, 'late', '广告''; --', 'NaN', 0, '2025-02-01 00:00+08', '2025-02-01 00:00', 0),
		(4, 7, 'open', 'gone', 100, 0, '2025-01-31 12:00+08', null, 1),
		(9007199254740993, 8, null, null, null, null, null, null, 0)`

func (s *shop) marshals(value any, want string) {
	s.Helper()
	got, err := json.Marshal(value)
	if s.check(err); string(got) != want {
		s.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAPageDescribesItsColumnsAndKeepsValuesExact(t *testing.T) {
	s := newShop(t, bills+`; update d set tags = '{a}' where id = 2`)
	s.declare(`fields: {id: Bill, Amount: {type: money}, paid: {type: boolean}, at, wall: {label: Day, type: date}, tags}, sort: -id`)
	page := s.page("limit=3")
	s.marshals(page, `{"columns":[{"name":"id","label":"Bill","type":"id"},{"name":"amount","label":"amount","type":"money"},`+
		`{"name":"paid","label":"paid","type":"boolean"},{"name":"at","label":"at","type":"time"},{"name":"wall","label":"Day","type":"date"},`+
		`{"name":"tags","label":"tags","type":"json"}],"rows":[`+
		`{"id":"9007199254740993","amount":null,"paid":null,"at":null,"wall":null,"tags":null},`+
		`{"id":"3","amount":"NaN","paid":false,"at":"2025-02-01T00:00:00+08:00","wall":"2025-02-01","tags":null},`+
		`{"id":"2","amount":20,"paid":true,"at":"2025-01-31T23:59:59.5+08:00","wall":"2025-01-31","tags":["a"]}],"next":"`+page.Next+`","previous":null}`)
}

func TestANewColumnShowsByItself(t *testing.T) {
	s := newShop(t, `create table d (id int primary key, a text, secret text, z text, payload jsonb, content_hash text, is_delete boolean)`)
	s.declare(`fields: {z: Last, "*", id, payload}, hide: [secret, payload]`)
	s.exec(`alter table d add b text`)
	var names []string
	for _, c := range s.describe().Columns {
		names = append(names, c.Name)
	}
	if got := strings.Join(names, " "); got != "z a b id" {
		t.Errorf("the columns are %s", got)
	}
}

const billFilters = `fields: {id, paid: {type: boolean}}, required: owner, filters: {owner: equal, status: one_of, title: prefix,
    amount: range, at: range, wall: range, due: range, paid: equal, ref: equal, sort: equal}`

func TestFiltersChooseLiveRows(t *testing.T) {
	s := newShop(t, bills+`; update d set "sort" = repeat('x', 150) || id`)
	s.own()
	s.declare(billFilters)
	for query, want := range map[string]string{
		"status=&title.prefix=&sort=":               "1 2 3",
		"status=open&status=late&status=open":       "1 3",
		"status=" + url.QueryEscape("x' or ''='"):   "",
		"title.prefix=50":                           "1 2",
		"title.prefix=50%25":                        "1",
		"title.prefix=_":                            "",
		"title.prefix=" + url.QueryEscape("广告'"):    "3",
		"amount.min=1.5&amount.max=20":              "1 2",
		"amount.below=2e1":                          "1",
		"at.min=2025-01-31&at.max=2025-01-31":       "1 2",
		"wall.min=2025-01-31&wall.max=2025/1/31":    "1 2",
		"at.min=2025-01-31T16:00:00Z":               "3",
		"wall.min=2025-01-31T16:00:00Z":             "3",
		"at.below=2025-01-31T23:59":                 "1",
		"at.min=0001-01-01&at.max=9999-12-31":       "1 2 3",
		"due.min=2025-01-31T00:00:00%2B08:00":       "",
		"paid=true":                                 "2",
		"sort.is=" + strings.Repeat("x", 150) + "2": "2",
		"sort.is=" + strings.Repeat("x", 100):       "",
	} {
		s.gives("owner=7&"+query, want)
	}
	s.gives("owner=99999999999", "")
	s.declare(`scope: {owner: 7, status: open}`)
	s.gives("", "1")
}

func TestABadQueryIsRefusedWithItsCause(t *testing.T) {
	s := newShop(t, bills)
	s.declare(billFilters + ", sort: [at, amount]")
	s.refuses("owner=&status=open", ErrRequired, "needs the filter owner")
	for query, words := range map[string]string{
		"owner=8":                          "takes one value",
		"id=1":                             `no filter "id". It has: owner, status`,
		"amount=1":                         `no filter "amount"`,
		"sort=title":                       `no sort "title". It has: at, -at, amount, -amount`,
		"amount.min=cheap":                 `"cheap" is not a number`,
		"at.max=Friday":                    "is not a time",
		"at.max=2025-01-31T00:00:00+08:00": "written %2B",
		"due.min=2025-01-31T12:00":         "holds dates",
		"paid=maybe":                       "neither true nor false",
		"ref=1":                            "uuid",
		"status=%00":                       "not UTF-8",
		"limit=1001":                       "from 1 to 1000",
		"after=x":                          "first page",
		"sort=amount&after=" + s.page("owner=7&limit=1").Next: "first page",
		strings.Repeat("status=a&", maxValues+1):              "the limit is 1000",
	} {
		s.refuses("owner=7&"+query, ErrBadQuery, words)
	}
	s.refuses("owner=7.5", ErrBadQuery, "whole number")
}

func TestADeclarationThatDoesNotFitSaysWhy(t *testing.T) {
	s := newShop(t, bills+`; create view v as table d`)
	for keys, words := range map[string]string{
		`table: nothing`:                     "no table public.nothing yet",
		`table: v`:                           "set key",
		`fields: [id, price]`:                "fields names price",
		`hide: titel`:                        "hide names titel",
		`fields: {title: {type: money}}`:     "title cannot be shown as money",
		`filters: {owner: prefix}`:           "owner is not text",
		`filters: {at: equal}`:               "must be range",
		`sort: payload`:                      "holds JSON",
		`scope: {owner: me}`:                 "owner is not a number",
		`totals: {title: sum}`:               "title has no sum",
		`groups: {g: {by: id, every: week}}`: "id is no date",
	} {
		s.declare(keys)
		s.refuses("", ErrUnavailable, words)
	}
	if _, err := s.catalog.Describe(t.Context(), "other", "d"); !errors.Is(err, ErrUnknown) {
		t.Errorf("another pipeline's dataset: %v", err)
	}
}

func TestOnlyARecordsLatestVersionShows(t *testing.T) {
	s := newShop(t, `create table d (name text, id int, content_hash text, fetched_at timestamptz, is_delete int, primary key (id, content_hash));
		insert into d values ('old', 1, 'b', '2025-01-01', 0), ('new', 1, 'a', '2025-01-02', null),
			('was', 2, 'a', '2025-01-01', 0), ('deleted', 2, 'b', '2025-01-02', 1)`)
	s.declare("")
	s.gives("", "new")
}

func TestTotalsAndGroups(t *testing.T) {
	s := newShop(t, bills+`; update d set amount = 0.01, status = 'open' where id = 3`)
	s.declare(`filters: {owner: equal}, totals: {amount: [sum, avg], at: max},
    groups: {monthly: {by: at, every: month}, status: {by: status}, commonest: {by: status, total: count}}`)
	totals, err := s.query("owner=7&limit=1").Totals(t.Context())
	s.check(err)
	s.marshals(objects{totals.Columns, totals.Rows}, `[{"count":3,"amount.sum":21.51,"amount.avg":7.17,"at.max":"2025-02-01T00:00:00+08:00"}]`)
	for name, want := range map[string]string{"monthly": "2025-01-01 2025-02-01", "status": "paid open", "commonest": "open paid"} {
		group, err := s.query("owner=7").Group(t.Context(), name)
		if s.check(err); strings.Join(firsts(group.Rows), " ") != want || group.Truncated {
			t.Errorf("%s: got %v, want %s", name, group.Rows, want)
		}
	}
	s.exec(`insert into d (id, at) select n, '1900-01-15'::date + n * interval '1 month' from generate_series(10, 1100) n`)
	group, err := s.query("").Group(t.Context(), "monthly")
	if s.check(err); !group.Truncated || len(group.Rows) != maxGroups || group.Rows[maxGroups-1][0].Text != "2025-02-01" {
		t.Errorf("of too many groups it kept %d, truncated: %v", len(group.Rows), group.Truncated)
	}
}
