package schema

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpblock/mcpblock/schema/internal/textformat"
)

// maxInteger is JavaScript's Number.MAX_SAFE_INTEGER.
const maxInteger = 1<<53 - 1

// draft7 is the subset of JSON Schema that fields use.
type draft7 struct {
	Schema       string          `json:"$schema,omitempty"`
	Title        string          `json:"title,omitempty"`
	Description  string          `json:"description,omitempty"`
	Type         any             `json:"type,omitempty"`
	Enum         []string        `json:"enum,omitempty"`
	Default      json.RawMessage `json:"default,omitempty"`
	ExclusiveMin *float64        `json:"exclusiveMinimum,omitempty"`
	Min          *float64        `json:"minimum,omitempty"`
	Max          *float64        `json:"maximum,omitempty"`
	Items        *draft7         `json:"items,omitempty"`
	Properties   json.RawMessage `json:"properties,omitempty"`
	Additional   any             `json:"additionalProperties,omitempty"`
	Required     []string        `json:"required,omitempty"`
	AllOf        []draft7        `json:"allOf,omitempty"`
	If           *draft7         `json:"if,omitempty"`
	Then         *draft7         `json:"then,omitempty"`
}

// JSONSchema returns the draft-07 schema of the params, with its properties in field order.
func (fs Fields) JSONSchema() json.RawMessage {
	root := draft7{Schema: "http://json-schema.org/draft-07/schema#"}
	fs.fillObjectSchema(&root)
	return json.RawMessage(textformat.MarshalJSON(root))
}

func (fs Fields) fillObjectSchema(s *draft7) {
	s.Type, s.Additional = "object", false
	s.Properties = formatObject(textformat.MapToStrings(fs, func(f Field) string { return formatMember(f.Key, textformat.MarshalJSON(f.buildSchema())) }))
	for _, f := range fs {
		switch {
		case !f.Required || f.Default != nil:
		case len(f.ShowIf) == 0:
			s.Required = append(s.Required, f.Key)
		default:
			s.AllOf = append(s.AllOf, draft7{If: fs.buildVisibilitySchema(f), Then: &draft7{Required: []string{f.Key}}})
		}
	}
}

func (fs Fields) buildVisibilitySchema(f Field) *draft7 {
	var when draft7
	when.Properties = formatObject(textformat.MapToStrings(f.ShowIf, func(c Condition) string { return formatMember(c.Key, textformat.MarshalJSON(draft7{Enum: c.In})) }))
	for _, c := range f.ShowIf {
		if other, _ := fs.findField(c.Key); !slices.Contains(c.In, jsonToString(other.Default)) {
			when.Required = append(when.Required, c.Key)
		}
	}
	return &when
}

func (f Field) buildSchema() draft7 {
	s := draft7{Title: f.Label, Description: f.Help, Default: f.Default, ExclusiveMin: f.Above, Min: f.Min, Max: f.Max}
	switch f.Kind {
	case Number, Boolean:
		s.Type = f.Kind
	case Integer:
		s.Type = f.Kind
		if s.Max == nil {
			s.Max = new(float64(maxInteger))
		}
	case Choice:
		s.Type, s.Enum = "string", f.optionValues()
	case List, Tools:
		s.Type, s.Items = []string{"array", "string"}, &draft7{Type: "string", Enum: f.optionValues()}
	case Pairs:
		s.Type, s.Additional = "object", draft7{Type: "string"}
	case Object:
		f.Fields.fillObjectSchema(&s)
	case JSON:
	default:
		s.Type = "string"
	}
	return s
}

func (f Field) optionValues() []string {
	return textformat.MapToStrings(f.Options, func(o Option) string { return o.Value })
}

func (fs Fields) findField(key string) (Field, bool) {
	for _, f := range fs {
		if f.Key == key {
			return f, true
		}
	}
	return Field{}, false
}

func formatMember(key, value string) string { return textformat.MarshalJSON(key) + ":" + value }

func formatObject(members []string) json.RawMessage {
	return json.RawMessage("{" + strings.Join(members, ",") + "}")
}
