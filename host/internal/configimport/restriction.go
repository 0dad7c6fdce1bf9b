package configimport

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

func (d *document) applyInclude(s *Server, value gjson.Result, path string) {
	if value.IsObject() { // each tool's name, to whether it is offered
		for _, e := range d.readEntries(value, path) {
			if !e.value.IsBool() {
				d.addError(e.value, path, "settings for single tools cannot be kept; write the choice as includeTools or excludeTools")
			} else if !e.value.Bool() {
				d.excludeTool(s, e.key, e.value, path)
			}
		}
		return
	}
	names := d.readList(value, path)
	if slices.Contains(names, "*") {
		return
	}
	for _, name := range names {
		d.requireName(name, value, path)
	}
	if s.Include != nil {
		names = slices.DeleteFunc(names, func(name string) bool { return !slices.Contains(s.Include, name) })
	}
	s.Include = names
}

func (d *document) applyExclude(s *Server, value gjson.Result, path string) {
	for _, name := range d.readList(value, path) {
		d.excludeTool(s, name, value, path)
	}
}

func (d *document) excludeTool(s *Server, tool string, at gjson.Result, path string) {
	if tool == "*" {
		s.Include = []string{}
	} else if d.requireName(tool, at, path); !slices.Contains(s.Exclude, tool) {
		s.Exclude = append(s.Exclude, tool)
	}
}

func (d *document) requireName(tool string, at gjson.Result, path string) {
	if strings.TrimSpace(tool) != tool || tool == "" || strings.ContainsAny(tool, "*?[(${<,") {
		d.addError(at, path, "%.80q is not the name of one tool, and a pattern cannot be kept; list the tools one by one", tool)
	}
}

// applyRestrictions applies what a settings file says about a server outside the server's own object.
func (d *document) applyRestrictions(settings gjson.Result, s *Server) {
	names := func(path string) []string {
		if value := settings.Get(path); value.IsArray() {
			return d.readList(value, path)
		}
		return nil
	}
	for _, path := range []string{"mcp.excluded", "excludeMCPServers", "disabledMcpServers", "disabledMcpjsonServers"} {
		s.Disabled = s.Disabled || slices.Contains(names(path), s.Name)
	}
	for _, path := range []string{"mcp.allowed", "allowMCPServers"} {
		allowed := names(path)
		s.Disabled = s.Disabled || allowed != nil && !slices.Contains(allowed, s.Name)
	}
	// Gemini CLI mixes its own tools, some with arguments, and those of servers.
	for _, path := range []string{"excludeTools", "tools.exclude"} {
		for _, name := range names(path) {
			if tool, hasPrefix := strings.CutPrefix(name, s.Name+"__"); hasPrefix || !strings.Contains(name, "__") && !strings.Contains(name, "(") {
				d.excludeTool(s, tool, settings.Get(path), path)
			}
		}
	}
	// Claude Code.
	for _, rule := range names("permissions.deny") {
		if rule == "mcp__"+s.Name || rule == "mcp__*" {
			s.Include = []string{}
		} else if tool, hasPrefix := strings.CutPrefix(rule, "mcp__"+s.Name+"__"); hasPrefix {
			d.excludeTool(s, tool, settings.Get("permissions.deny"), "permissions.deny")
		}
	}
	// OpenCode.
	for name, offered := range settings.Get("tools").ForEach {
		if tool, hasPrefix := strings.CutPrefix(name.Str, s.Name); hasPrefix && offered.Type == gjson.False && (tool == "*" || strings.HasPrefix(tool, "_")) {
			d.excludeTool(s, strings.TrimPrefix(tool, "_"), offered, "tools")
		}
	}
	// Zed, where a tool that any profile turns off stays off.
	for _, profile := range settings.Get("agent.profiles").ForEach {
		if tools := profile.Get("context_servers." + gjson.Escape(s.Name) + ".tools"); tools.IsObject() {
			d.applyInclude(s, tools, "agent.profiles")
		}
	}
}
