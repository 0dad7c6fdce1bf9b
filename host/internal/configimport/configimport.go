// Package configimport parses configuration from other tools: a server snippet for another MCP client, or n8n nodes.
// It starts and stores nothing.
//
// Two invariants hold. A restriction is either preserved or reported as an error. No error or note quotes a value that
// could be a secret.
package configimport

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/internal/textfile"
	"github.com/mcpblock/mcpblock/schema"
)

// MaxBytes is the maximum input size.
const MaxBytes = 8 << 20

// maxItems limits the size of each list and object, and the number of diagnostics.
const maxItems = 2000

func compileLazily(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

var codeFencePattern = compileLazily("(?s)```[ \t]*[A-Za-z0-9]*(?:[ \t]+[^\n{\"]+[^\n]*\n)?(.*?)```")

// document is the input JSON and its diagnostics.
type document struct {
	text        []byte
	root        gjson.Result
	diagnostics schema.Diagnostics
}

func parseDocument(data []byte) (*document, error) {
	text, diagnostics := textfile.Decode(data, MaxBytes)
	if diagnostics != nil {
		return nil, diagnostics
	}
	if text, diagnostics = extractFencedJSON(text); diagnostics != nil {
		return nil, diagnostics
	}
	text = bytes.TrimRight(text, ", \t\n")
	if len(text) == 0 {
		return nil, textfile.ErrorAtLine(0, "the input is empty; paste the JSON")
	}
	standard, diagnostics := textfile.StandardizeJSON(text)
	if first := bytes.TrimSpace(text); diagnostics != nil && (bytes.HasPrefix(first, []byte(`"`)) || bytes.HasPrefix(first, []byte("/"))) {
		// It may be a fragment without its outer braces.
		if wrapped, wrappedDiagnostics := textfile.StandardizeJSON(slices.Concat([]byte("{"), text, []byte("\n}"))); wrappedDiagnostics == nil || first[0] == '"' {
			standard, diagnostics = wrapped, wrappedDiagnostics
		}
	}
	if diagnostics != nil {
		return nil, diagnostics
	}
	return &document{text: standard, root: gjson.ParseBytes(standard)}, nil
}

// extractFencedJSON returns the single JSON code block in Markdown text, preserving its line numbers.
func extractFencedJSON(text []byte) ([]byte, schema.Diagnostics) {
	if startsAsJSON(text) || !bytes.Contains(text, []byte("```")) {
		return text, nil
	}
	var block []byte
	for _, at := range codeFencePattern().FindAllSubmatchIndex(text, maxItems) {
		if !startsAsJSON(text[at[2]:at[3]]) {
			continue
		}
		lineOffset := bytes.Count(text[:at[2]], []byte("\n"))
		if block != nil {
			return nil, textfile.ErrorAtLine(lineOffset+1, "a second block of JSON starts here; paste only one block")
		}
		block = append(bytes.Repeat([]byte("\n"), lineOffset), text[at[2]:at[3]]...)
	}
	if block == nil {
		return nil, textfile.ErrorAtLine(0, "no block between ``` marks contains JSON")
	}
	return block, nil
}

func startsAsJSON(text []byte) bool {
	text = bytes.TrimSpace(text)
	return len(text) > 0 && strings.IndexByte(`{"/`, text[0]) >= 0 ||
		bytes.HasPrefix(text, []byte("[")) && bytes.HasPrefix(bytes.TrimSpace(text[1:]), []byte("{"))
}

// addDiagnostic adds an error or a warning at the line of at.
func (d *document) addDiagnostic(at gjson.Result, warning bool, path string, remedy *schema.Remedy, format string, args ...any) {
	if len(d.diagnostics) < maxItems || !warning && d.diagnostics.Err() == nil {
		line := 1 + bytes.Count(d.text[:min(at.Index, len(d.text))], []byte("\n"))
		d.diagnostics = append(d.diagnostics, schema.Diagnostic{Line: line, Path: sanitizeText(path), Message: fmt.Sprintf(format, args...), Warning: warning, Remedy: remedy})
	}
}

func (d *document) addError(at gjson.Result, path, format string, args ...any) {
	d.addDiagnostic(at, false, path, nil, format, args...)
}

func sanitizeText(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, fmt.Sprintf("%.200s", text))
}

// entry is one member of an object.
type entry struct {
	key   string
	value gjson.Result
}

// readEntries returns an object's members. A duplicate key is an error, since one value would be lost.
func (d *document) readEntries(object gjson.Result, path string) (entries []entry) {
	if !object.IsObject() {
		if object.Type != gjson.Null {
			d.addError(object, path, "must be an object of keys and values")
		}
		return nil
	}
	seen := map[string]bool{}
	for key, value := range object.ForEach {
		if len(entries) == maxItems {
			d.addError(object, path, "has more than %d keys", maxItems)
			break
		}
		if seen[key.Str] {
			d.addError(value, path, "the key %.80q is given twice", key.Str)
		}
		seen[key.Str], entries = true, append(entries, entry{key.Str, value})
	}
	return entries
}

// readScalar returns a string's value, or the source text of a number or boolean.
func (d *document) readScalar(value gjson.Result, path string) string {
	switch value.Type {
	case gjson.JSON:
		d.addError(value, path, "must be a string")
		return ""
	case gjson.String, gjson.Null:
		return value.Str
	}
	return value.Raw
}

// readList is never nil.
func (d *document) readList(value gjson.Result, path string) []string {
	list := []string{}
	if !value.IsArray() {
		d.addError(value, path, "must be a list of strings")
		return list
	}
	for _, item := range value.ForEach {
		if len(list) == maxItems {
			d.addError(value, path, "has more than %d items", maxItems)
			break
		}
		list = append(list, d.readScalar(item, path))
	}
	return list
}

// makeUniqueName returns name, with a numeric suffix if taken(name) is true.
func makeUniqueName(name string, taken func(string) bool) string {
	candidate := name
	for n := 2; taken(candidate); n++ {
		candidate = fmt.Sprint(name, "_", n)
	}
	return candidate
}
