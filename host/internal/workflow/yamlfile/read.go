package yamlfile

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/mcpblock/mcpblock/internal/textfile"
	"github.com/mcpblock/mcpblock/schema"
)

// MaxFileBytes bounds a workflow or params file.
const MaxFileBytes = 2 << 20

// Read parses data as YAML or JSON, regardless of the file extension. The error is [schema.Diagnostics].
func Read(file string, data []byte) (*Document, error) {
	d := &Document{File: file}
	diagnostics := d.read(data)
	for i := range diagnostics {
		diagnostics[i].File = file
	}
	if len(diagnostics) > 0 {
		return nil, diagnostics
	}
	return d, nil
}

func (d *Document) read(data []byte) (diagnostics schema.Diagnostics) {
	if d.text, diagnostics = textfile.Decode(data, MaxFileBytes); diagnostics != nil {
		return diagnostics
	}
	d.text = stripCodeFence(d.text)
	original, diagnostics := parseDocument(d.text)
	if diagnostics != nil {
		return diagnostics
	}
	if d.tree, diagnostics = expandTree(original.Content[0]); diagnostics != nil {
		return diagnostics
	}
	if d.tree.Kind != yaml.MappingNode {
		return schema.Diagnostics{{Line: d.tree.Line, Message: "expected a mapping, as in a workflow or a block's params", Remedy: schema.NewRemedy(schema.StartFromExample)}}
	}
	d.JSON = appendJSON(nil, d.tree)
	return nil
}

// stripCodeFence removes a Markdown code fence around text, preserving line numbers.
func stripCodeFence(text []byte) []byte {
	if inner, ok := bytes.CutSuffix(bytes.TrimSpace(text), []byte("\n```")); ok && bytes.HasPrefix(text, []byte("```")) {
		_, inner, _ = bytes.Cut(inner, []byte("\n"))
		return slices.Concat([]byte("\n"), inner, []byte("\n"))
	}
	return text
}

// StartsAsJSON distinguishes JSON from a YAML flow mapping, whose keys are rarely quoted.
func StartsAsJSON(text []byte) bool {
	text = bytes.TrimSpace(text)
	inner, hasBrace := bytes.CutPrefix(text, []byte("{"))
	inner = bytes.TrimSpace(inner)
	return hasBrace && bytes.HasPrefix(inner, []byte(`"`)) || bytes.HasPrefix(inner, []byte("//")) || bytes.HasPrefix(inner, []byte("/*"))
}

// parseDocument returns a document node. JSON has a parser of its own, because the
// YAML one rejects some of its escapes and long keys.
func parseDocument(text []byte) (*yaml.Node, schema.Diagnostics) {
	var jsonDiagnostics schema.Diagnostics
	if StartsAsJSON(text) {
		var standard []byte
		if standard, jsonDiagnostics = textfile.StandardizeJSON(text); jsonDiagnostics == nil {
			return &yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{parseJSONTree(standard)}}, nil
		}
	}
	document, second, err := parseYAML(text)
	hasComment := bytes.Contains(text, []byte(" #")) || bytes.Contains(text, []byte("\n#"))
	switch {
	case jsonDiagnostics != nil && (err != nil || !hasComment):
		return nil, jsonDiagnostics
	case err != nil:
		return nil, diagnoseYAMLError(text, err)
	case document == nil:
		return nil, schema.Diagnostics{{Message: "the file is empty", Remedy: schema.NewRemedy(schema.StartFromExample)}}
	case second != nil:
		return nil, textfile.ErrorAtLine(second.Line, "a second document starts here; a file must contain only one")
	}
	return document, nil
}

// parseYAML returns the first two non-empty documents.
func parseYAML(text []byte) (first, second *yaml.Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); second == nil; {
		document := new(yaml.Node)
		switch err := decoder.Decode(document); {
		case errors.Is(err, io.EOF):
			return first, nil, nil
		case err != nil:
			return nil, nil, err
		case document.Content[0].Tag == "!!null":
		case first == nil:
			first = document
		default:
			second = document
		}
	}
	return first, second, nil
}

// diagnoseYAMLError converts err to a diagnostic at the line to fix.
func diagnoseYAMLError(text []byte, err error) schema.Diagnostics {
	loadErr, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return textfile.ErrorAtLine(0, "not valid YAML: %s", err)
	}
	lineIndex := loadErr.Mark.Line - 1
	switch {
	case loadErr.Stage == yaml.ReaderStage: // this stage reports only the offset
		lineIndex = bytes.Count(text[:min(loadErr.Mark.Index, len(text))], []byte("\n"))
	case loadErr.ContextMsg != "" && !strings.Contains(loadErr.ContextMsg, "block"):
		lineIndex = loadErr.ContextMark.Line - 1 // where the quote, bracket or key was left open
	}
	lines := bytes.SplitAfter(text, []byte("\n"))
	lineIndex = min(max(lineIndex, 0), len(lines)-1)
	hint := ""
	switch line := string(lines[lineIndex]); {
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		hint = "; indent with spaces, not tabs"
	case strings.Contains(line, "\u00a0") || lineIndex > 0 && bytes.ContainsRune(lines[lineIndex-1], '\u00a0'):
		hint = "; here or just above, " + textfile.NoBreakSpaceHint
	case strings.Contains(line, "{{"):
		hint = "; " + quoteHint
	}
	return textfile.ErrorAtLine(lineIndex+1, "not valid YAML: %s%s", loadErr.Message, hint)
}

// parseJSONTree converts valid JSON to a YAML tree with line numbers.
func parseJSONTree(text []byte) *yaml.Node {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	stack := []*yaml.Node{{}}
	line, offset := 1, int64(0)
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return stack[0].Content[0]
		}
		line += bytes.Count(text[offset:decoder.InputOffset()], []byte("\n"))
		offset = decoder.InputOffset()
		n, parent := &yaml.Node{Kind: yaml.ScalarNode, Line: line}, stack[len(stack)-1]
		switch token.Kind() {
		case '}', ']':
			stack = stack[:len(stack)-1]
			continue
		case '{':
			n.Kind, stack = yaml.MappingNode, append(stack, n)
		case '[':
			n.Kind, stack = yaml.SequenceNode, append(stack, n)
		case '"':
			n.Value, n.Style = token.String(), yaml.DoubleQuotedStyle
		default:
			n.Value = token.String()
		}
		parent.Content = append(parent.Content, n)
	}
}

// findLine returns the line of path, or of its longest existing prefix.
func findLine(n *yaml.Node, path string) int {
	line := n.Line
	for path != "" {
		var next *yaml.Node
		matched := ""
		if n.Kind == yaml.SequenceNode {
			matched, _, _ = strings.Cut(path, ".")
			if i, err := strconv.Atoi(matched); err == nil && i >= 0 && i < len(n.Content) {
				next, line = n.Content[i], n.Content[i].Line
			}
		}
		// A key may contain dots, so the longest match is used.
		for key, value := range iterateMembers(n) {
			if rest, ok := strings.CutPrefix(path, key.Value); ok && (rest == "" || rest[0] == '.') && len(key.Value) > len(matched) {
				next, line, matched = value, key.Line, key.Value
			}
		}
		if next == nil {
			break
		}
		n, path = next, strings.TrimPrefix(path[len(matched):], ".")
	}
	return line
}
