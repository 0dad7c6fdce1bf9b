package yamlfile

import (
	"encoding/json"
	"encoding/json/jsontext"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/mcpblock/mcpblock/host/internal/workflow"
	"github.com/mcpblock/mcpblock/internal/textfile"
	"github.com/mcpblock/mcpblock/schema"
)

const (
	maxDepth     = 100
	maxPathBytes = 1024

	quoteHint = `quote a string that contains {{ }}, as in "{{ input.question }}"`

	// The tags of scalars in an expanded tree. A literal's Value is its JSON.
	stringTag, literalTag, nullTag = "!!str", "!literal", "!!null"
)

// expandTree copies a tree into a JSON-compatible one: no aliases, merge keys or duplicate keys, and every scalar
// tagged.
func expandTree(original *yaml.Node) (*yaml.Node, schema.Diagnostics) {
	e := treeExpander{remainingBytes: MaxFileBytes}
	tree := e.expandNode(original)
	return tree, e.diagnostics
}

type treeExpander struct {
	path           []string
	pathBytes      int
	remainingBytes int // negative once the expansion is aborted
	depth          int
	diagnostics    schema.Diagnostics
}

func (e *treeExpander) addError(n *yaml.Node, format string, args ...any) {
	if len(e.diagnostics) < workflow.MaxDiagnostics && e.remainingBytes >= 0 {
		e.diagnostics = append(e.diagnostics, schema.Diagnostic{Line: n.Line, Path: strings.Join(e.path, "."), Message: fmt.Sprintf(format, args...)})
	}
}

func (e *treeExpander) expandNode(n *yaml.Node) *yaml.Node {
	out := &yaml.Node{Kind: n.Kind, Line: n.Line}
	if e.remainingBytes < 0 {
		return out
	}
	e.depth++
	defer func() { e.depth-- }()
	switch e.remainingBytes -= 4 + len(n.Value); {
	case e.depth > maxDepth:
		e.diagnostics, e.remainingBytes = append(e.diagnostics, textfile.ErrorAtLine(n.Line, "values are nested more than %d levels deep, or an anchor contains itself", maxDepth)...), -1
	case e.pathBytes > maxPathBytes:
		e.diagnostics, e.remainingBytes = append(e.diagnostics, textfile.ErrorAtLine(n.Line, "the key path is longer than %d bytes", maxPathBytes)...), -1
	case e.remainingBytes < 0:
		e.diagnostics = append(e.diagnostics, textfile.ErrorAtLine(n.Line, "the expanded values exceed %d MiB, counting each use of an anchor", MaxFileBytes>>20)...)
	case n.Kind == yaml.AliasNode:
		return e.expandNode(n.Alias)
	case n.Style&yaml.TaggedStyle != 0 && n.Tag != stringTag:
		e.addError(n, "the tag %s is not supported; quote the value if it is a string", n.Tag)
	case n.Kind == yaml.ScalarNode:
		out.Tag, out.Value = resolveScalar(n)
	case n.Kind == yaml.SequenceNode:
		for i, item := range n.Content {
			out.Content = append(out.Content, e.expandChild(strconv.Itoa(i), item))
		}
	default:
		e.expandMapping(n, out)
	}
	return out
}

func (e *treeExpander) expandChild(segment string, n *yaml.Node) *yaml.Node {
	e.path, e.pathBytes = append(e.path, segment), e.pathBytes+len(segment)
	defer func() { e.path, e.pathBytes = e.path[:len(e.path)-1], e.pathBytes-len(segment) }()
	return e.expandNode(n)
}

func (e *treeExpander) expandMapping(n, out *yaml.Node) {
	lines := map[string]int{}
	for key := range iterateMembers(n) {
		switch first, isDuplicate := lines[key.Value]; {
		case key.Kind == yaml.MappingNode:
			e.addError(key, quoteHint)
			return
		case key.Kind != yaml.ScalarNode:
			e.addError(key, "a key must be a scalar")
			return
		case key.Style == 0 && (strings.HasPrefix(key.Value, "\u00a0") || strings.Contains(key.Value, ":\u00a0")):
			e.addError(key, textfile.NoBreakSpaceHint)
		case isDuplicate:
			e.addError(key, "duplicate key %q, first defined on line %d", key.Value, first)
		case key.Tag != "!!merge":
			lines[key.Value] = key.Line
		}
	}
	for key, value := range iterateMembers(n) {
		if key.Tag != "!!merge" {
			e.remainingBytes = max(e.remainingBytes-4-len(key.Value), min(e.remainingBytes, 0))
			out.Content = append(out.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: stringTag, Value: key.Value, Line: key.Line}, e.expandChild(key.Value, value))
			continue
		}
		merged := e.expandNode(value)
		sources := []*yaml.Node{merged}
		if merged.Kind == yaml.SequenceNode {
			sources = merged.Content
		}
		for _, source := range sources {
			if source.Kind != yaml.MappingNode && e.remainingBytes >= 0 {
				e.addError(key, "the merge key << accepts only mappings")
			}
			for key, value := range iterateMembers(source) {
				if _, exists := lines[key.Value]; !exists {
					lines[key.Value] = key.Line
					out.Content = append(out.Content, key, value)
				}
			}
		}
	}
}

// resolveScalar accepts as a number only a JSON number or a form like .5, so 2027-01-04, 01234, +33612345678 and 0x1F
// remain strings.
func resolveScalar(n *yaml.Node) (tag, value string) {
	if n.Style != 0 {
		return stringTag, n.Value
	}
	switch n.Value {
	case "", "~", "null", "Null", "NULL":
		return nullTag, "null"
	case "true", "True", "TRUE", "false", "False", "FALSE":
		return literalTag, strings.ToLower(n.Value)
	}
	number := n.Value
	if strings.HasPrefix(strings.TrimPrefix(number, "-"), ".") {
		number = strings.Replace(number, ".", "0.", 1)
	}
	if strings.IndexByte("-0123456789", number[0]) >= 0 && json.Valid([]byte(number)) {
		return literalTag, number
	}
	return stringTag, n.Value
}

// iterateMembers yields the keys and values of a mapping, and nothing for any other node.
func iterateMembers(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; n != nil && n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
			if !yield(n.Content[i], n.Content[i+1]) {
				return
			}
		}
	}
}

// findMember returns the value of a key, or nil.
func findMember(n *yaml.Node, name string) *yaml.Node {
	for key, value := range iterateMembers(n) {
		if key.Value == name {
			return value
		}
	}
	return nil
}

// sequenceItems returns the items of a sequence, and nothing for any other node.
func sequenceItems(n *yaml.Node) []*yaml.Node {
	if n == nil || n.Kind != yaml.SequenceNode {
		return nil
	}
	return n.Content
}

// appendJSON writes an expanded tree.
func appendJSON(out []byte, n *yaml.Node) []byte {
	if n.Kind == yaml.ScalarNode {
		if n.Tag != stringTag {
			return append(out, n.Value...)
		}
		out, _ = jsontext.AppendQuote(out, n.Value) // invalid UTF-8 is replaced
		return out
	}
	brackets, separators := "[]", ",,"
	if n.Kind == yaml.MappingNode {
		brackets, separators = "{}", ",:"
	}
	out = append(out, brackets[0])
	for i, child := range n.Content {
		if i > 0 {
			out = append(out, separators[i%2])
		}
		out = appendJSON(out, child)
	}
	return append(out, brackets[1])
}

// coerceToStrings converts a number or a boolean to a string wherever fields expect one, as in a header "X-Version: 2".
func coerceToStrings(params *yaml.Node, fields schema.Fields) {
	for _, field := range fields {
		value := findMember(params, field.Key)
		if value == nil {
			continue
		}
		switch field.Kind {
		case schema.Number, schema.Integer, schema.Boolean, schema.JSON:
		case schema.Object:
			coerceToStrings(value, field.Fields)
		default:
			for _, n := range append([]*yaml.Node{value}, value.Content...) {
				if n.Tag == literalTag {
					n.Tag = stringTag
				}
			}
		}
	}
}
