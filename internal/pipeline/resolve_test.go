package pipeline

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/proto/sluicev1"
)

const shop = head + `name: my shop
auth: {bearer: hush-hush}
rate: 10/s
schema: shop_ods
timezone: Asia/Shanghai
schedule: "0 4 * * *"
defaults:
  method: POST
  params: {siteId: "${STORE:int}"}
  scope: {site_id: "${STORE:int}", region: north}
  ok: {code: 0, error: null}
  records: data.list
  paging: {page: page, size: {limit: 200}, total: data.total}
  time: {from_param: a, to_param: b, format: datetime, start: 2025-01-01, step: 1d, lookback: 2h}
tasks:
  tickets:
    path: /tickets
    for_each: {task: refunds, column: order_id, refresh: 1w}
    params: {orderId: "{each}"}
    paging: none
    key: order_id
    columns: {order_id: {value: "{each}"}}
    errors: [{status: 404, then: skip}, {body: {code: 9}, then: retry}]
  members: {path: /members, deletes: all}
  refunds:
    path: /refunds
    sync: window
    deletes: {within: pay_time, max: 12.5%}
    time:
      idle: {hours: "22:00-06:30", step: 3h}
      rescan: {last: 14d, schedule: "30 5 * * *"}
`

// checkResolved holds a pipeline to what other packages assume of it.
func checkResolved(t *testing.T, p *Pipeline) {
	t.Helper()
	for i, task := range p.Tasks {
		if _, err := proto.Marshal(task.Settings); err != nil {
			t.Errorf("%s: %v", task.Name, err)
		}
		if parent := task.parent(); parent != nil && !slices.Contains(p.Tasks[:i], parent) {
			t.Errorf("%s precedes its parent", task.Name)
		}
		a := task.API
		if a.URL == "" || a.Paging.In == "" || a.Timeout <= 0 || task.Concurrency < 1 || task.Settings.GetTarget().GetTable() == "" {
			t.Errorf("%s is not resolved: %+v", task.Name, task)
		}
		for _, param := range slices.Concat(a.Headers, a.Query, a.Body, a.Form) {
			if !json.Valid([]byte(param.JSON)) {
				t.Errorf("%s: %s is not JSON", param.Name, param.JSON)
			}
		}
	}
}

func TestAWholePipeline(t *testing.T) {
	inFolder(t)
	t.Setenv("STORE", "7")
	p := load(t, shop)
	checkResolved(t, p)
	same(t, taskNames(p.Tasks), []string{"refunds", "tickets", "members"})
	refunds, tickets, members := p.Tasks[0], p.Tasks[1], p.Tasks[2]

	same(t, tickets.API, API{
		URL: "https://api.test", Path: "/tickets", Method: "POST",
		Body: []Param{{"siteId", "7"}, {"orderId", `"{each}"`}}, ParamsIn: InBody,
		OK:     []Match{{"code", "0"}, {"error", "null"}},
		Errors: []Rule{{Status: 404, Then: ActionSkip}, {Body: []Match{{"code", "9"}}, Then: ActionRetry}},
		Paging: Paging{Kind: PagingNone, First: 1, In: InBody},
		Auth:   &Auth{Bearer: "hush-hush"},
		Rate:   &Rate{Group: "my+shop", Interval: 100 * time.Millisecond},
		Retry:  Retry{Attempts: 8, Delay: 500 * time.Millisecond, MaxDelay: time.Minute}, Timeout: time.Minute,
	})
	same(t, tickets.Settings, &sluicev1.Task{
		Pipeline: "my shop", Name: "tickets", Timezone: "Asia/Shanghai",
		Shape: &sluicev1.Shape{Records: "data.list", Columns: []*sluicev1.Column{
			{Name: "order_id", Value: `"{each}"`}, {Name: "region", Value: `"north"`}, {Name: "site_id", Value: "7"},
		}},
		Target: &sluicev1.Target{
			Schema: "shop_ods", Table: "tickets", Key: []string{"order_id"},
			Scope:    []*sluicev1.Target_Scope{{Column: "region", Text: "north"}, {Column: "site_id", Text: "7"}},
			Metadata: []string{"payload", "content_hash", "fetched_at", "is_delete"},
		},
	})
	if each := tickets.ForEach; each.Task != refunds || each.Column != "order_id" || each.Refresh != 7*day {
		t.Errorf("for_each is %+v", each)
	}
	if members.API.Auth != refunds.API.Auth || members.API.Rate != refunds.API.Rate {
		t.Error("tasks do not share the file's auth and rate")
	}
	same(t, members.Settings.GetTarget().GetDeletes(), &sluicev1.Deletes{Max: 0.3})
	same(t, refunds.Settings.GetTarget().GetDeletes(), &sluicev1.Deletes{Within: "pay_time", Max: 0.125})
	same(t, []string{members.Time.FromParam, refunds.Time.FromParam, refunds.Time.FieldFormat.String()}, []string{"", "a", "datetime"})
	same(t, refunds.Time.Idle, &Idle{From: 22 * time.Hour, To: 390 * time.Minute, Step: 3 * time.Hour})

	start := time.Date(2024, time.December, 31, 16, 0, 0, 0, time.UTC)
	same(t, refunds.Time.Start, start)
	same(t, refunds.Schedule.Next(start), start.Add(4*time.Hour))
	same(t, refunds.Time.Rescan.Schedule.Next(start), start.Add(330*time.Minute))
}

func TestWhereParamsGo(t *testing.T) {
	inFolder(t)
	a, b := Param{"a", "1"}, Param{"b", "2"}
	for keys, want := range map[string]API{
		"params: {a: 1, b: 0}, query: {b: 2, c: null}": {Query: []Param{a, b}, ParamsIn: InQuery},
		"method: POST, params: {a: 1}, query: {b: 2}":  {Body: []Param{a}, Query: []Param{b}, ParamsIn: InBody},
		"method: POST, params: {a: 1}, form: {b: 2}":   {Form: []Param{a, b}, ParamsIn: InForm},
	} {
		got := loadTask(t, keys).API
		same(t, API{Query: got.Query, Body: got.Body, Form: got.Form, ParamsIn: got.Paging.In}, want)
	}
}

func TestPaging(t *testing.T) {
	inFolder(t)
	for keys, want := range map[string]Paging{
		"paging: {page: p, first: 0, pages: n}":           {Kind: PagingPage, Param: "p", Pages: "n", In: InQuery},
		"paging: {cursor: c, next: last.id, more: m}":     {Kind: PagingCursor, Param: "c", Next: "last.id", More: "m", First: 1, In: InQuery},
		"paging: {link: header, size: {n: 5}}":            {Kind: PagingLink, Next: "header", SizeParam: "n", Size: 5, First: 1, In: InQuery},
		`path: "/a/{at}", paging: {offset: at, in: path}`: {Kind: PagingOffset, Param: "at", First: 1, In: InPath},
	} {
		same(t, loadTask(t, keys).API.Paging, want)
	}
}

func TestRateGroupsDoNotCollide(t *testing.T) {
	inFolder(t)
	p := load(t, head+`name: "group:p"
rate: 3/s
tasks: {a: {}, b/c: {rate: 2/m}, d: {rate: {limit: 5/10s, group: p}}, e: {rate: null}}`)
	var got []*Rate
	for _, task := range p.Tasks {
		got = append(got, task.API.Rate)
	}
	same(t, got, []*Rate{{"group%3Ap", 333333334}, {"group%3Ap/b%2Fc", 30 * time.Second}, {"group:p", 2 * time.Second}, nil})
}

func TestRetryKeepsDelayUnderItsLimit(t *testing.T) {
	inFolder(t)
	same(t, loadTask(t, "retry: {delay: 5m}").API.Retry, Retry{8, 5 * time.Minute, 5 * time.Minute})
	same(t, loadTask(t, "retry: {attempts: 1, max_delay: 9ms}").API.Retry, Retry{1, 9 * time.Millisecond, 9 * time.Millisecond})
}

func TestAWindowWithNoEndIsOneSegment(t *testing.T) {
	inFolder(t)
	window := "sync: window, time: {start: 2025-01-01, step: 1d}, params: {q: "
	same(t, loadTask(t, window+`"{from}"}`).Time.Step, 0)
	same(t, loadTask(t, window+`"{from}..{to}"}`).Time.Step, day)
}

func TestForEachValuesAreDistinct(t *testing.T) {
	inFolder(t)
	same(t, loadTask(t, `path: "/{each}", for_each: [1, a, 1, 010]`).ForEach.Values, []string{"1", `"a"`, `"010"`})
}

func TestShaping(t *testing.T) {
	inFolder(t)
	task := loadTask(t, `table: orders, description: Orders, key: content, unwrap: data, hash: {ignore: [seen]}, metadata: [lot_name],
      deletes: {within: at, last: 7d}, conflict: backfill, new_columns: fail, indexes: [at, [a, b]],
      explode: {cart.lineItems: null, fees: {table: fees, columns: {n: {from: x}}}},
      columns: {yuan: {from: [a, b], type: "Numeric( 9, 2 )", required: true, default: 0, format: unix, comment: Paid,
        clean: [trim, upper], replace: {pattern: "^x", with: "$1"}, map: {010: 1, N/A: null}, divide: 100, clamp: {min: -1, max: 9.5}}}`)
	same(t, task.SweepLast, 7*day)
	same(t, task.Settings.GetShape(), &sluicev1.Shape{
		Unwrap: []string{"data"}, HashIgnore: []string{"seen"},
		Columns: []*sluicev1.Column{{
			Name: "yuan", From: []string{"a", "b"}, Type: "numeric(9,2)", Required: true, Default: "0", Format: "unix", Comment: "Paid",
			Clean:   []sluicev1.Column_Clean{sluicev1.Column_CLEAN_TRIM, sluicev1.Column_CLEAN_UPPER},
			Replace: &sluicev1.Column_Replace{Pattern: "^x", With: "$1"},
			Map:     map[string]string{"010": "1", "N/A": "null"}, Divide: "100", Min: "-1", Max: "9.5",
		}},
		Explodes: []*sluicev1.Explode{
			{Path: "cart.lineItems", Table: "orders__cart__line_items"},
			{Path: "fees", Table: "fees", Columns: []*sluicev1.Column{{Name: "n", From: []string{"x"}}}},
		},
	})
	same(t, task.Settings.GetTarget(), &sluicev1.Target{
		Schema: "public", Table: "orders", Description: "Orders", Keying: sluicev1.Target_KEYING_CONTENT,
		Conflict: sluicev1.Target_CONFLICT_BACKFILL, NewColumns: sluicev1.Target_NEW_COLUMNS_FAIL,
		Deletes:  &sluicev1.Deletes{Within: "at", Max: 0.3},
		Metadata: []string{"content_hash", "is_delete", "lot_name"},
		Indexes:  []*sluicev1.Target_Index{{Columns: []string{"at"}}, {Columns: []string{"a", "b"}}},
	})
	same(t, loadTask(t, "explode: lines").Settings.GetShape().GetExplodes(), []*sluicev1.Explode{{Path: "lines", Table: "t__lines"}})
	same(t, loadTask(t, "key: [content]").Settings.GetTarget().GetKey(), []string{"content"})
	same(t, loadTask(t, "deletes: {all: false}").Settings.GetTarget().GetDeletes(), nil)
}

func TestATaskThatMakesNoSense(t *testing.T) {
	const window = "sync: window, time: {from_param: a, to_param: b, start: 2025-01-01"
	long := strings.Repeat("名", 22)
	inFolder(t)
	for _, c := range [][2]string{
		{"partition: {by: at}", "partition: needs the key every"},
		{"key: position", "key: position goes only with files"},
		{"timezone: UTC", "timezone: this key belongs at the top"},
		{"method: post, body: {a: 1}", `method: unknown value "post"; did you mean "POST"?`},
		{"url: api.test", "url: must be a URL"},
		{"path: 'https://a.test'", "path: is appended to url"},
		{"path: /100%", "path: must be the path of a URL"},
		{"headers: {a b: 1}", "headers.a b: a header's name"},
		{`headers: {a: "1\r\nb: 2"}`, "headers.a: goes into a header"},
		{"concurrency: 0", "concurrency: must be a whole number from 1"},
		{"timeout: 0s", "timeout: must be at least 1ms"},
		{"retry: {delay: 2s, max_delay: 1s}", "retry.max_delay: must not be less"},
		{"rate: 0/s", `rate: "0/s" is not a rate`},
		{"schedule: '61 * * * *'", "schedule: not a cron expression"},
		{"schedule: '0 0 30 2 *'", "schedule: the schedule"},
		{"schedule: TZ=UTC", "schedule: a schedule follows"},
		{"body: {a: 1}", "body: a GET request has no body"},
		{"paging: {page: p, in: body}", "paging.in: a GET request has no body"},
		{"method: POST, body: {a: 1}, form: {a: 1}", "form: cannot go with body"},
		{"errors: [{then: skip}]", "errors[0]: needs a status or a body"},
		{"errors: [{status: 404}]", "errors[0]: needs the key then"},
		{"errors: [{status: 403, then: login}]", "errors[0].then: login needs auth.login"},
		{"auth: {}", "auth: needs one of"},
		{"auth: {bearer: a, basic: {user: b}}", "auth.basic: cannot go with bearer"},
		{"auth: {oauth2: {token_url: 'https://a.test', client_id: a}}", "auth.oauth2: needs a client_secret"},
		{"auth: {login: {path: /l, token: t, send: {header: {A: b}}}}", "auth.login.send: must use {token}"},
		{"auth: {login: {path: /l, token: t, send: {header: {A: {token}}}}}", "auth.login.send.header.A: YAML reads"},
		{"paging: page", `paging: unknown value "page"`},
		{"paging: {size: {n: 1}}", "paging: needs one of page, offset, cursor or link"},
		{"paging: {pgae: p}", `paging.pgae: unknown key; did you mean "page"?`},
		{"paging: {page: p, offset: o}", "paging.offset: cannot go with page"},
		{"paging: {cursor: c}", "paging: needs next"},
		{"paging: {offset: o, first: 0}", "paging.first: goes only with page"},
		{"paging: {page: p, size: 5}", "paging.size: must be a mapping"},
		{"paging: {page: p, size: {a: 1, b: 2}}", "paging.size: must name one parameter"},
		{"paging: {page: p, in: path}", "paging.in: the task's path has no {p}"},
		{"sync: window, time: {start: 2025-01-01}", "sync: window needs time.from_param"},
		{"sync: window, time: {from_param: a}", "sync: window needs time.start"},
		{"sync: new, paging: {page: p}", "sync: new needs time.field"},
		{"sync: new, time: {field: at}", "sync: new needs paging"},
		{"time: {from_param: a}", "time.from_param: has no effect without sync: window"},
		{"time: {start: 01/02/2025}", `time.start: "01/02/2025" is not a date`},
		{"time: {format: yyyy-MM-dd}", "time.format: "},
		{window + ", format: date, step: 12h}", "time.step: 12h is finer than the format date"},
		{window + ", idle: {hours: 04:00-16:00, step: 1h}}", "time.idle: needs time.step"},
		{window + ", step: 1h, idle: {hours: 4-16, step: 1h}}", `time.idle.hours: "4-16" is not a range`},
		{window + "}, deletes: all", "deletes: all needs sync: full"},
		{window + "}, deletes: {within: at, last: 1d}", "deletes.last: goes only with sync: full"},
		{"deletes: {within: at}", "deletes: within needs a range"},
		{"deletes: {all: true, last: 1d}", "deletes.last: goes only with within"},
		{"deletes: {all: true, max: 30}", "deletes.max: must be a share"},
		{"sync: new, time: {field: at}, paging: {page: p}, deletes: all", "deletes: cannot go with sync: new"},
		{`path: "/{each}"`, "path: {each} needs for_each"},
		{`columns: {a: {value: "{each}"}}`, "columns.a.value: {each} needs for_each"},
		{`params: {a: [{b: "{to}"}]}`, "params.a[0].b: {to} needs the range"},
		{`params: {a: "{start}"}`, "params.a: {start} needs time.start"},
		{"for_each: [1]", "for_each: the request never uses {each}"},
		{`path: "/{each}", for_each: []`, "for_each: needs at least one value"},
		{`path: "/{each}", for_each: [[1]]`, "for_each[0]: must be a string"},
		{`path: "/{each}", for_each: {sql: x, refresh: 1d}`, "for_each.refresh: goes only with task"},
		{`path: "/{each}", for_each: {task: t, column: id}`, "for_each.task: a task cannot be its own parent: t → t"},
		{"table: " + long, "table: the name"},
		{"key: [a, a]", "key: names a column twice"},
		{"key: []", "key: must name from 1"},
		{`scope: {a: "{now}"}`, "scope.a: a scope is the same"},
		{"scope: {a: 1}, columns: {a: {}}", "columns.a: scope already fills"},
		{"metadata: [paylod]", `metadata[0]: unknown value "paylod"; did you mean "payload"?`},
		{"columns: {payload: {}}", "columns.payload: payload is a metadata column"},
		{"columns: {" + long + ": {}}", "columns." + long + ": the name"},
		{"columns: {a: text}", "columns.a: must be a mapping"},
		{"columns: {a: {from: b, value: 1}}", "columns.a.value: cannot go with from"},
		{"columns: {a: {required: yes}}", `columns.a.required: unknown value "yes"; use true or false`},
		{"columns: {a: {divide: 0.0}}", "columns.a.divide: must not be zero"},
		{"columns: {a: {divide: 1/3}}", `columns.a.divide: "1/3" is not a decimal`},
		{"columns: {a: {clamp: {min: 2, max: 1}}}", "columns.a.clamp: min must not be more"},
		{"columns: {a: {replace: {pattern: (}}}", "columns.a.replace.pattern: error parsing regexp"},
		{"explode: " + long, "explode: the name"},
		{"explode: [lineItems, line_items]", "explode: the table t__line_items is also filled"},
		{"explode: {a: {table: t}}", "explode: the table t is also filled"},
	} {
		refuse(t, oneTask(c[0]), "p.yaml:3: tasks.t."+c[1])
	}
}

func TestTasksThatDoNotFitTogether(t *testing.T) {
	inFolder(t)
	const child = `path: "/{each}", for_each: {column: id, task: `
	refuse(t, head+"tasks:\n a: {"+child+"b}}\n b: {"+child+"c}}\n c: {"+child+"b}}",
		"p.yaml:4: tasks.b.for_each.task: a task cannot be its own parent: b → c → b")
	refuse(t, oneTask("")+"  u: {"+child+"t}, deletes: all}", "p.yaml:4: tasks.u.deletes: cannot go with for_each.task")

	sweepers := func(first, second string) string {
		return oneTask("deletes: all, scope: "+first) + "  u: {table: t, deletes: all, scope: " + second + "}"
	}
	refuse(t, sweepers("{site: 1}", `{site: "1"}`), "p.yaml:4: tasks.u: sweeps the table t as t does")
	refuse(t, sweepers("{site: 1}", "null"), "p.yaml:4: tasks.u: sweeps the table t as t does")
	same(t, len(load(t, sweepers("{site: 1}", "{site: 2}")).Tasks), 2)
}
