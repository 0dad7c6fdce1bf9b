package validator

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mcpblock/mcpblock/schema/internal/strictjson"
	"github.com/mcpblock/mcpblock/schema/internal/textformat"
)

// baseURL is the URL that a schema is compiled under. Nothing is ever loaded from it.
const baseURL = "schema://tool/"

// compiledSchema is a compiled schema. It runs one validation at a time, since its subschemas share one budget.
type compiledSchema struct {
	root   *jsonschema.Schema
	budget validationBudget
}

func compileSchema(text json.RawMessage) (v *compiledSchema, err error) {
	defer func() {
		if r := recover(); r != nil {
			v, err = nil, newUnusableError("%v", r)
		}
	}()
	if err := checkSize(text); err != nil {
		return nil, err
	}
	doc, err := strictjson.Decode(text)
	if err != nil {
		return nil, newUnusableError("%v", err)
	}
	normalized := normalizeSchema(doc)
	if normalized.nonstandardRefCount > maxNonstandardRefs {
		return nil, newUnusableError("it references %d subschemas outside $defs and definitions; the limit is %d", normalized.nonstandardRefCount, maxNonstandardRefs)
	}

	v = new(compiledSchema)
	c := jsonschema.NewCompiler()
	c.UseLoader(nil) // the default one reads files
	c.UseRegexpEngine(v.budget.compilePattern)
	c.DefaultDraft(normalized.draft)
	if err = c.AddResource(baseURL, doc); err == nil {
		v.root, err = c.Compile(baseURL)
	}
	if err != nil {
		return nil, wrapCompileError(err)
	}

	subschemas := map[*jsonschema.Schema]bool{}
	collectSubschemas(v.root, subschemas)
	for _, anchor := range normalized.anchors { // a $dynamicRef can resolve to these without a static reference
		if s, err := c.Compile(baseURL + anchor); err == nil {
			collectSubschemas(s, subschemas)
		}
	}
	onPath := map[*jsonschema.Schema]bool{}
	for s := range subschemas {
		if cycle := findCycle(s, onPath); cycle != nil {
			return nil, newUnusableError("%s has an infinite reference cycle", textformat.Truncate(stripBaseURL(cycle.Location)))
		}
		v.budget.instrumentSchema(s)
	}
	return v, nil
}

func wrapCompileError(err error) error {
	if e, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return newUnusableError("its $ref or $schema names %q, which is neither part of it nor a known draft; other documents are never loaded", textformat.Truncate(stripBaseURL(e.URL)))
	}
	if e, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if invalid, ok := errors.AsType[*jsonschema.ValidationError](e.Err); ok {
			return newUnusableError("%s", strings.Join(formatViolations(invalid), "; "))
		}
	}
	if e, ok := errors.AsType[*jsonschema.JSONPointerNotFoundError](err); ok {
		return newUnusableError("its $ref %q cannot be resolved", textformat.Truncate(stripBaseURL(e.URL)))
	}
	return newUnusableError("%s", textformat.Truncate(stripBaseURL(err.Error())))
}

func stripBaseURL(text string) string { return strings.ReplaceAll(text, baseURL, "") }

func collectSubschemas(s *jsonschema.Schema, subschemas map[*jsonschema.Schema]bool) {
	if s == nil || subschemas[s] {
		return
	}
	subschemas[s] = true
	for _, next := range slices.Concat(listInPlaceSubschemas(s), listChildSubschemas(s)) {
		collectSubschemas(next, subschemas)
	}
}

// findCycle returns a schema that recursively applies itself to the same value. onPath is true for a schema
// while it is being visited, and false once it is known to be acyclic.
func findCycle(s *jsonschema.Schema, onPath map[*jsonschema.Schema]bool) *jsonschema.Schema {
	if visiting, seen := onPath[s]; visiting {
		return s
	} else if seen || s == nil {
		return nil
	}
	onPath[s] = true
	for _, next := range listInPlaceSubschemas(s) {
		if cycle := findCycle(next, onPath); cycle != nil {
			return cycle
		}
	}
	onPath[s] = false
	return nil
}

// listInPlaceSubschemas lists the schemas that apply to the same value as s. Some are nil.
func listInPlaceSubschemas(s *jsonschema.Schema) []*jsonschema.Schema {
	list := slices.Concat([]*jsonschema.Schema{s.Ref, s.Not, s.If, s.Then, s.Else}, s.AllOf, s.AnyOf, s.OneOf)
	for _, dependency := range s.Dependencies {
		list = append(list, extractSchemas(dependency)...)
	}
	return slices.AppendSeq(list, maps.Values(s.DependentSchemas))
}

// listChildSubschemas returns the remaining subschemas of s. Some are nil.
func listChildSubschemas(s *jsonschema.Schema) []*jsonschema.Schema {
	list := slices.Concat(
		[]*jsonschema.Schema{s.RecursiveRef, s.PropertyNames, s.UnevaluatedProperties, s.Contains, s.Items2020, s.UnevaluatedItems},
		s.PrefixItems, extractSchemas(s.Items), extractSchemas(s.AdditionalItems), extractSchemas(s.AdditionalProperties))
	if s.DynamicRef != nil {
		list = append(list, s.DynamicRef.Ref)
	}
	return slices.AppendSeq(slices.AppendSeq(list, maps.Values(s.Properties)), maps.Values(s.PatternProperties))
}

func extractSchemas(keyword any) []*jsonschema.Schema {
	if s, ok := keyword.(*jsonschema.Schema); ok {
		return []*jsonschema.Schema{s}
	}
	list, _ := keyword.([]*jsonschema.Schema)
	return list
}
