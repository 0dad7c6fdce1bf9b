package registry

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/vault"
	"github.com/mcpblock/mcpblock/host/internal/vault/oauth"
	"github.com/mcpblock/mcpblock/schema"
)

// NoAuth is the kind of authentication of a server that has no connection.
const NoAuth vault.Type = "none"

// Auth makes a connection for a server. It takes the name in
// [Settings.Connection], or else the server's own.
type Auth struct {
	// Type defaults to the preset's.
	Type   vault.Type   `json:"type,omitempty"`
	Secret vault.Secret `json:"secret,omitzero"`
	// OAuth holds whatever cannot be discovered from the server's URL.
	OAuth *oauth.Settings `json:"oauth,omitempty"`
}

// Draft is a server to add, with its secrets.
type Draft struct {
	Settings
	Auth *Auth `json:"auth,omitempty"`
	// Variables are for a local server's environment. They go to the vault.
	Variables map[string]string `json:"variables,omitempty"`
}

// Change holds the parts of a server to replace. What is nil is kept, secrets too.
type Change struct {
	Name *string `json:"name,omitempty"`
	// A URL makes a local server remote, and a Command does the reverse.
	URL        *string           `json:"url,omitempty"`
	Transport  *string           `json:"transport,omitempty"`
	Headers    map[string]string `json:"headers,omitzero"`
	Connection *string           `json:"connection,omitempty"`
	Auth       *Auth             `json:"auth,omitempty"`

	Command *Command `json:"command,omitempty"`
	// Variables are added to those that the server has.
	Variables       map[string]string `json:"variables,omitempty"`
	RemoveVariables []string          `json:"removeVariables,omitempty"`

	Disabled   *bool            `json:"disabled,omitempty"`
	Selection  *Selection       `json:"selection,omitempty"`
	Floor      *Floor           `json:"floor,omitempty"`
	ToolFloors map[string]Floor `json:"toolFloors,omitzero"`
	Limits     *access.Limits   `json:"limits,omitempty"`
}

// plan is a validated server configuration that has not been saved or tested yet.
type plan struct {
	old, next *Record // old is empty for a new server
	auth      *Auth   // the connection to make, if any
	// replaced is the server's own connection, if auth replaces it.
	replaced vault.Connection
	// variables is the complete new set of vault values, or nil to keep the stored set.
	variables map[string]string
	// unchanged is true if variables equals the stored set.
	unchanged bool
}

func (reg *Registry) planDraft(ctx context.Context, a access.Actor, d Draft) (plan, error) {
	settings := d.clone()
	p := plan{old: &Record{}, next: &Record{Settings: settings}, auth: d.Auth, variables: map[string]string{}}
	maps.Copy(p.variables, d.Variables)
	if c := settings.Command; c != nil {
		maps.Copy(p.variables, extractArgumentSecrets(c.Args, slices.Collect(maps.Keys(d.Variables))))
	}
	var diagnostics schema.Diagnostics
	p.applyPreset(&diagnostics)
	return p, reg.validatePlan(ctx, a, &p, diagnostics)
}

func (reg *Registry) planChange(ctx context.Context, a access.Actor, name string, c Change) (plan, error) {
	old, err := reg.GetAuthorizedRecord(ctx, a, access.UpdateServers, name)
	if err != nil {
		return plan{}, err
	}
	p := plan{old: old, next: new(*old), auth: c.Auth}
	s := &p.next.Settings
	if c.Command != nil && old.Command == nil {
		s.Preset, s.URL, s.Transport, s.Headers, s.Connection, p.next.URLRedacted = "", "", "", nil, "", false
	}
	if c.URL != nil && *c.URL != "" && old.Command != nil {
		s.Preset, s.Command, c.RemoveVariables = "", nil, old.Variables
	}
	if c.Auth != nil {
		s.Connection = ""
	}
	setIfPresent(&s.Name, c.Name)
	setIfPresent(&s.URL, c.URL)
	setIfPresent(&s.Transport, c.Transport)
	setIfPresent(&s.Connection, c.Connection)
	setIfPresent(&s.Disabled, c.Disabled)
	setIfPresent(&s.Selection, c.Selection)
	setIfPresent(&s.Floor, c.Floor)
	setIfPresent(&s.Limits, c.Limits)
	s.Command = cmp.Or(c.Command, s.Command)
	if c.Headers != nil {
		s.Headers = c.Headers
	}
	if c.ToolFloors != nil {
		s.ToolFloors = c.ToolFloors
	}
	*s = s.clone()

	var diagnostics schema.Diagnostics
	if err := reg.inheritAuth(ctx, a, &p); err != nil {
		return plan{}, err
	}
	if err := reg.planVariables(ctx, &p, c, &diagnostics); err != nil {
		return plan{}, err
	}
	if err := p.planLocation(c); err != nil {
		return plan{}, err
	}
	return p, reg.validatePlan(ctx, a, &p, diagnostics)
}

func (reg *Registry) planVariables(ctx context.Context, p *plan, c Change, diagnostics *schema.Diagnostics) error {
	old, removed := p.old, slices.Clone(c.RemoveVariables)
	for _, name := range removed {
		if !slices.Contains(old.Variables, name) {
			diagnostics.Errorf("removeVariables", "the server has no variable %q%s", name, schema.DidYouMean(name, old.Variables))
		}
	}
	var extracted map[string]string
	if command := p.next.Command; c.Command != nil {
		for _, name := range old.Variables {
			if strings.HasPrefix(name, argSecretPrefix) && !command.refersTo(name) {
				removed = append(removed, name)
			}
		}
		retained := slices.DeleteFunc(slices.Clone(old.Variables), func(name string) bool { return !command.refersTo(name) })
		extracted = extractArgumentSecrets(command.Args, slices.AppendSeq(retained, maps.Keys(c.Variables)))
	}
	if len(c.Variables)+len(removed)+len(extracted) == 0 {
		return nil
	}
	stored, err := reg.loadVariables(ctx, old)
	if err != nil && !errors.Is(err, errSecretsLost) {
		return err
	}
	p.variables = map[string]string{}
	for _, name := range old.Variables {
		if value, ok := stored[name]; ok && !slices.Contains(removed, name) {
			p.variables[name] = value
		}
	}
	maps.Copy(p.variables, c.Variables)
	maps.Copy(p.variables, extracted)
	p.unchanged = err == nil && maps.Equal(p.variables, stored)
	return nil
}

func setIfPresent[T any](value, with *T) {
	if with != nil {
		*value = *with
	}
}

func (p *plan) applyPreset(diagnostics *schema.Diagnostics) {
	s := &p.next.Settings
	if s.Preset == "" {
		return
	}
	preset, err := FindPreset(s.Preset)
	if err != nil {
		diagnostics.Errorf("preset", "%v", err)
		return
	}
	s.Preset, s.Name = preset.ID, cmp.Or(s.Name, preset.Label)
	if s.URL == "" && s.Command == nil {
		s.URL, s.Command = preset.URL, preset.Command.clone()
	}
	for _, name := range preset.Variables {
		if s.Command != nil && p.variables[name] == "" {
			diagnostics.Errorf("variables."+name, "is required: %s needs %s", preset.Label, preset.Needs)
		}
	}
	if s.Command != nil || p.auth == nil && s.Connection != "" {
		return
	}
	p.auth = new(*cmp.Or(p.auth, &Auth{}))
	p.auth.Type = cmp.Or(p.auth.Type, preset.Auth)
	if preset.OwnClient && p.auth.Type == vault.OAuth && (p.auth.OAuth == nil || p.auth.OAuth.ClientID == "") {
		diagnostics.Errorf("auth.oauth.clientId", "is required: %s needs %s", preset.Label, preset.Needs)
	}
}

// changesConnectivity reports whether the plan changes how the server is reached.
func (p *plan) changesConnectivity() bool {
	old, next := p.old, p.next
	return old.locationErr != nil && next.locationErr == nil || p.auth != nil || p.variables != nil || old.URL != next.URL || old.Transport != next.Transport ||
		old.Connection != next.Connection || !maps.Equal(old.Headers, next.Headers) || !reflect.DeepEqual(old.Command, next.Command)
}
