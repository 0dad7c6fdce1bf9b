// Package yamlfile reads and writes workflow and params files, as YAML or JSON, and keeps their comments and layout.
package yamlfile

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/mcpblock/mcpblock/host/internal/workflow"
	"github.com/mcpblock/mcpblock/schema"
)

// Document is a file that was [Read]: a workflow, or the params of one node.
type Document struct {
	File string
	// JSON preserves the file's key order and number literals.
	JSON json.RawMessage

	text []byte     // UTF-8, with LF line endings
	tree *yaml.Node // expanded
}

// The keys of a workflow file.
var (
	fileFields = schema.Fields{
		{Key: "name", Kind: schema.Text},
		{Key: "description", Kind: schema.LongText},
		{Key: "triggers", Kind: schema.JSON},
		{Key: "nodes", Kind: schema.JSON},
	}
	nodeFields = schema.Fields{
		{Key: "id", Kind: schema.Text},
		{Key: "type", Kind: schema.Text},
		{Key: "needs", Kind: schema.List},
		{Key: "params", Kind: schema.JSON},
		{Key: "tools", Kind: schema.List},
		{Key: "position", Kind: schema.Object, Fields: schema.Fields{{Key: "x", Kind: schema.Number}, {Key: "y", Kind: schema.Number}}},
	}
	triggerFields = schema.Fields{
		{Key: "id", Kind: schema.Text},
		{Key: "type", Kind: schema.Text},
		{Key: "params", Kind: schema.JSON},
	}
)

// IsWorkflow reports whether the document is a workflow. If not, it is a params file.
func (d *Document) IsWorkflow() bool {
	for key, value := range iterateMembers(d.tree) {
		if key.Value == "nodes" || key.Value == "triggers" || slices.ContainsFunc(sequenceItems(value), func(n *yaml.Node) bool { return findMember(n, "type") != nil }) {
			return true
		}
	}
	return findMember(d.tree, "name") != nil && findMember(d.tree, "url") == nil && findMember(d.tree, "server") == nil
}

// Workflow decodes the document as a workflow, with all diagnostics in line order. Decoding is best-effort, so the
// workflow is returned despite errors. The name defaults to the file's base name.
func (d *Document) Workflow(ctx context.Context, catalog workflow.Catalog) (*workflow.Workflow, schema.Diagnostics) {
	return d.DecodeWorkflow(ctx, workflow.NewChecker(catalog), strings.TrimSuffix(filepath.Base(d.File), filepath.Ext(d.File)))
}

// Text returns the file as UTF-8 with LF line endings.
func (d *Document) Text() string { return string(d.text) }

// DecodeWorkflow is [Document.Workflow] with the name defaulting to defaultName, unless that is empty.
func (d *Document) DecodeWorkflow(ctx context.Context, checker *workflow.Checker, defaultName string) (*workflow.Workflow, schema.Diagnostics) {
	var formatErrors schema.Diagnostics
	if nodes := sequenceItems(findMember(d.tree, "nodes")); len(nodes) > 0 && findMember(nodes[0], "typeVersion") != nil {
		formatErrors.ErrorfWithRemedy("", schema.NewRemedy(schema.ImportN8N), "this is from n8n")
	} else if !d.IsWorkflow() {
		formatErrors.ErrorfWithRemedy("", schema.NewRemedy(schema.StartFromExample), "this is not a workflow, since it has no nodes")
	}
	if formatErrors != nil {
		return &workflow.Workflow{Nodes: []workflow.Node{}}, d.locateDiagnostics(formatErrors)
	}
	w, diagnostics := d.decode(ctx, checker)
	if w.Name == "" && workflow.ValidateName(defaultName) == "" {
		w.Name = defaultName
	}
	return w, d.locateDiagnostics(workflow.MergeDiagnostics(diagnostics, checker.CheckWorkflow(ctx, w)))
}

// CheckValue validates a workflow that was not read from a file, with the limits of one.
func CheckValue(ctx context.Context, catalog workflow.Catalog, w *workflow.Workflow) schema.Diagnostics {
	if _, err := encodeDocument(w); err != nil {
		diagnostics, _ := errors.AsType[schema.Diagnostics](err)
		for i := range diagnostics {
			diagnostics[i].Line = 0
		}
		return diagnostics
	}
	return workflow.NewChecker(catalog).CheckWorkflow(ctx, w)
}

// Params returns the document as the params of a node of one type.
func (d *Document) Params(ctx context.Context, catalog workflow.Catalog, blockType string) (json.RawMessage, schema.Diagnostics) {
	checker := workflow.NewChecker(catalog)
	spec, diagnostics := checker.RequireSpec(ctx, blockType)
	if diagnostics != nil {
		return nil, diagnostics
	}
	if findMember(d.tree, "mcpServers") != nil {
		return nil, d.locateDiagnostics(schema.Diagnostics{{Path: "mcpServers", Message: "this is a snippet for another client", Remedy: schema.NewRemedy(schema.ImportServer)}})
	}
	coerceToStrings(d.tree, spec.Fields)
	n := workflow.Node{Type: blockType, Params: appendJSON(nil, d.tree)}
	return n.Params, d.locateDiagnostics(checker.CheckParams(ctx, n))
}

func (d *Document) decode(ctx context.Context, checker *workflow.Checker) (*workflow.Workflow, schema.Diagnostics) {
	w := &workflow.Workflow{Nodes: []workflow.Node{}}
	diagnostics := decodeKeys(d.tree, fileFields, w)
	decodeList := func(key string, decode func(*yaml.Node) schema.Diagnostics) {
		switch list := findMember(d.tree, key); {
		case list != nil && list.Kind != yaml.SequenceNode && list.Tag != nullTag:
			diagnostics.Errorf(key, `must be a list, each item starting "- id:"`)
		case len(sequenceItems(list)) > workflow.MaxNodes:
			diagnostics.Errorf(key, "has %d items; the limit is %d", len(sequenceItems(list)), workflow.MaxNodes)
		default:
			for i, item := range sequenceItems(list) {
				diagnostics = append(diagnostics, decode(item).Under(key+"."+strconv.Itoa(i))...)
			}
		}
	}
	decodeList("nodes", func(item *yaml.Node) schema.Diagnostics {
		var n workflow.Node
		diagnostics := decodeKeys(item, nodeFields, &n)
		spec, _ := checker.FindSpec(ctx, n.Type)
		n.Params = extractParams(item, spec.Fields)
		w.Nodes = append(w.Nodes, n)
		return diagnostics
	})
	decodeList("triggers", func(item *yaml.Node) schema.Diagnostics {
		var t workflow.Trigger
		diagnostics := decodeKeys(item, triggerFields, &t)
		spec, _ := workflow.FindSpec(workflow.TriggerSpecs(), t.Type)
		t.Params = extractParams(item, spec.Fields)
		w.Triggers = append(w.Triggers, t)
		return diagnostics
	})
	return w, diagnostics
}

// decodeKeys decodes all but the JSON fields, which are checked on their own.
func decodeKeys(n *yaml.Node, fields schema.Fields, target any) schema.Diagnostics {
	coerceToStrings(n, fields)
	shallow := *n
	if n.Kind == yaml.MappingNode {
		shallow.Content = nil
	}
	for key, value := range iterateMembers(n) {
		if !slices.ContainsFunc(fields, func(f schema.Field) bool { return f.Key == key.Value && f.Kind == schema.JSON }) {
			shallow.Content = append(shallow.Content, key, value)
		}
	}
	return fields.Decode(appendJSON(nil, &shallow), target)
}

func extractParams(item *yaml.Node, fields schema.Fields) json.RawMessage {
	params := findMember(item, "params")
	if params == nil || params.Tag == nullTag {
		return nil
	}
	coerceToStrings(params, fields)
	return appendJSON(nil, params)
}

// locateDiagnostics sets the file and line of each diagnostic, sorts them by line, and truncates to workflow.MaxDiagnostics.
func (d *Document) locateDiagnostics(diagnostics schema.Diagnostics) schema.Diagnostics {
	truncated := len(diagnostics) > workflow.MaxDiagnostics
	if truncated && diagnostics.Err() != nil {
		diagnostics = slices.DeleteFunc(diagnostics, func(diagnostic schema.Diagnostic) bool { return diagnostic.Warning })
	}
	diagnostics = diagnostics[:min(len(diagnostics), workflow.MaxDiagnostics)]
	for i, diagnostic := range diagnostics {
		diagnostics[i].File, diagnostics[i].Line = d.File, findLine(d.tree, diagnostic.Path)
		key := diagnostic.Path[strings.LastIndexByte(diagnostic.Path, '.')+1:]
		if (key == "env" || key == "environment") && diagnostic.UnknownKey {
			diagnostics[i].Message, diagnostics[i].Remedy = "a file cannot set the environment", schema.NewRemedy(schema.SelectEnvironment)
		}
	}
	slices.SortStableFunc(diagnostics, func(a, b schema.Diagnostic) int { return cmp.Compare(a.Line, b.Line) })
	if truncated {
		diagnostics = append(diagnostics, schema.Diagnostic{File: d.File, Message: "too many diagnostics; the rest are omitted", Warning: true})
	}
	return diagnostics
}
