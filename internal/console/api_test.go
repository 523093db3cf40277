package console

import (
	"encoding/json"
	"mime"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/sluice/sluice/internal/control"
)

// conforms checks a value against a schema of the description. A key that it does not list is an error too.
func conforms(d description, schema *jsonschema.Schema, text string) error {
	whole, err := json.Marshal(&jsonschema.Schema{AllOf: []*jsonschema.Schema{schema}, Defs: d.Components.Schemas})
	if err != nil {
		return err
	}
	strict := strings.NewReplacer("#/components/schemas/", "#/$defs/", `"properties":{`, `"unevaluatedProperties":false,"properties":{`).Replace(string(whole))
	var root jsonschema.Schema
	var value any
	if err := json.Unmarshal([]byte(strict), &root); err != nil {
		return err
	}
	resolved, err := root.Resolve(nil)
	if err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return err
	}
	return resolved.Validate(value)
}

func TestEveryOperationAnswersAsItIsDescribed(t *testing.T) {
	s := busySite(t)
	d := decoded[description](s.get("/api/v1/openapi.json"))
	fetchedAt := decoded[control.Rejects](s.get("/api/v1/tasks/shop/members/rejects")).Rejects[0].FetchedAt.Format(time.RFC3339Nano)
	fill := strings.NewReplacer("{pipeline}", "shop", "{task}", "members", "{run}", "2", "{request}", "3", "{fetched_at}", fetchedAt,
		"{model}", "takings", "{dataset}", "sales", "{group}", "days")
	manual, err := os.ReadFile("../../docs/console.md")
	s.must(err)
	s.lists("/idle")

	// The actions come last, since they change what the others show.
	for _, method := range []string{"get", "post"} {
		for path, methods := range d.Paths {
			o, found := methods[method]
			if !found {
				continue
			}
			verb, target, body := strings.ToUpper(method), fill.Replace(path), ""
			switch o.ID {
			case "approveRun":
				target = "/runs/3/approve"
			case "getTask":
				target = "/tasks/shop/sales"
			case "trigger":
				body = `{"tasks": ["idle"], "no_deletes": true}`
				s.must(conforms(d, o.Body.Content["application/json"].Schema, body))
			}
			r := s.send(verb, apiRoot+target, body)
			contentType, _, _ := mime.ParseMediaType(r.header.Get("Content-Type"))
			if content, described := o.Responses[strconv.Itoa(r.status)].Content[contentType]; !described {
				t.Errorf("%s answers %d as %s, which is not described:\n%s", r.asked, r.status, contentType, r.body)
			} else if content.Schema != nil {
				if err := conforms(d, content.Schema, r.body); err != nil {
					t.Errorf("%s: %v\n%s", r.asked, err, r.body)
				}
			}
			if missing := wildcard.ReplaceAllString(path, "99"); missing != path {
				s.must(conforms(d, o.Responses["default"].Content["application/json"].Schema, s.send(verb, apiRoot+missing, "").is(404).body))
			}
			if !strings.Contains(string(manual), "`"+verb+" "+path+"`") {
				t.Errorf("the manual lacks %s %s", verb, path)
			}
		}
	}
	if conforms(d, d.Components.Schemas["Problem"], `{"status": 1, "error": "", "more": 1}`) == nil {
		t.Error("a key that is not described goes unnoticed")
	}
}

func TestBadRequestsSayWhyAndAskForNothing(t *testing.T) {
	s := newSite(t, "tasks: {t: {path: /t}}")
	for body, want := range map[string]string{
		`{"nodeletes": true}`:   "unknown field",
		`{"tasks": "t"}`:        "tasks cannot be a JSON string",
		`[]`:                    "the body cannot be a JSON array",
		`{} {}`:                 "more after",
		`{"from": `:             "unexpected EOF",
		`{"from": "yesterday"}`: "is not a time",
		`{"replay": true}`:      "exactly one of from and to, run, all or from_payload",
		`{"all": true}`:         "Add replay",
		`{"conflict": "merge"}`: "conflict: ",
		`{"tasks": ["u"]}`:      "no task matches",
		`{"from": "2025-02-01", "to": "2025-01-01"}`: "is not before",
	} {
		s.send("POST", "/api/v1/pipelines/shop/trigger", body).is(400).has(want)
	}
	s.send("POST", "/api/v1/pipelines/shop/trigger", `{"from": "`+strings.Repeat("1", maxBody)+`"}`).is(413)
	s.expect("select count(*) from sluice.requests", "0")

	for path, status := range map[string]int{
		"/tasks?runs=51": 400, "/tasks/shop/t/runs?limit=0": 400, "/tasks/shop/t/runs?before=x": 400, "/tasks/shop/t/pages/today": 400,
		"/tasks?runs=%zz": 400, "/tasks/%00/%ff": 404, "/models/%00/m": 404, "/runs/x": 404, "/runs/99999999999999999999": 404, "/nowhere": 404,
		"/tasks/shop/t/runs?limt=1": 400, "/datasets/shop/d/export?limit=1": 400, "/pipelines/shop/trigger": 405,
	} {
		s.send("GET", apiRoot+path, "").is(status).has(`"error":`)
	}
	s.get("/api/v1/tasks/shop/t/rows").has(`"rows":[]`)
	s.get("/api/v1/tasks/shop/t/runs").has(`"runs":[]`)
	s.get("/api/v1/tasks/shop/t").has(`"state":"new"`, `"columns":[]`, `"checks":[]`)
}
