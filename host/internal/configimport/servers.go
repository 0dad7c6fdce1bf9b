package configimport

import (
	"cmp"
	"net/url"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/schema"
)

// Server is one server of a snippet. It has a URL or a Command. Do not store it while it has Placeholders; see
// [Server.Fill].
type Server struct {
	Name string `json:"name"`

	URL string `json:"url,omitempty"`
	// Transport is "http" or "sse", with a URL.
	Transport string            `json:"transport,omitempty"`
	Headers   map[string]string `json:"headers,omitempty"`

	Command string `json:"command,omitempty"`
	// In Args, ${NAME} refers to a variable of Env.
	Args []string          `json:"args,omitempty"`
	Env  map[string]string `json:"env,omitempty"`
	Dir  string            `json:"dir,omitempty"`

	Disabled bool `json:"disabled,omitempty"`
	// Include is nil for every tool, and empty for none. Exclude applies on top of it.
	Include []string `json:"include,omitzero"`
	Exclude []string `json:"exclude,omitempty"`

	Placeholders []Placeholder `json:"placeholders,omitempty"`
	// Notes say what was left out or assumed.
	Notes []string `json:"notes,omitempty"`
}

const (
	maxServers     = 200
	maxServerBytes = 512 << 10
)

// ParseServers returns the servers in a snippet or a whole settings file, in order,
// and at least one. The error is schema.Diagnostics.
func ParseServers(data []byte) ([]Server, error) {
	d, err := parseDocument(data)
	if err != nil {
		return nil, err
	}
	var servers []Server
	var extensions []string
	listed := d.findServers(d.root, 0)
	if len(listed) == 0 {
		listed = d.findTopLevelServers()
	}
	size := 0
	for _, l := range listed {
		size += len(l.value.Raw)
	}
	if len(listed) > maxServers || size > maxServerBytes {
		d.addError(d.root, "", "the limit is %d servers, of %d KiB in all; paste fewer", maxServers, maxServerBytes>>10)
		listed = nil
	}
	for _, l := range listed {
		if l.value.IsObject() && !isServer(l.value) && (l.value.Get("source").Str == "extension" || l.value.Get("settings").Exists()) {
			extensions = append(extensions, sanitizeText(l.key)+" was left out: an editor's extension starts it, so there is no command to copy")
			continue
		}
		s := d.parseServer(l.entry)
		d.applyRestrictions(l.settings, &s)
		s.findPlaceholders(l.settings.Get("inputs"))
		// A file with several projects may give one name to several servers.
		if !slices.ContainsFunc(servers, func(other Server) bool { return reflect.DeepEqual(s, other) }) {
			s.Name = makeUniqueName(s.Name, func(name string) bool {
				return slices.ContainsFunc(servers, func(other Server) bool { return other.Name == name })
			})
			servers = append(servers, s)
		}
	}
	switch {
	case len(d.diagnostics) > 0:
	case len(servers) > 0:
		servers[0].Notes = append(servers[0].Notes, extensions...)
		return servers, nil
	case len(extensions) > 0:
		d.addError(d.root, "", "%s", extensions[0])
	case d.root.Get("nodes").IsArray():
		d.addDiagnostic(d.root, false, "", schema.NewRemedy(schema.ImportN8N), "this is an n8n export, not a server configuration")
	default:
		d.addError(d.root, "", `the input contains no server; expected "mcpServers", or an object with a "command" or a "url"`)
	}
	return nil, d.diagnostics
}

// serverEntry is a server's name and object, with the settings that hold its list.
type serverEntry struct {
	entry
	settings gjson.Result
}

// findServers searches the keys under which MCP clients store their server lists.
func (d *document) findServers(settings gjson.Result, depth int) (found []serverEntry) {
	if !settings.IsObject() || depth > 3 {
		return nil
	}
	for key, value := range settings.ForEach {
		switch name := normalizeKey(key.Str); {
		case len(found) > maxServers:
			return found
		case strings.HasPrefix(name, "disabled"), strings.HasPrefix(name, "enabled"), strings.HasPrefix(name, "allow"), strings.HasPrefix(name, "exclude"), isServer(value):
		case name == "servers", name == "contextservers", strings.HasSuffix(name, "mcpservers"), name == "mcp" && containsServer(value):
			found = append(found, d.readServerList(value, key.Str, settings)...)
		case name == "mcp", name == "settings", name == "customizations", name == "vscode":
			found = append(found, d.findServers(value, depth+1)...)
		case name == "projects":
			for _, project := range value.ForEach {
				found = append(found, d.findServers(project, depth+1)...)
			}
		}
	}
	return found
}

func (d *document) findTopLevelServers() []serverEntry {
	switch {
	case isServer(d.root):
		return []serverEntry{{entry{d.root.Get("name").Str, d.root}, gjson.Result{}}}
	case containsServer(d.root):
		return d.readServerList(d.root, "", gjson.Result{})
	}
	return nil
}

func (d *document) readServerList(list gjson.Result, key string, settings gjson.Result) (found []serverEntry) {
	if !list.IsArray() {
		for _, e := range d.readEntries(list, key) {
			found = append(found, serverEntry{e, settings})
		}
		return found
	}
	for _, item := range list.ForEach {
		found = append(found, serverEntry{entry{item.Get("name").Str, item}, settings})
	}
	return found
}

func isServer(value gjson.Result) bool {
	for key, item := range value.ForEach {
		switch role := keyRoles[normalizeKey(key.Str)]; {
		case role == roleURL && item.Type == gjson.String,
			role == roleCommand && (!item.IsObject() || item.Get("path").Exists()),
			role == roleTransport && (item.Get("command").Exists() || item.Get("url").Exists()):
			return true
		}
	}
	return false
}

// containsServer reports whether one of the items of a list or an object is a server.
func containsServer(value gjson.Result) bool {
	for _, item := range value.ForEach {
		if isServer(item) {
			return true
		}
	}
	return false
}

// normalizeKey makes includeTools, include_tools and include-tools one key.
func normalizeKey(key string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == '.' {
			return -1
		}
		return r
	}, strings.ToLower(key))
}

// inferName names a server after its package, its program or its host.
func (s *Server) inferName() string {
	if u, err := url.Parse(s.URL); err == nil && u.Hostname() != "" {
		host := u.Hostname()
		for _, prefix := range []string{"www.", "api.", "mcp."} {
			host = strings.TrimPrefix(host, prefix)
		}
		if name, _, _ := strings.Cut(host, "."); strings.Trim(name, "0123456789:") != "" {
			return name
		}
		return "server"
	}
	base := func(file string) string { return path.Base(strings.ReplaceAll(file, `\`, "/")) }
	name := strings.TrimSuffix(strings.TrimSuffix(base(cmp.Or(s.Command, "server")), ".exe"), ".cmd")
	// What follows any other flag could be its secret value.
	args := slices.DeleteFunc(slices.Clone(s.Args), func(arg string) bool { return arg == "-y" || arg == "--yes" })
	if slices.Contains([]string{"npx", "bunx", "uvx"}, name) && len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		name, _, _ = strings.Cut(base(args[0]), "@")
	}
	return cmp.Or(name, "server")
}
