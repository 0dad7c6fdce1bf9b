// Package schema describes a block's params and checks JSON against schemas.
//
// A block declares its [Fields] once. Defaults, validation, the editor's form
// and the table in the manual all come from that value. A tool's arguments are
// read by [ParseArguments] and checked against the server's own schema by [Validate].
package schema

import "encoding/json"

// Kind is the type of a field, which determines its validation and its form control.
type Kind string

// The kinds of field.
const (
	Text       Kind = "text"       // one line
	LongText   Kind = "longText"   // any number of lines
	URL        Kind = "url"        // an http or https URL
	Number     Kind = "number"     // fractions allowed
	Integer    Kind = "integer"    // no fractional part
	Boolean    Kind = "boolean"    // true or false
	Choice     Kind = "choice"     // one of Field.Options
	List       Kind = "list"       // an array of strings, or a string with one item per line; limited to Field.Options, if any
	Tools      Kind = "tools"      // a List of tool names, which an editor can fill from the server
	Pairs      Kind = "pairs"      // an object whose values are strings
	Object     Kind = "object"     // an object with Field.Fields as its keys
	JSON       Kind = "json"       // any JSON value
	Connection Kind = "connection" // the name of a connection, whose secret the host supplies
	Server     Kind = "server"     // the name of a registered server, which the host looks up
)

// Field declares one param.
type Field struct {
	Key         string          `json:"key"`
	Label       string          `json:"label"`
	Kind        Kind            `json:"kind"`
	Help        string          `json:"help,omitempty"`
	Placeholder string          `json:"placeholder,omitempty"`
	Default     json.RawMessage `json:"default,omitempty"`
	Options     []Option        `json:"options,omitempty"`
	Fields      Fields          `json:"fields,omitempty"`

	// Required applies only while the field is shown.
	Required bool `json:"required,omitempty"`
	// Advanced fields are collapsed by default in a form.
	Advanced bool `json:"advanced,omitempty"`
	// ShowIf lists conditions that must all hold for the field to apply.
	ShowIf []Condition `json:"showIf,omitempty"`

	Above *float64 `json:"above,omitempty"` // exclusive lower bound
	Min   *float64 `json:"min,omitempty"`
	Max   *float64 `json:"max,omitempty"`
}

// Option is one value that a field may take.
type Option struct {
	Value string `json:"value"`
	Label string `json:"label"`
	Help  string `json:"help,omitempty"`
}

// Condition is true when the string field Key, with its default applied, has one of the values In. The empty
// string matches an unset field.
type Condition struct {
	Key string   `json:"key"`
	In  []string `json:"in"`
}

// Fields is the whole set of params of a block, in the order of its form.
type Fields []Field
