package mcptool

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/node/mcptool/internal/mcpclient"
	"github.com/mcpblock/mcpblock/schema"
)

// selection is the filter on the tools that an agent is offered.
type selection struct {
	include string
	names   []string
}

// filterTools returns the listing, and the names that match no tool.
func (s selection) filterTools(tools []mcpclient.Tool) (listing node.Listing, unmatched []string) {
	matched := make(map[string]bool, len(s.names))
	for _, name := range s.names {
		matched[name] = false
	}
	listing = node.Listing{Named: s.include == includeSelected, Tools: make([]node.Tool, 0, len(tools))}
	for _, t := range tools {
		_, named := matched[t.Name]
		if named {
			matched[t.Name] = true
		}
		switch {
		case named != listing.Named:
			listing.Unselected = append(listing.Unselected, t.Name)
		case t.InvalidReason != "":
			listing.SetAside = append(listing.SetAside, node.Withheld{Name: t.Name, Reason: t.InvalidReason})
		default:
			listing.Tools = append(listing.Tools, t.Tool)
		}
	}
	for _, name := range s.names {
		if !matched[name] {
			matched[name], unmatched = true, append(unmatched, name)
		}
	}
	return listing, unmatched
}

// checkUnmatched converts unmatched names to warnings or an error at the start of a run.
func (s selection) checkUnmatched(listing node.Listing, unmatched []string) (warnings []string, err error) {
	if len(unmatched) == 0 {
		return nil, nil
	}
	var diagnostics []string
	if s.include == includeSelected {
		known := slices.Concat(listing.Unselected, offeredNames(listing))
		for _, name := range unmatched {
			diagnostic := fmt.Sprintf("tool %q is not on the server", name)
			if suggestion := suggestToolName(name, known); suggestion != "" {
				diagnostic += fmt.Sprintf("; did you mean %q?", suggestion)
			}
			diagnostics = append(diagnostics, diagnostic)
		}
		return nil, node.Errorf(node.ToolNotFound, "%s", strings.Join(diagnostics, "\n"))
	}

	// Compare only with offered tools: one that is already excluded by its exact name is not exposed.
	exposed := offeredNames(listing)
	for _, name := range unmatched {
		if suggestion := suggestToolName(name, exposed); suggestion != "" {
			diagnostics = append(diagnostics, fmt.Sprintf("tools: %q matches no tool, so %q would be offered; did you mean %[2]q?", name, suggestion))
		} else {
			warnings = append(warnings, fmt.Sprintf("tools: %q is excluded, but the server has no such tool", name))
		}
	}
	if diagnostics != nil {
		return nil, node.Errorf(node.InvalidParams, "%s", strings.Join(diagnostics, "\n"))
	}
	return warnings, nil
}

func offeredNames(listing node.Listing) []string {
	names := make([]string, 0, len(listing.Tools)+len(listing.SetAside))
	for _, t := range listing.Tools {
		names = append(names, t.Name)
	}
	for _, t := range listing.SetAside {
		names = append(names, t.Name)
	}
	return names
}

// suggestToolName returns the tool that name probably refers to, or "". It detects a misspelling, the prefixed name
// that a model sees, several names on one line, and a wildcard pattern.
func suggestToolName(name string, tools []string) string {
	if nearest := schema.FindNearest(name, tools); nearest != "" {
		return nearest
	}
	if _, unprefixed, prefixed := strings.Cut(name, "__"); prefixed {
		if nearest := schema.FindNearest(unprefixed, tools); nearest != "" {
			return nearest
		}
	}
	substrings := strings.FieldsFunc(name, func(r rune) bool {
		return r == ',' || r == ';' || unicode.IsSpace(r) || strings.ContainsRune(`"'[]`, r)
	})
	for _, tool := range tools {
		if slices.ContainsFunc(substrings, func(word string) bool { return matchesPattern(word, tool) }) {
			return tool
		}
	}
	return ""
}

func matchesPattern(word, tool string) bool {
	before, after, pattern := strings.Cut(word, "*")
	if !pattern {
		return word == tool
	}
	return strings.HasPrefix(tool, strings.TrimSuffix(before, ".")) && strings.Contains(tool, strings.Trim(after, ".*"))
}
