package registry

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/node"
)

// Settings is a server's configuration without its secrets. A remote server has a URL and a local one a Command.
type Settings struct {
	Name string `json:"name"`
	// Preset is the id of the preset that fills in what is left out.
	Preset string `json:"preset,omitempty"`

	URL string `json:"url,omitempty"`
	// Transport is "http", the default, or "sse".
	Transport string `json:"transport,omitempty"`
	// Headers are extra headers that hold no secret.
	Headers    map[string]string `json:"headers,omitempty"`
	Connection string            `json:"connection,omitempty"`

	Command *Command `json:"command,omitempty"`

	Disabled  bool      `json:"disabled,omitempty"`
	Selection Selection `json:"selection,omitzero"`
	// Floor holds for every tool, and ToolFloors add to it by the tool's name.
	Floor      Floor            `json:"floor,omitzero"`
	ToolFloors map[string]Floor `json:"toolFloors,omitempty"`
	Limits     access.Limits    `json:"limits,omitzero"`
}

// Command starts a local server, without a shell.
type Command struct {
	Path string `json:"path"`
	// Args may refer to one of the server's variables as ${NAME}.
	Args []string `json:"args,omitempty"`
	Dir  string   `json:"dir,omitempty"`
	// Shared lets every run use one process, and so see each other's state.
	Shared bool `json:"shared,omitempty"`
}

// String returns the command line, with references to variables as they are written.
func (c *Command) String() string {
	words := []string{quoteIfNeeded(c.Path)}
	for _, arg := range c.Args {
		words = append(words, quoteIfNeeded(arg))
	}
	return strings.Join(words, " ")
}

// quoteIfNeeded quotes word if it is empty or could be read as several arguments.
func quoteIfNeeded(word string) string {
	if word == "" || strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsPrint(r) || strings.ContainsRune(` "'()`, r) }) {
		return strconv.Quote(word)
	}
	return word
}

// TransportName returns "http", "sse" or, for a local server, "stdio".
func (s Settings) TransportName() string { return cmp.Or(s.Transport, "stdio") }

// clone returns a deep copy, since runs share the cached record.
func (s Settings) clone() Settings {
	s.Headers, s.ToolFloors, s.Selection.Tools = maps.Clone(s.Headers), maps.Clone(s.ToolFloors), slices.Clone(s.Selection.Tools)
	s.Limits = access.Limits{Environments: slices.Clone(s.Limits.Environments), Roles: slices.Clone(s.Limits.Roles)}
	s.Command = s.Command.clone()
	return s
}

func (c *Command) clone() *Command {
	if c == nil {
		return nil
	}
	return &Command{c.Path, append([]string(nil), c.Args...), c.Dir, c.Shared}
}

// Include says how a [Selection] reads its names.
type Include string

// The ways to choose tools.
const (
	All      Include = "all"
	None     Include = "none"
	Selected Include = "selected"
	Except   Include = "except"
)

// Selection is a server's allow-list. A block can narrow it and never widen it.
type Selection struct {
	// Include defaults to [All].
	Include Include  `json:"include,omitempty"`
	Tools   []string `json:"tools,omitempty"`
}

// Floor is the minimum policy for a tool, regardless of block params.
type Floor struct {
	// Effect "write" makes a tool count as a write. Effect "read" withholds it
	// unless its server marks it read-only.
	Effect node.Effect `json:"effect,omitempty"`
	// Approval "always" asks for every call. Approval "never" refuses a write
	// in a protected environment.
	Approval node.Approval `json:"approval,omitempty"`
}
