package pipeline

import "encoding/json"

// jsonSchema is the part of JSON Schema, draft 7, that forms need.
type jsonSchema struct {
	Dialect     string                 `json:"$schema,omitempty"`
	Title       string                 `json:"title,omitempty"`
	Description string                 `json:"description,omitempty"`
	Ref         string                 `json:"$ref,omitempty"`
	Type        []string               `json:"type,omitempty"`
	Enum        []string               `json:"enum,omitempty"`
	Pattern     string                 `json:"pattern,omitempty"`
	AnyOf       []*jsonSchema          `json:"anyOf,omitempty"`
	Items       *jsonSchema            `json:"items,omitempty"`
	Required    []string               `json:"required,omitempty"`
	Properties  map[string]*jsonSchema `json:"properties,omitempty"`
	// Additional is false or a *jsonSchema.
	Additional  any         `json:"additionalProperties,omitempty"`
	Definitions definitions `json:"definitions,omitempty"`
}

type definitions map[string]*jsonSchema

// Schema returns a JSON Schema of the pipeline file, for editors. It knows keys
// and types; only Load knows which keys fit together.
func Schema() []byte {
	defined := definitions{}
	root := defined.of(fileForm)
	root.Dialect, root.Title, root.Definitions = "http://json-schema.org/draft-07/schema#", "Sluice pipeline", defined
	text, _ := json.MarshalIndent(root, "", " ") // These types always encode.
	return append(text, '\n')
}

func (d definitions) of(f *form) *jsonSchema {
	if f.definition == "" {
		return d.inline(f)
	}
	if d[f.definition] == nil {
		d[f.definition] = d.inline(f)
	}
	return &jsonSchema{Ref: "#/definitions/" + f.definition}
}

func (d definitions) inline(f *form) *jsonSchema {
	switch {
	case f.scalar != 0:
		return scalarSchema(f)
	case f.item != nil:
		return &jsonSchema{Type: []string{"array"}, Items: d.of(f.item)}
	case f.entry != nil:
		return &jsonSchema{Type: []string{"object"}, Additional: orNull(d.of(f.entry))}
	case f.keys != nil:
		return d.object(f.keys)
	}
	s := &jsonSchema{}
	for _, option := range f.options {
		s.AnyOf = append(s.AnyOf, d.of(option))
	}
	return s
}

func (d definitions) object(keys []key) *jsonSchema {
	s := &jsonSchema{Type: []string{"object"}, Properties: map[string]*jsonSchema{}, Additional: false}
	for _, k := range keys {
		property := d.of(k.form)
		if k.required {
			s.Required = append(s.Required, k.name)
		} else {
			property = orNull(property)
		}
		property.Description = k.doc
		s.Properties[k.name] = property
	}
	return s
}

func scalarSchema(f *form) *jsonSchema {
	variable := &jsonSchema{Type: []string{"string"}, Pattern: `\$\{`}
	switch {
	case f.scalar == typeJSON:
		return &jsonSchema{}
	case f.scalar == typeInteger:
		return &jsonSchema{AnyOf: []*jsonSchema{{Type: []string{"integer"}}, variable}}
	case f.scalar == typeBoolean:
		return &jsonSchema{AnyOf: []*jsonSchema{{Type: []string{"boolean"}}, variable}}
	case f.choices != nil:
		return &jsonSchema{AnyOf: []*jsonSchema{{Enum: f.choices}, variable}}
	}
	return &jsonSchema{Type: []string{"string", "number", "boolean"}}
}

// orNull lets a key be unset.
func orNull(s *jsonSchema) *jsonSchema {
	null := &jsonSchema{Type: []string{"null"}}
	switch {
	case s.Type != nil:
		s.Type = append(s.Type, "null")
	case s.AnyOf != nil:
		s.AnyOf = append(s.AnyOf, null)
	case s.Ref != "":
		return &jsonSchema{AnyOf: []*jsonSchema{s, null}}
	}
	return s
}
