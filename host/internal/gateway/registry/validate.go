package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

const (
	maxNameLength = 64
	// maxVariableBytes leaves room for a certificate chain, and is below what any system lets a process have.
	maxVariableBytes = 32 << 10
)

// validatePlan normalizes p and returns diagnostics plus any errors that it finds. It validates only changed fields,
// so that a server with invalid settings can still be disabled.
func (reg *Registry) validatePlan(ctx context.Context, a access.Actor, p *plan, diagnostics schema.Diagnostics) error {
	old, next := p.old, p.next
	next.Name, next.URL = strings.TrimSpace(next.Name), strings.TrimSpace(next.URL)
	if n := utf8.RuneCountInString(next.Name); n == 0 || n > maxNameLength || strings.Trim(next.Name, ".") == "" || strings.Contains(next.Name, "{{") ||
		!utf8.ValidString(next.Name) || strings.ContainsFunc(next.Name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		diagnostics.Errorf("name", "must be 1 to %d printable characters, such as Production GitHub", maxNameLength)
	}
	if p.auth != nil && p.auth.Type == NoAuth {
		if next.Connection != "" || !reflect.DeepEqual(*p.auth, Auth{Type: NoAuth}) {
			diagnostics.Errorf("auth.type", "is none, so there can be no connection or secret")
		}
		p.auth = nil
	}
	if p.variables != nil {
		next.Variables = slices.Sorted(maps.Keys(p.variables))
	}
	if local := old.Command != nil || next.Command != nil; local && (p.changesConnectivity() || old.Disabled && !next.Disabled) {
		if err := a.Require(access.ManageLocalServers); err != nil {
			return err
		}
	}
	switch {
	case (next.URL == "") == (next.Command == nil):
		diagnostics.Errorf("url", "give either a url, for a remote server, or a command, for a local one")
	case !p.changesConnectivity():
	case next.Command != nil:
		p.checkLocal(&diagnostics)
	default:
		if err := reg.checkRemote(ctx, a, p, &diagnostics); err != nil {
			return err
		}
	}
	if err := reg.checkRules(ctx, p, &diagnostics); err != nil {
		return err
	}
	if next.URL != old.URL || next.URLRedacted && len(p.variables) > 0 {
		next.AdminApproved = next.URL != "" && a.Can(access.Administer)
	}
	return diagnostics.Err()
}

func (reg *Registry) checkRemote(ctx context.Context, a access.Actor, p *plan, diagnostics *schema.Diagnostics) error {
	s := p.next
	s.Transport = cmp.Or(s.Transport, "http")
	if len(s.Variables) > 0 {
		diagnostics.Errorf("variables", "are for a local server")
	}
	// The mcp-tool block validates the URL and headers and detects definite secrets.
	params, _ := json.Marshal(struct {
		URL       string            `json:"url"`
		Transport string            `json:"transport"`
		Headers   map[string]string `json:"headers,omitempty"`
	}{s.URL, s.Transport, s.Headers})
	block, err := reg.plugins.Block(ctx, ToolBlockType)
	if err != nil {
		return err
	}
	config, err := block.Configure(ctx, params)
	if err != nil {
		return err
	}
	*diagnostics = append(*diagnostics, config.Diagnostics...)
	valid := config.Diagnostics.Err() == nil
	if valid {
		p.checkHeaders(diagnostics)
		p.extractURLSecrets(diagnostics)
	}
	if p.auth != nil {
		return a.Require(access.ManageConnections)
	} else if s.Connection == "" || !valid {
		return nil
	}
	return reg.checkConnection(ctx, a, p, diagnostics)
}

func (p *plan) checkLocal(diagnostics *schema.Diagnostics) {
	s, c := p.next, p.next.Command
	if s.Transport != "" || len(s.Headers) > 0 || s.Connection != "" || p.auth != nil {
		diagnostics.Errorf("command", "a local server has no transport, headers or connection; give it its secrets as variables")
	}
	c.Path, c.Dir = strings.TrimSpace(c.Path), strings.TrimSpace(c.Dir)
	switch {
	case c.Path == "":
		diagnostics.Errorf("command.path", "must name the program to start, such as npx")
	case strings.Contains(c.Path, " -") && len(c.Args) == 0:
		diagnostics.Errorf("command.path", "is started without a shell, so it must be the program alone; pass its arguments separately")
	case strings.HasPrefix(c.Path, "~/") || c.Dir == "" && filepath.Base(c.Path) != c.Path:
		c.Path = toAbsolutePath(c.Path)
	}
	if c.Dir != "" {
		c.Dir = toAbsolutePath(c.Dir)
	}
	if strings.ContainsRune(c.Path+c.Dir+strings.Join(c.Args, ""), 0) {
		diagnostics.Errorf("command", "contains a NUL character, which is not allowed in path, args or dir")
	}
	for _, name := range s.Variables {
		if name == "" || strings.ContainsFunc(name, func(r rune) bool { return r == '=' || r == ' ' || !unicode.IsPrint(r) }) {
			diagnostics.Errorf("variables", "a variable's name is one word such as API_TOKEN, without its value")
		} else if value := p.variables[name]; len(value) > maxVariableBytes || strings.ContainsRune(value, 0) || !utf8.ValidString(value) {
			diagnostics.Errorf("variables."+name, "must be a UTF-8 string of at most %d bytes, without NUL characters", maxVariableBytes)
		}
	}
	for _, name := range p.old.Variables {
		if !slices.Contains(s.Variables, name) && c.refersTo(name) {
			diagnostics.Errorf("removeVariables", "an argument still refers to ${%s}", name)
		}
	}
}

// toAbsolutePath expands ~ and makes path independent of the working directory.
func toAbsolutePath(path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return filepath.Join(home, path[1:])
	}
	if absolute, err := filepath.Abs(path); err == nil && !strings.Contains(path, `:\`) {
		return absolute
	}
	return path
}

func (reg *Registry) checkRules(ctx context.Context, p *plan, diagnostics *schema.Diagnostics) error {
	old, next := p.old, p.next
	next.Selection.normalizeTools(diagnostics)
	next.Floor.normalizeDefaults("floor", diagnostics)
	for _, name := range slices.Sorted(maps.Keys(next.ToolFloors)) {
		floor := next.ToolFloors[name]
		floor.normalizeDefaults("toolFloors."+name, diagnostics)
		if next.ToolFloors[name] = floor; floor == (Floor{}) {
			delete(next.ToolFloors, name)
		}
	}
	if !reflect.DeepEqual(old.Limits, next.Limits) {
		if err := next.Limits.Check(ctx, reg.db, diagnostics); err != nil {
			return err
		}
	}
	if reflect.DeepEqual(old.Selection, next.Selection) && maps.Equal(old.ToolFloors, next.ToolFloors) {
		return nil
	}
	l, err := reg.loadListing(ctx, old)
	*diagnostics = append(*diagnostics, next.findTypos(l)...)
	return err
}

func (s *Selection) normalizeTools(diagnostics *schema.Diagnostics) {
	s.Include = cmp.Or(s.Include, All)
	for i, name := range s.Tools {
		s.Tools[i] = strings.TrimSpace(name)
	}
	slices.Sort(s.Tools)
	s.Tools = slices.DeleteFunc(slices.Compact(s.Tools), func(name string) bool { return name == "" })
	switch named := len(s.Tools) > 0; {
	case !slices.Contains([]Include{All, None, Selected, Except}, s.Include):
		diagnostics.Errorf("selection.include", "must be all, none, selected or except")
	case named && (s.Include == All || s.Include == None):
		diagnostics.Errorf("selection.tools", "would be ignored with include: %s; set include to selected or except", s.Include)
	case !named && s.Include == Selected:
		s.Include = None
	case !named && s.Include == Except:
		s.Include = All
	}
}

func (f *Floor) normalizeDefaults(path string, diagnostics *schema.Diagnostics) {
	if f.Effect == node.Auto {
		f.Effect = ""
	} else if f.Effect != "" && f.Effect != node.Read && f.Effect != node.Write {
		diagnostics.Errorf(path+".effect", "must be auto, read or write")
	}
	if f.Approval == node.ByEnvironment {
		f.Approval = ""
	} else if f.Approval != "" && f.Approval != node.Always && f.Approval != node.Never {
		diagnostics.Errorf(path+".approval", "must be environment, always or never")
	}
}
