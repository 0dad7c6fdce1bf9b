package workflow

import (
	"context"
	"slices"
	"strings"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// Checker validates workflows and params against a catalog. It loads the block specs lazily and once, since that may
// start plugins, so use one for each operation.
type Checker struct {
	catalog    Catalog
	blockSpecs []node.Spec
}

// NewChecker returns a checker for the types in catalog.
func NewChecker(catalog Catalog) *Checker { return &Checker{catalog: catalog} }

// FindSpec returns the spec of a type of node, main or sub-block.
func (c *Checker) FindSpec(ctx context.Context, nodeType string) (node.Spec, bool) {
	if t := FindMainType(c.catalog, nodeType); t != nil {
		return t.Spec, true
	}
	if c.blockSpecs == nil {
		c.blockSpecs = c.catalog.Specs(ctx)
	}
	return FindSpec(c.blockSpecs, nodeType)
}

// RequireSpec is [Checker.FindSpec] with diagnostics for an unknown type: a typo, or a missing or failed plugin.
func (c *Checker) RequireSpec(ctx context.Context, nodeType string) (spec node.Spec, diagnostics schema.Diagnostics) {
	spec, found := c.FindSpec(ctx, nodeType)
	if found {
		return spec, nil
	}
	types := listTypes(slices.Concat(ListMainSpecs(c.catalog), c.blockSpecs))
	if hint := schema.DidYouMean(nodeType, types); hint != "" {
		diagnostics.Errorf("", "unknown type %.80q%s", nodeType, hint)
	} else if nodeType == "" {
		diagnostics.Errorf("", "is required; use one of %s", strings.Join(types, ", "))
	} else if _, err := c.catalog.Configure(ctx, nodeType, defaultToEmptyObject(nil)); err != nil {
		diagnostics.Errorf("", "%s; the types are %s", node.AsError(err, node.InvalidParams).Message, strings.Join(types, ", "))
	} else {
		diagnostics.Errorf("", "the block %.80q provides no spec", nodeType)
	}
	return spec, diagnostics
}

// formatMainTypes lists the main types that satisfy include, as in "a, b or c".
func (c *Checker) formatMainTypes(conjunction string, include func(NodeType) bool) string {
	var names []string
	for _, t := range c.catalog.MainTypes() {
		if include(t) {
			names = append(names, t.Spec.Type)
		}
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " " + conjunction + " " + names[last]
	}
	return strings.Join(names, "")
}

// MergeDiagnostics appends secondary to primary, omitting each diagnostic for which primary has an error at the same
// path or a parent path.
func MergeDiagnostics(primary, secondary schema.Diagnostics) schema.Diagnostics {
	reported := map[string]bool{}
	for _, diagnostic := range primary {
		reported[diagnostic.Path] = reported[diagnostic.Path] || !diagnostic.Warning
	}
	return append(primary, slices.DeleteFunc(secondary, func(diagnostic schema.Diagnostic) bool {
		for path := diagnostic.Path; path != ""; path = path[:max(0, strings.LastIndexByte(path, '.'))] {
			if reported[path] {
				return true
			}
		}
		return false
	})...)
}
