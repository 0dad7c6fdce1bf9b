package registry

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/vault"
	"github.com/mcpblock/mcpblock/node"
)

// Summary is a server's entry in [Registry.ListServers].
type Summary struct {
	// ID identifies the server across renames. Calls and approvals have it as serverId.
	ID   string `json:"id"`
	Name string `json:"name"`
	// Prefix starts the names of its tools, as a model sees them.
	Prefix string `json:"prefix"`
	// Transport is "http", "sse" or, for a local server, "stdio".
	Transport string `json:"transport"`
	// Address is its program, or its URL. Those who may not edit the server get only the origin.
	Address string `json:"address"`
	Health
	Pinned bool  `json:"pinned"`
	Tally  Tally `json:"tally"`
}

// Detail contains all non-secret information about a server.
type Detail struct {
	Summary
	Settings Settings `json:"settings"`
	// Auth is the type of its connection, or [NoAuth].
	Auth        vault.Type `json:"auth"`
	NeedsSignIn bool       `json:"needsSignIn"`
	// Variables holds the names of a local server's variables, never their values.
	Variables []string `json:"variables"`
	// Sandbox is set for a local server.
	Sandbox *Sandbox `json:"sandbox,omitempty"`
	Offer
	// LastKnown is true if the server is unreachable or not running, so Offer may be stale.
	LastKnown bool      `json:"lastKnown"`
	Created   time.Time `json:"created"`
	Updated   time.Time `json:"updated"`
}

// Offer contains a server's listing with its rules applied.
type Offer struct {
	// Listed is zero if the server has never been listed.
	Listed time.Time `json:"listed,omitzero"`
	// Caption reads "3 of 5 tools offered".
	Caption   string          `json:"caption"`
	Tools     []Tool          `json:"tools"`
	Resources []node.Resource `json:"resources"`
	// Differences are pending changes, accepted by passing Digest in a review.
	Differences []Difference `json:"differences"`
	Digest      string       `json:"digest,omitempty"`
	Warnings    []string     `json:"warnings"`
}

// Tool is a server's tool with the result of evaluating the server's rules.
type Tool struct {
	node.Tool
	// Effect is the effect after the rules are applied; Approval is the approval floor.
	Effect    node.Effect   `json:"effect"`
	Approval  node.Approval `json:"approval,omitempty"`
	CanDelete bool          `json:"canDelete"`
	// Blocked marks a tool that the allow-list or a floor withholds.
	Blocked bool `json:"blocked"`
	// Changed marks a tool that is among the differences.
	Changed bool `json:"changed"`
	Offered bool `json:"offered"`
	// Markable is true if the tool is unannotated, and a read mark makes it a read.
	Markable bool            `json:"markable,omitempty"`
	ReadMark *ReadMarkStatus `json:"readMark,omitempty"`
}

// ListServers lists the servers, by name.
func (reg *Registry) ListServers(ctx context.Context, a access.Actor) ([]Summary, error) {
	if err := a.Require(access.ViewServers); err != nil {
		return nil, err
	}
	servers, err := reg.ListRecords(ctx)
	if err != nil {
		return nil, err
	}
	health, err := reg.health.LoadHealth(ctx, servers...)
	if err != nil {
		return nil, err
	}
	all := make([]Summary, len(servers))
	for i, r := range servers {
		all[i] = r.buildSummary(a, health[i])
	}
	return all, nil
}

// GetServer returns a server with its last known tools and resources. It does not connect to the server.
func (reg *Registry) GetServer(ctx context.Context, a access.Actor, name string) (Detail, error) {
	if err := a.Require(access.ViewServerDetails); err != nil {
		return Detail{}, err
	}
	return reg.GetDetailUnchecked(ctx, a, name)
}

func (r *Record) buildSummary(a access.Actor, h Health) Summary {
	s := Summary{r.ID, r.Name, r.Prefix(), r.TransportName(), r.getVisibleSettings(a).URL, h, r.Pins != nil, r.ToolCounts}
	if r.Command != nil {
		s.Address = r.Command.Path
	}
	return s
}

// GetDetailUnchecked is [Registry.GetServer] for an operation that has already authorized its actor.
func (reg *Registry) GetDetailUnchecked(ctx context.Context, a access.Actor, name string) (Detail, error) {
	r, err := reg.GetRecord(ctx, name)
	if err != nil {
		return Detail{}, err
	}
	health, err := reg.health.LoadHealth(ctx, r)
	if err != nil {
		return Detail{}, err
	}
	l, err := reg.loadListing(ctx, r)
	if err != nil {
		return Detail{}, err
	}
	d := Detail{
		Summary: r.buildSummary(a, health[0]), Settings: r.getVisibleSettings(a).clone(), Auth: NoAuth, Variables: append([]string{}, r.Variables...),
		Offer: r.BuildOffer(l), Created: r.Created, Updated: r.Updated,
	}
	d.Sandbox = reg.describeSandbox(ctx, r)
	d.LastKnown = !l.At.IsZero() && (d.Status != Active || d.Connected.IsZero() || r.Command != nil && d.State != node.Running)
	if r.locationErr != nil {
		d.Warnings = append(d.Warnings, r.locationErr.Error())
	}
	if r.Connection != "" {
		c, err := reg.secrets.Get(ctx, access.Local(), r.Connection)
		if err != nil {
			d.Warnings = append(d.Warnings, err.Error())
		}
		d.Auth, d.NeedsSignIn = c.Type, c.NeedsSignIn
	}
	return d, nil
}

// BuildOffer applies the server's rules to l.
func (r *Record) BuildOffer(l Listing) Offer {
	o := Offer{
		Listed: l.At, Caption: "Test the connection to list this server's tools.", Tools: make([]Tool, len(l.Tools)),
		Resources: append([]node.Resource{}, l.Resources...), Differences: []Difference{}, Warnings: append([]string{}, l.Warnings...),
	}
	if l.At.IsZero() {
		return o
	}
	r = new(*r)
	r.recomputeCounts(l)
	o.Caption = fmt.Sprintf("%d of %s offered", r.ToolCounts.Offered, FormatToolCount(r.ToolCounts.Total))
	o.Differences, o.Digest = r.findDifferences(l), l.computeDigest()
	for i, tool := range l.Tools {
		u := EvaluateRules([]*Record{r}, tool, true)
		o.Tools[i] = Tool{
			Tool: tool, Effect: node.Write, Approval: u.Approval, CanDelete: tool.Destructive() && !u.Read,
			Blocked: u.Refusal != nil && u.Refusal.Code == node.Forbidden, Offered: u.Refusal == nil,
			Changed:  slices.ContainsFunc(o.Differences, func(d Difference) bool { return d.Tool == tool.Name }),
			Markable: tool.Declared() == node.Auto && r.explainFixedWrite(tool) == "", ReadMark: r.getReadMarkStatus(tool),
		}
		if u.Read || !u.Write && tool.Declared() == node.Read {
			o.Tools[i].Effect = node.Read
		}
		if u.LostReadMark {
			o.Warnings = append(o.Warnings, fmt.Sprintf("%q lost its read mark, because its definition has changed; review it and mark it again, or unmark it", tool.Name))
		}
	}
	for _, typo := range r.findTypos(l) {
		o.Warnings = append(o.Warnings, typo.Message)
	}
	return o
}

// FormatToolCount returns "1 tool" or "5 tools".
func FormatToolCount(count int) string {
	if count == 1 {
		return "1 tool"
	}
	return fmt.Sprintf("%d tools", count)
}
