// Package expression evaluates the {{ expressions }} in a node's params.
//
// An expression reads input, the run's input, and nodes.ID, an earlier node's
// output. The same data always gives the same result, because a run that is
// resumed evaluates its expressions again. What an expression yields is data:
// it is never searched for further expressions.
package expression

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/schema"
)

// Contains reports whether text contains an expression.
func Contains(text string) bool { return strings.Contains(text, "{{") }

// IsSingle reports whether text is one expression and nothing else, so that its
// value keeps its JSON type.
func IsSingle(text string) bool {
	parts, err := splitTemplate(text)
	return err == nil && isSingleExpression(parts)
}

// ForEach calls visit for each string in value that contains an expression.
func ForEach(value json.RawMessage, visit func(path, text string)) {
	rewriteStrings(nil, value, "", func(path, text string) []byte {
		visit(path, text)
		return nil
	})
}

// Size returns the length of the expressions in text, with their braces.
func Size(text string) (size int) {
	parts, _ := splitTemplate(text)
	for i := 1; i < len(parts); i += 2 {
		size += len(parts[i]) + len("{{}}")
	}
	return size
}

// ReferencedNodes checks the expressions in text and returns the ids of the nodes that they read.
func ReferencedNodes(text string) ([]string, error) {
	parts, err := splitTemplate(text)
	var ids []string
	for i := 1; i < len(parts); i += 2 {
		e, err := compileExpression(parts[i])
		if err != nil {
			return nil, err
		}
		ids = append(ids, e.nodeIDs...)
	}
	return ids, err
}

// Evaluate returns a JSON value with its expressions replaced. Keys are literal.
// The error is [schema.Diagnostics], with paths inside value.
func Evaluate(value, input json.RawMessage, outputs map[string]json.RawMessage) (json.RawMessage, error) {
	s := newScope(input, outputs)
	var diagnostics schema.Diagnostics
	evaluated := rewriteStrings(nil, value, "", func(path, text string) []byte {
		raw, err := s.evaluateTemplate(text)
		if err != nil {
			diagnostics.Errorf(path, "%v", err)
		}
		return raw
	})
	if len(diagnostics) > 0 {
		return nil, diagnostics
	}
	return evaluated, nil
}

// rewriteStrings appends value to out, replacing each string that contains an expression.
func rewriteStrings(out, value []byte, path string, replace func(path, text string) []byte) []byte {
	if !bytes.Contains(value, []byte("{{")) && !bytes.Contains(value, []byte(`\u007`)) {
		return append(out, value...)
	}
	parsed := gjson.ParseBytes(value)
	if parsed.Type == gjson.String {
		if !Contains(parsed.Str) {
			return append(out, value...)
		}
		return append(out, replace(path, parsed.Str)...)
	}
	brackets := "[]"
	if parsed.IsObject() {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	count := 0
	for key, item := range parsed.ForEach {
		if count > 0 {
			out = append(out, ',')
		}
		segment := strconv.Itoa(count)
		if parsed.IsObject() {
			segment = key.Str
			out = append(append(out, key.Raw...), ':')
		}
		out = rewriteStrings(out, []byte(item.Raw), strings.TrimPrefix(path+"."+segment, "."), replace)
		count++
	}
	return append(out, brackets[1])
}

func (s *scope) evaluateTemplate(text string) ([]byte, error) {
	parts, err := splitTemplate(text)
	if err != nil {
		return nil, err
	}
	for i := 1; i < len(parts); i += 2 {
		value, err := s.evaluate(parts[i])
		if err != nil {
			return nil, err
		}
		if _, isString := value.(string); !isString && isSingleExpression(parts) {
			return s.encode(nil, value, 0)
		}
		if parts[i], err = s.stringify(value); err != nil {
			return nil, err
		}
	}
	return s.encode(nil, strings.Join(parts, ""), 0)
}

// isSingleExpression ignores the trailing newline of a YAML block scalar.
func isSingleExpression(parts []string) bool {
	return len(parts) == 3 && parts[0] == "" && (parts[2] == "" || parts[2] == "\n")
}

// splitTemplate splits text into literals, at even indexes, and expressions, at odd indexes.
func splitTemplate(text string) ([]string, error) {
	var parts []string
	for {
		start := strings.Index(text, "{{")
		if start < 0 {
			return append(parts, text), nil
		}
		// In {{{ x }}}, the outer braces are literal.
		for strings.HasPrefix(text[start+2:], "{") {
			start++
		}
		rest := text[start+2:]
		end := findClosingBraces(rest)
		if end < 0 {
			return nil, errors.New(`unterminated expression: {{ has no matching }}; if it contains a #, quote the whole string, and for literal braces write {{ "{{" }}`)
		}
		parts = append(parts, text[:start], strings.TrimSpace(rest[:end]))
		text = rest[end+2:]
	}
}

// findClosingBraces returns the index of the first }} outside string and object literals, or -1.
func findClosingBraces(source string) int {
	var quote byte
	depth := 0
	for i := 0; i < len(source); i++ {
		switch c := source[i]; {
		case quote != 0 && quote != '`' && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'' || c == '`':
			quote = c
		case c == '{':
			depth++
		case c == '}' && depth > 0:
			depth--
		case strings.HasPrefix(source[i:], "}}"):
			return i
		}
	}
	return -1
}

func wrapWithSource(source string, err error) error {
	return fmt.Errorf("{{ %.80s }}: %w", strings.Join(strings.Fields(source), " "), err)
}
