package pipeline

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	defaultAttempts = 8
	defaultDelay    = 500 * time.Millisecond
	defaultMaxDelay = time.Minute
	defaultTimeout  = time.Minute
)

func (r *resolver) api(n *node) API {
	a := API{
		URL:     n.get("url").str(),
		Path:    n.get("path").str(),
		Method:  n.get("method").textOr(http.MethodGet),
		Headers: headers(n.get("headers")),
		OK:      matches(n.get("ok")),
		Errors:  r.rules(n),
		Auth:    once(r.auths, n.get("auth"), r.auth),
		TLS:     once(r.certs, n.get("tls"), r.tls),
		Rate:    r.rateOf(n),
		Retry:   r.retry(n.get("retry")),
		Timeout: n.get("timeout").durationOr(defaultTimeout),
	}
	r.checkURL(n)
	r.placeParams(n, &a)
	a.Paging = r.paging(n.get("paging"), a)
	r.checkBody(n, a)
	return a
}

// once builds the value of a node the first time that it is asked for.
func once[T any](built map[*node]*T, n *node, build func(*node) *T) *T {
	if n.sound() && built[n] == nil {
		built[n] = build(n)
	}
	return built[n]
}

func (r *resolver) checkURL(n *node) {
	own, home := n.get("url"), cmp.Or(r.root.get("defaults").get("url"), r.root.get("url"))
	if own == nil {
		r.lacks(n, "needs a url; set one at the top of the file")
	}
	if !own.sound() || !home.sound() || origin(own.text) == origin(home.text) {
		return
	}
	for _, value := range append(n.get("auth").scalars(), requestValues(n)...) {
		if value.inherited() && value.shown != value.text {
			r.fail(own, "is another host than the file's url, and would be sent the secret in %s; set that key in the task, to null if need be", value.key())
			return
		}
	}
}

func origin(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return u.Scheme + "://" + strings.ToLower(u.Host)
}

// placeParams sends params where the method does. A key that says its place outright wins.
func (r *resolver) placeParams(n *node, a *API) {
	switch {
	case a.Method == http.MethodGet:
		a.ParamsIn = InQuery
	case n.get("form") != nil:
		a.ParamsIn = InForm
	default:
		a.ParamsIn = InBody
	}
	for place, list := range map[Location]*[]Param{InQuery: &a.Query, InBody: &a.Body, InForm: &a.Form} {
		members := n.get(string(place)).members()
		if place == a.ParamsIn {
			members = overlay(&node{kind: kindMapping, children: n.get("params").entries()},
				&node{kind: kindMapping, children: members}, replace).children
		}
		for _, m := range members {
			// Only JSON can say null.
			if place == InBody || !m.is(kindNull) {
				*list = append(*list, Param{Name: m.name, JSON: m.json()})
			}
		}
	}
}

func (r *resolver) checkBody(n *node, a API) {
	if method := n.get("method"); method != nil && method.broken || method == nil && n.misspelt {
		return
	}
	bodies := n.among("body", "form")
	in := n.get("paging").get("in")
	inBody := in != nil && (a.Paging.In == InBody || a.Paging.In == InForm)
	switch {
	case a.Method == http.MethodGet && (len(bodies) > 0 || inBody):
		r.fail(append(bodies, in)[0], "a GET request has no body; set method: POST")
	case len(bodies) == 2:
		r.fail(bodies[1], "cannot go with body; a request has one or the other")
	case inBody && a.Paging.In != a.ParamsIn && len(a.Body)+len(a.Form) > 0:
		r.fail(in, "the other parameters are in the %s, and a request has a body or a form, not both", a.ParamsIn)
	}
}

func headers(n *node) []Param {
	var list []Param
	for _, m := range n.entries() {
		list = append(list, Param{Name: m.name, JSON: jsonString(m.text)})
	}
	return list
}

func matches(n *node) []Match {
	var list []Match
	for _, m := range n.members() {
		list = append(list, Match{Path: m.name, JSON: m.json()})
	}
	return list
}

func (r *resolver) rules(task *node) []Rule {
	var rules []Rule
	for _, n := range task.get("errors").items() {
		rule := Rule{Status: n.get("status").intOr(0), Body: matches(n.get("body")), Then: Action(n.get("then").str())}
		if body := n.get("body"); n.get("status") == nil && (body == nil || body.sound() && len(rule.Body) == 0) {
			r.lacks(n, "needs a status or a body to match")
		}
		if auth := task.get("auth"); rule.Then == ActionLogin && len(auth.among("login", "oauth2")) == 0 && !n.inherited() {
			r.fail(n.get("then"), "login needs auth.login or auth.oauth2")
		}
		rules = append(rules, rule)
	}
	return rules
}

func (r *resolver) retry(n *node) Retry {
	limit := n.get("max_delay").durationOr(0)
	delay := n.get("delay").durationOr(min(defaultDelay, cmp.Or(limit, defaultDelay)))
	if limit != 0 && limit < delay {
		r.fail(n.get("max_delay"), "must not be less than delay")
	}
	return Retry{
		Attempts: n.get("attempts").intOr(defaultAttempts),
		Delay:    delay,
		MaxDelay: cmp.Or(limit, max(delay, defaultMaxDelay)),
	}
}

// rateOf names a limit's group as PIPELINE, PIPELINE/TASK or group:NAME. The
// first two are escaped, so the three kinds cannot collide.
func (r *resolver) rateOf(task *node) *Rate {
	n := task.get("rate")
	if n == nil {
		return nil
	}
	rate := &Rate{Group: url.QueryEscape(r.name), Interval: parsed(cmp.Or(n.get("limit"), n), parseRate, 0)}
	top := n.section() == "rate"
	if group := n.get("group"); group != nil {
		rate.Group = "group:" + group.text
	} else if !top {
		rate.Group += "/" + url.QueryEscape(task.name)
	}
	if !top {
		return rate
	}
	r.rate = cmp.Or(r.rate, rate)
	return r.rate
}

func (r *resolver) paging(n *node, a API) Paging {
	p := Paging{Kind: PagingNone, First: 1, In: a.ParamsIn}
	if !n.is(kindMapping) {
		return p
	}
	by := r.exactlyOne(n, "page", "offset", "cursor", "link")
	if by == nil {
		return p
	}
	r.onlyWith(n, "page", "first", "pages")
	r.onlyWith(n, "cursor", "next")
	p = Paging{
		Kind:  PagingKind(by.name),
		Param: by.str(),
		First: n.get("first").intOr(p.First),
		Next:  n.get("next").str(),
		Pages: n.get("pages").str(),
		Total: n.get("total").str(),
		More:  n.get("more").str(),
		In:    Location(n.get("in").textOr(string(p.In))),
	}
	if p.Kind == PagingLink {
		p.Param, p.Next = "", p.Param
	}
	if p.Kind == PagingCursor && n.get("next") == nil {
		r.lacks(n, "needs next: where each response has the next cursor")
	}
	if size := n.get("size"); len(size.entries()) == 1 {
		p.SizeParam, p.Size = size.entries()[0].name, size.entries()[0].intOr(0)
	} else if size != nil {
		r.fail(size, "must name one parameter, as in {limit: 100}")
	}
	r.checkPagingParams(n, p, a.Path)
	return p
}

func (r *resolver) checkPagingParams(n *node, p Paging, path string) {
	if p.Param != "" && p.Param == p.SizeParam {
		r.fail(n.get("size"), "must be another parameter than %s", p.Param)
	}
	for _, name := range slices.DeleteFunc([]string{p.Param, p.SizeParam}, func(name string) bool { return name == "" }) {
		if p.In == InPath && !strings.Contains(path, "{"+name+"}") {
			r.fail(n.get("in"), "the task's path has no {%s} to fill", name)
		}
		if err := validHeaderName(name); p.In == InHeader && err != nil {
			r.fail(n.get("in"), "%s cannot be sent: %v", name, err)
		}
	}
}
