package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/configimport"
	"github.com/mcpblock/mcpblock/schema"
)

// ErrMultipleServers is returned when a snippet contains several servers and none is selected.
var ErrMultipleServers = errors.New("the snippet holds several servers")

// Snippet is a server's configuration, as it was written for another MCP client.
type Snippet struct {
	Text string `json:"text"`
	// Of a snippet with several servers, Server picks one and All takes every one.
	Server string `json:"server,omitempty"`
	All    bool   `json:"all,omitempty"`
	// Name replaces the name of the one server that is taken.
	Name string `json:"name,omitempty"`
	// Values fills placeholders by name. The key "SERVER/NAME" is for one server only.
	Values map[string]string `json:"values,omitempty"`
}

// Pasted is a server of a snippet, to fill a form with. Its draft holds the
// snippet's own secrets, and nothing that was stored.
type Pasted struct {
	// Draft has only a name while Placeholders remain: ask for their values, and preview again.
	Draft        Draft                      `json:"draft"`
	Placeholders []configimport.Placeholder `json:"placeholders"`
	// Notes say what was left out or assumed.
	Notes []string `json:"notes"`
}

// Imported is a server that a snippet added.
type Imported struct {
	Detail
	Notes []string `json:"notes"`
}

// PreviewSnippet reads a snippet. It stores and starts nothing.
func (reg *Registry) PreviewSnippet(_ context.Context, a access.Actor, s Snippet) ([]Pasted, error) {
	if err := a.RequireAny(access.CreateServers, access.UpdateServers); err != nil {
		return nil, err
	}
	return s.parseDrafts(true)
}

// ImportSnippet adds the servers of a snippet, all or none, with their secrets in the vault. It starts nothing.
func (reg *Registry) ImportSnippet(ctx context.Context, a access.Actor, s Snippet) ([]Imported, error) {
	if err := a.Require(access.CreateServers); err != nil {
		return nil, err
	}
	pasted, err := s.parseDrafts(false)
	if err != nil {
		return nil, err
	}
	drafts := make([]Draft, len(pasted))
	for i, p := range pasted {
		drafts[i] = p.Draft
	}
	added, err := reg.addServers(ctx, a, drafts)
	imported := make([]Imported, len(added))
	for i, d := range added {
		imported[i] = Imported{d, pasted[i].Notes}
	}
	return imported, err
}

// parseDrafts converts the selected servers to drafts. A placeholder without a value is an error unless
// allowPlaceholders is true.
func (s Snippet) parseDrafts(allowPlaceholders bool) ([]Pasted, error) {
	servers, err := s.selectServers()
	if err != nil {
		return nil, err
	}
	all := make([]Pasted, len(servers))
	unused := maps.Clone(s.Values)
	for i, server := range servers {
		p := &all[i]
		*p = Pasted{Placeholders: []configimport.Placeholder{}, Notes: append([]string{}, server.Notes...)}
		p.Draft.Name = cmp.Or(s.Name, server.Name)
		values := map[string]string{}
		var secrets []string
		for _, h := range server.Placeholders {
			own := p.Draft.Name + "/" + h.Name
			value := cmp.Or(s.Values[own], s.Values[h.Name])
			_, provided := s.Values[own]
			if _, shared := s.Values[h.Name]; value == "" && (h.Default == "" || !provided && !shared) {
				p.Placeholders = append(p.Placeholders, h)
			} else if h.Secret {
				secrets = append(secrets, cmp.Or(value, h.Default))
			}
			values[h.Name] = value
			delete(unused, own)
			delete(unused, h.Name)
		}
		if allowPlaceholders && len(p.Placeholders) > 0 {
			continue
		}
		if server, err = server.Fill(values); err == nil {
			p.Draft, err = newDraft(p.Draft.Name, server, secrets)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", p.Draft.Name, err)
		}
	}
	if len(unused) > 0 { // the name is not quoted, since it may be a value given by mistake
		return nil, schema.Diagnostics{{Path: "values", Message: "a value was given for a name that is not a placeholder in the snippet"}}
	}
	return all, nil
}

func (s Snippet) selectServers() ([]configimport.Server, error) {
	servers, err := configimport.ParseServers([]byte(s.Text))
	if err != nil {
		return nil, err
	}
	names := make([]string, len(servers))
	for i, server := range servers {
		names[i] = server.Name
	}
	switch i := slices.Index(names, s.Server); {
	case s.Server != "" && i < 0:
		return nil, apperror.Invalid.Errorf("the snippet has no server %q; it has %q", s.Server, names)
	case s.Server != "":
		return servers[i : i+1], nil
	case len(servers) > 1 && !s.All:
		return nil, apperror.Invalid.Errorf("%w, %q; pick one, or ask for all", ErrMultipleServers, names)
	case len(servers) > 1 && s.Name != "":
		return nil, apperror.Invalid.Errorf("name cannot be set for multiple servers; select one of %q", names)
	}
	return servers, nil
}

func newDraft(name string, s configimport.Server, secrets []string) (Draft, error) {
	d := Draft{Name: name, Disabled: s.Disabled}
	if s.Include != nil {
		d.Selection = Selection{Selected, slices.DeleteFunc(s.Include, func(tool string) bool { return slices.Contains(s.Exclude, tool) })}
	} else if len(s.Exclude) > 0 {
		d.Selection = Selection{Except, s.Exclude}
	}
	if s.Command != "" {
		d.Command, d.Variables = &Command{Path: s.Command, Args: s.Args, Dir: s.Dir}, s.Env
		return d, nil
	}
	d.URL, d.Transport, d.Headers = s.URL, s.Transport, s.Headers
	err := d.extractRemoteSecrets(secrets)
	return d, err
}
