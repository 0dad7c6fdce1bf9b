package yamlfile

import (
	"bytes"
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"

	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/workflow"
	"github.com/mcpblock/mcpblock/schema"
)

// FormatWorkflow serializes w as YAML. It preserves as much of previousSource as possible, and verifies each candidate by
// parsing it again.
func FormatWorkflow(ctx context.Context, checker *workflow.Checker, w *workflow.Workflow, previousSource string) (string, error) {
	encoded, err := encodeDocument(w)
	if err != nil {
		return "", err
	}
	after, diagnostics := encoded.normalize(ctx, checker)
	if err := diagnostics.Err(); err != nil {
		return "", err
	}
	roundTrips := func(text []byte) bool {
		d, err := Read("", text)
		if err != nil {
			return false
		}
		tree, diagnostics := d.normalize(ctx, checker)
		return diagnostics == nil && equalNodes(tree, after)
	}
	if d, err := Read("", []byte(previousSource)); err == nil {
		before, diagnostics := d.normalize(ctx, checker)
		if diagnostics == nil && equalNodes(before, after) {
			return string(d.text), nil
		}
		for _, r := range []treeUpdater{{keepAnchors: true}, {}} {
			document, _, _ := parseYAML(d.text)
			if document == nil || StartsAsJSON(d.text) {
				break
			}
			markBlankLines(document, bytes.Split(d.text, []byte("\n")))
			document.Content[0] = r.updateNode(document.Content[0], before, after, false)
			if text := encodeYAML(document); roundTrips(text) {
				return string(text), nil
			}
		}
	}
	if text := encodeYAML(copyWithStyles(after)); roundTrips(text) {
		return string(text), nil
	}
	return string(encoded.text), nil
}

// encodeDocument encodes w and parses the result, which applies the limits of a file. The error is [schema.Diagnostics].
func encodeDocument(w *workflow.Workflow) (*Document, error) {
	encoded, err := database.Encode(w)
	if err != nil {
		return nil, schema.Diagnostics{{Message: "the workflow is not JSON: " + err.Error()}}
	}
	return Read("", encoded)
}

// normalize returns the canonical tree of the document's workflow, and diagnostics for content that a [workflow.Workflow] cannot
// represent.
func (d *Document) normalize(ctx context.Context, checker *workflow.Checker) (*yaml.Node, schema.Diagnostics) {
	w, diagnostics := d.decode(ctx, checker)
	encoded, _ := database.Encode(w) // it was made from JSON
	tree, _ := expandTree(parseJSONTree(encoded))
	return tree, diagnostics
}

// FormatYAML formats a JSON value as idiomatic YAML.
func FormatYAML(value json.RawMessage) ([]byte, error) {
	d, err := Read("", value)
	if err != nil {
		return nil, err
	}
	return encodeYAML(copyWithStyles(d.tree)), nil
}

func equalNodes(a, b *yaml.Node) bool {
	return a != nil && b != nil && a.Kind == b.Kind && a.Tag == b.Tag && a.Value == b.Value && slices.EqualFunc(a.Content, b.Content, equalNodes)
}

// copyWithStyles copies an expanded tree and sets the styles for the YAML encoder.
func copyWithStyles(n *yaml.Node) *yaml.Node {
	out := &yaml.Node{Kind: n.Kind, Value: n.Value}
	if n.Tag == stringTag {
		out.Tag, out.Style = stringTag, selectStyle(n.Value)
	}
	width := 0
	for _, child := range n.Content {
		child = copyWithStyles(child)
		out.Content = append(out.Content, child)
		if width += len(child.Value) + 2; child.Kind != yaml.ScalarNode || child.Style == yaml.LiteralStyle {
			width += lineWidth
		}
	}
	if isPosition := len(n.Content) == 4 && findMember(n, "x") != nil; width < lineWidth && (n.Kind == yaml.SequenceNode || isPosition) {
		out.Style = yaml.FlowStyle
	}
	return out
}

const lineWidth = 80

func selectStyle(text string) yaml.Style {
	tag, _ := resolveScalar(&yaml.Node{Value: text})
	// The encoder corrupts a block scalar with leading whitespace, and Unicode line separators unless double-quoted.
	needsEscaping := strings.TrimLeftFunc(text, unicode.IsSpace) != text || strings.ContainsAny(text, "\u0085\u2028\u2029")
	switch {
	case strings.Contains(text, "\n") && !needsEscaping:
		return yaml.LiteralStyle
	case needsEscaping || tag != stringTag || text == "<<" || strings.Contains(text, "{{"):
		return yaml.DoubleQuotedStyle
	}
	return 0
}

// blankLineMarker is a placeholder comment for a blank line, which the YAML tree cannot represent.
const blankLineMarker = "#\uf8ff"

func markBlankLines(n *yaml.Node, lines [][]byte) {
	for i, child := range n.Content {
		previousLine := child.Line - 2
		if child.HeadComment != "" {
			previousLine -= strings.Count(child.HeadComment, "\n") + 1
		}
		startsEntry := n.Kind == yaml.SequenceNode || n.Kind == yaml.MappingNode && i%2 == 0
		if startsEntry && i > 0 && n.Style&yaml.FlowStyle == 0 && previousLine >= 0 && previousLine < len(lines) && len(bytes.TrimSpace(lines[previousLine])) == 0 {
			child.HeadComment = strings.TrimSuffix(blankLineMarker+"\n"+child.HeadComment, "\n")
		}
		markBlankLines(child, lines)
	}
}

// encodeYAML returns nil if root cannot be encoded.
func encodeYAML(root *yaml.Node) []byte {
	// The encoder would escape an emoji, turning a block scalar into one long line. Each emoji is therefore temporarily
	// replaced by a private-use character that the tree does not contain.
	usedRunes := map[rune]bool{}
	walkTree(root, func(n *yaml.Node) {
		for _, r := range n.Value + n.HeadComment + n.LineComment + n.FootComment {
			usedRunes[r] = true
		}
	})
	var encodePairs, decodePairs []string
	placeholder := '\ue000'
	for r := range usedRunes {
		for usedRunes[placeholder] {
			placeholder++
		}
		if r > 0xffff && unicode.IsPrint(r) && placeholder < '\uf8ff' {
			encodePairs, decodePairs = append(encodePairs, string(r), string(placeholder)), append(decodePairs, string(placeholder), string(r))
			placeholder++
		}
	}
	replacer := strings.NewReplacer(encodePairs...)
	walkTree(root, func(n *yaml.Node) {
		if !strings.HasPrefix(n.Value, "\ufeff") { // which makes the encoder escape every character
			n.Value = replacer.Replace(n.Value)
		}
		if n.Tag == "!!merge" {
			n.Tag = "" // otherwise the encoder emits the tag
		}
	})

	text, err := yaml.Dump(root, yaml.WithV3Defaults(), yaml.WithIndent(2), yaml.WithLineWidth(-1))
	if err != nil {
		return nil
	}
	return regexp.MustCompile(`(?m)^ *`+blankLineMarker+`$`).ReplaceAll([]byte(strings.NewReplacer(decodePairs...).Replace(string(text))), nil)
}

func walkTree(n *yaml.Node, visit func(*yaml.Node)) {
	visit(n)
	for _, child := range n.Content {
		walkTree(child, visit)
	}
}
