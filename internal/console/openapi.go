package console

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/sluice/sluice/internal/control"
	"github.com/sluice/sluice/internal/dataset"
	"github.com/sluice/sluice/internal/store"
)

// The parts of an OpenAPI 3.1 document that the API needs.
type (
	description struct {
		OpenAPI    string                          `json:"openapi"`
		Info       map[string]string               `json:"info"`
		Servers    []map[string]string             `json:"servers"`
		Paths      map[string]map[string]described `json:"paths"`
		Components components                      `json:"components"`
	}
	components struct {
		Schemas         map[string]*jsonschema.Schema `json:"schemas"`
		SecuritySchemes map[string]map[string]string  `json:"securitySchemes"`
	}
	described struct {
		ID         string                `json:"operationId"`
		Summary    string                `json:"summary"`
		Security   []map[string][]string `json:"security"`
		Parameters []parameter           `json:"parameters,omitempty"`
		Body       *message              `json:"requestBody,omitempty"`
		Responses  map[string]message    `json:"responses"`
	}
	message struct {
		Description string           `json:"description"`
		Content     map[string]media `json:"content"`
	}
	media struct {
		Schema *jsonschema.Schema `json:"schema,omitempty"`
	}
)

// named are the types that several replies share. Each is described once.
var named = map[reflect.Type]string{reflect.TypeFor[store.Report](): "Run", reflect.TypeFor[Problem](): "Problem"}

// marshalled describes the types that the Go type alone does not.
func marshalled() map[reflect.Type]*jsonschema.Schema {
	return map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[time.Time]():         {Type: "string", Format: "date-time"},
		reflect.TypeFor[store.Time]():        {Types: []string{"null", "string"}, Format: "date-time"},
		reflect.TypeFor[json.RawMessage]():   {Description: "Any JSON value."},
		reflect.TypeFor[store.Status]():      oneOf(store.StatusOpen, store.StatusSucceeded, store.StatusFailed, store.StatusHeld),
		reflect.TypeFor[store.Result]():      oneOf(store.ResultPassed, store.ResultFailed, store.ResultApproved, store.ResultSkipped, store.ResultError),
		reflect.TypeFor[store.BuildStatus](): oneOf(store.BuildBuilt, store.BuildUnchanged, store.BuildWaiting, store.BuildHeld, store.BuildFailed),
		reflect.TypeFor[control.State]():     oneOf(control.States...),
	}
}

func oneOf[T ~string](values ...T) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "string"}
	for _, value := range values {
		schema.Enum = append(schema.Enum, string(value))
	}
	return schema
}

// describe derives the API's description from its routes and their Go types.
func describe(operations []operation) (description, error) {
	d := description{
		OpenAPI: "3.1.0", Servers: []map[string]string{{"url": apiRoot}}, Paths: map[string]map[string]described{},
		Info: map[string]string{"title": "Sluice", "version": "1",
			"description": "Watch and steer tasks, and query datasets. Replies may gain keys. A console on loopback may need no token."},
		Components: components{Schemas: map[string]*jsonschema.Schema{}, SecuritySchemes: map[string]map[string]string{
			"consoleToken":  {"type": "http", "scheme": "bearer", "description": consoleVariable},
			"datasetsToken": {"type": "http", "scheme": "bearer", "description": datasetsVariable},
		}},
	}
	s := schemas{known: marshalled()}
	s.known[reflect.TypeFor[dataset.Page]()] = s.of(reflect.TypeFor[gridPage]())
	s.known[reflect.TypeFor[dataset.Result]()] = s.of(reflect.TypeFor[gridResult]())
	for t, name := range named {
		d.Components.Schemas[name] = s.ofReply(t)
	}
	for t, name := range named {
		s.known[t] = &jsonschema.Schema{Ref: "#/components/schemas/" + name}
	}
	for _, o := range operations {
		if d.Paths[o.path] == nil {
			d.Paths[o.path] = map[string]described{}
		}
		d.Paths[o.path][strings.ToLower(o.method)] = o.describe(&s)
	}
	return d, s.err
}

var wildcard = regexp.MustCompile(`\{(\w+)\}`)

func (o operation) describe(s *schemas) described {
	asJSON := func(about string, schema *jsonschema.Schema) message {
		return message{about, map[string]media{"application/json": {schema}}}
	}
	d := described{ID: o.id, Summary: o.summary, Security: []map[string][]string{{"consoleToken": {}}}}
	if o.least == reader {
		d.Security = append(d.Security, map[string][]string{"datasetsToken": {}})
	}
	for _, match := range wildcard.FindAllStringSubmatch(o.path, -1) {
		p := parameter{Name: match[1], In: "path", Required: true, Schema: &jsonschema.Schema{Type: "string"}}
		if p.Name == "run" || p.Name == "request" {
			p.Schema.Type = "integer"
		}
		d.Parameters = append(d.Parameters, p)
	}
	d.Parameters = append(d.Parameters, o.params...)
	if o.body != nil {
		d.Body = new(asJSON("Every key is optional.", s.of(o.body)))
	}
	reply := message{o.summary, map[string]media{}}
	for _, contentType := range o.types {
		bare, _, _ := strings.Cut(contentType, ";")
		reply.Content[bare] = media{}
	}
	if o.reply != nil {
		reply = asJSON(o.summary, s.ofReply(o.reply))
	}
	d.Responses = map[string]message{
		strconv.Itoa(o.status): reply,
		"default":              asJSON("Why the request was not met", s.ofReply(reflect.TypeFor[Problem]())),
	}
	return d
}

// schemas makes those of Go types, and keeps the first error.
type schemas struct {
	known map[reflect.Type]*jsonschema.Schema
	err   error
}

func (s *schemas) of(t reflect.Type) *jsonschema.Schema {
	schema, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: s.known})
	if err != nil && s.err == nil {
		s.err = fmt.Errorf("describe the API: %w", err)
	}
	return schema
}

func (s *schemas) ofReply(t reflect.Type) *jsonschema.Schema { return loosen(s.of(t)) }

// loosen lets a reply's objects gain keys, and spells a reference that may be null as OpenAPI does.
func loosen(schema *jsonschema.Schema) *jsonschema.Schema {
	switch {
	case schema == nil:
		return nil
	case schema.Ref != "" && len(schema.Types) > 0:
		return &jsonschema.Schema{Description: schema.Description, AnyOf: []*jsonschema.Schema{{Ref: schema.Ref}, {Type: "null"}}}
	case schema.Properties != nil:
		schema.AdditionalProperties = nil
	}
	for name, property := range schema.Properties {
		schema.Properties[name] = loosen(property)
	}
	schema.Items = loosen(schema.Items)
	return schema
}
