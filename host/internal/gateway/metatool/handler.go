package metatool

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/node"
)

// handler serves the gateway's meta-tools through the guard. It implements the directory, block and session of
// a single-call toolset.
type handler struct {
	kit            *Kit
	server         *registry.Record
	refusal        *node.Error
	maxResultBytes int // response size above which the guard truncates
}

func (handler) Spec() node.Spec { return Spec() }

func (handler) Configure(_ context.Context, params json.RawMessage) (node.Config, error) {
	return Configure(params), nil
}

func (d handler) Resolve(ctx context.Context, t host.Target) (host.Grant, error) {
	if d.refusal != nil {
		return host.Grant{}, d.refusal
	}
	grant, err := d.kit.scope.Directory.Resolve(ctx, t)
	// A server's rules apply only to its own tools, and the server's toolset renews its token.
	grant.Review, grant.Renew = nil, nil
	return grant, err
}

func (d handler) Attach(ctx context.Context, _ node.Attachment) (node.Session, node.Listing, error) {
	listing, err := d.List(ctx)
	return d, listing, err
}

func (d handler) List(context.Context) (listing node.Listing, _ error) {
	for _, tool := range d.kit.tools {
		listing.Tools = append(listing.Tools, tool.Tool)
	}
	return listing, nil
}

func (handler) Close(context.Context) error { return nil }

// Call never sees mcpCallTool, which [Kit.RouteCall] sends to the server's own toolset or refuses.
func (d handler) Call(ctx context.Context, call node.Call) (node.Result, error) {
	argument := func(key string) gjson.Result { return gjson.GetBytes(call.Arguments, key) }
	if d.server == nil {
		servers, err := d.kit.listServerEntries(ctx)
		if err != nil {
			return node.Result{}, err
		} else if call.Tool == overviewTool {
			return newJSONResult(buildOverview(servers))
		}
		only := registry.Status(argument("status").Str)
		return newJSONResult(map[string]any{"servers": slices.DeleteFunc(servers, func(e serverEntry) bool { return only != "" && e.Status != only })})
	}
	found, err := d.kit.discoverTools(ctx, d.server)
	if err != nil {
		return node.Result{}, err
	} else if call.Tool == readTool {
		return found.readResource(ctx, argument("uri").Str)
	}
	return newJSONResult(d.buildPage(ctx, found, argument("query").Str, argument("offset").Int()))
}

func newJSONResult(v any) (node.Result, error) {
	text, err := database.Encode(v)
	return node.TextResult(string(text)), err
}

// serverEntry describes a server to the model. It omits the URL and the failure cause, which may contain the URL.
type serverEntry struct {
	ID        string          `json:"server_id"`
	Name      string          `json:"name"`
	Status    registry.Status `json:"status"`
	ErrorCode node.Code       `json:"problem,omitempty"`
	Transport string          `json:"transport"`
	// ToolCount is null until the server has been listed.
	ToolCount *int      `json:"tool_count"`
	Connected time.Time `json:"last_connected,omitzero"`
}

func (k *Kit) listServerEntries(ctx context.Context) ([]serverEntry, error) {
	permissions, err := k.authorizer.AuthorizeCaller(ctx, k.caller)
	if err != nil {
		return nil, err
	}
	servers, err := listVisibleServers(ctx, k.servers, permissions, k.params)
	if err != nil {
		return nil, err
	}
	serverHealth, err := k.health.LoadHealth(ctx, servers...)
	if err != nil {
		return nil, err
	}
	entries := make([]serverEntry, len(servers))
	for i, r := range servers {
		h := serverHealth[i]
		entries[i] = serverEntry{r.Prefix(), r.Name, h.Status, h.Code, r.TransportName(), nil, h.Connected.Truncate(time.Second)}
		if siblings := k.findSiblings(r); len(siblings) > 0 {
			entries[i].ToolCount = new(0)
			for _, sibling := range siblings {
				*entries[i].ToolCount += len(sibling.Tools)
			}
		} else if !h.Connected.IsZero() {
			entries[i].ToolCount = new(r.ToolCounts.Offered)
		}
	}
	return entries, nil
}

type overview struct {
	Total    int           `json:"total"`
	Active   int           `json:"active"`
	Inactive int           `json:"inactive"`
	Error    int           `json:"error"`
	Recent   []serverEntry `json:"recently_connected"`
}

func buildOverview(servers []serverEntry) overview {
	const recent = 5
	count := map[registry.Status]int{}
	for _, e := range servers {
		count[e.Status]++
	}
	o := overview{Total: len(servers), Active: count[registry.Active], Inactive: count[registry.Inactive], Error: count[registry.Failing]}
	servers = slices.DeleteFunc(servers, func(e serverEntry) bool { return e.Connected.IsZero() })
	slices.SortStableFunc(servers, func(a, b serverEntry) int { return b.Connected.Compare(a.Connected) })
	o.Recent = servers[:min(recent, len(servers))]
	return o
}

// discoveryPage contains as many of a server's tools, then resources, as fit in one response.
type discoveryPage struct {
	ID        string            `json:"server_id"`
	Next      int64             `json:"next_offset,omitempty"`
	Warning   string            `json:"warning,omitempty"`
	Tools     []json.RawMessage `json:"tools"`
	Resources []json.RawMessage `json:"resources"`
}

func (d handler) buildPage(ctx context.Context, found *discovery, query string, offset int64) discoveryPage {
	const envelope = 128 // the keys of a page, and its next_offset
	p := discoveryPage{ID: d.server.Prefix(), Tools: []json.RawMessage{}, Resources: []json.RawMessage{}}
	resources, err := found.listResources(ctx)
	if err != nil {
		p.Warning = "resources could not be listed: " + string(node.AsError(err, node.ServerUnreachable).Code)
	}
	words := strings.Fields(strings.ToLower(query))
	remainingBytes, position := d.maxResultBytes-envelope-len(p.ID)-len(p.Warning), int64(0)
	add := func(list *[]json.RawMessage, text string, item any) {
		text = strings.ToLower(text)
		if p.Next > 0 || len(words) > 0 && !slices.ContainsFunc(words, func(w string) bool { return strings.Contains(text, w) }) {
			return
		}
		if position >= offset {
			encoded, _ := database.Encode(item)
			if remainingBytes -= len(encoded) + len(","); remainingBytes < 0 && position > offset {
				p.Next = position
				return
			}
			*list = append(*list, encoded)
		}
		position++
	}
	for _, t := range found.listAllowedTools(d.server) {
		add(&p.Tools, t.Name+" "+t.Description, struct {
			Name        string          `json:"name"`
			Description string          `json:"description"`
			Effect      node.Effect     `json:"effect"`
			InputSchema json.RawMessage `json:"inputSchema"`
		}{t.Name, t.Description, t.Effect, t.InputSchema})
	}
	for _, r := range resources {
		add(&p.Resources, r.URI+" "+r.Name+" "+r.Description, r)
	}
	return p
}
