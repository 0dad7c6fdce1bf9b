// Package wire holds the messages of the plugin protocol, and converts them to
// and from the types of package node. Each FromX has an inverse named Node.
package wire

import (
	"time"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// ConvertSlice converts every item of a list.
func ConvertSlice[A, B any](items []A, convert func(A) B) []B {
	if len(items) == 0 {
		return nil
	}
	out := make([]B, len(items))
	for i, item := range items {
		out[i] = convert(item)
	}
	return out
}

func fromTime(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixNano()
}

func toTime(ns int64) time.Time {
	if ns == 0 {
		return time.Time{}
	}
	return time.Unix(0, ns)
}

// FromRemedy converts a remedy, which may be nil.
func FromRemedy(r *schema.Remedy) *Remedy {
	if r == nil {
		return nil
	}
	return &Remedy{Action: string(r.Action), Params: r.Params}
}

// Node is the inverse of [FromRemedy].
func (r *Remedy) Node() *schema.Remedy {
	if r == nil {
		return nil
	}
	return &schema.Remedy{Action: schema.Action(r.Action), Params: r.Params}
}

// FromError converts a failure.
func FromError(e *node.Error) *Error {
	return &Error{
		Code: string(e.Code), Message: e.Message, Unsent: e.Unsent, SessionLost: e.SessionLost, Challenge: e.Challenge,
		Transient: e.Transient, RetryAfterNs: int64(e.RetryAfter), Remedy: FromRemedy(e.Remedy),
	}
}

// Node is the inverse of [FromError].
func (e *Error) Node() *node.Error {
	return &node.Error{
		Code: node.Code(e.Code), Message: e.Message, Unsent: e.Unsent, SessionLost: e.SessionLost, Challenge: e.Challenge,
		Transient: e.Transient, RetryAfter: time.Duration(e.RetryAfterNs), Remedy: e.Remedy.Node(),
	}
}

// FromConfig converts a block's configuration.
func FromConfig(c node.Config) *ConfigureReply {
	p := c.Policy
	return &ConfigureReply{
		Policy: &Policy{
			TimeoutNs: int64(p.Timeout), Effect: string(p.Effect), Optional: p.Optional,
			Approval: string(p.Approval), ApprovalTimeoutNs: int64(p.ApprovalTimeout),
			MaxCallsPerTool: int64(p.MaxCallsPerTool), MaxResultBytes: int64(p.MaxResultBytes),
		},
		Address: c.Address,
		Diagnostics: ConvertSlice(c.Diagnostics, func(d schema.Diagnostic) *Diagnostic {
			return &Diagnostic{Path: d.Path, Message: d.Message, Warning: d.Warning, UnknownKey: d.UnknownKey, Remedy: FromRemedy(d.Remedy)}
		}),
	}
}

// Node is the inverse of [FromConfig].
func (r *ConfigureReply) Node() node.Config {
	p := r.GetPolicy()
	return node.Config{
		Policy: node.Policy{
			Timeout: time.Duration(p.GetTimeoutNs()), Effect: node.Effect(p.GetEffect()), Optional: p.GetOptional(),
			Approval: node.Approval(p.GetApproval()), ApprovalTimeout: time.Duration(p.GetApprovalTimeoutNs()),
			MaxCallsPerTool: int(p.GetMaxCallsPerTool()), MaxResultBytes: int(p.GetMaxResultBytes()),
		},
		Address: r.GetAddress(),
		Diagnostics: ConvertSlice(r.GetDiagnostics(), func(d *Diagnostic) schema.Diagnostic {
			return schema.Diagnostic{Path: d.Path, Message: d.Message, Warning: d.Warning, UnknownKey: d.UnknownKey, Remedy: d.Remedy.Node()}
		}),
	}
}

// FromAttachment converts an attachment. The caller names the session.
func FromAttachment(a node.Attachment) *AttachRequest {
	r := &AttachRequest{
		Params: a.Params, Credential: FromCredential(a.Credential), Unfiltered: a.Unfiltered, Trace: a.Trace,
		Network: &Network{Private: a.Network.Private},
	}
	if a.Server != nil {
		r.Server = FromServer(*a.Server)
	}
	return r
}

// Node is the inverse of [FromAttachment].
func (r *AttachRequest) Node() node.Attachment {
	a := node.Attachment{
		Params: r.Params, Credential: r.Credential.Node(), Unfiltered: r.Unfiltered, Trace: r.Trace,
		Network: node.Network{Private: r.Network.GetPrivate()},
	}
	if r.Server != nil {
		a.Server = new(r.Server.Node())
	}
	return a
}

// FromCredential converts a credential.
func FromCredential(c node.Credential) *Credential {
	return &Credential{Origins: c.Origins, Headers: c.Headers, Query: c.Query, Secrets: c.Secrets}
}

// Node is the inverse of [FromCredential].
func (c *Credential) Node() node.Credential {
	return node.Credential{Origins: c.GetOrigins(), Headers: c.GetHeaders(), Query: c.GetQuery(), Secrets: c.GetSecrets()}
}

// FromServer converts a registered server.
func FromServer(s node.Server) *Server {
	out := &Server{Name: s.Name, Url: s.URL, Transport: s.Transport, Headers: s.Headers}
	if c := s.Command; c != nil {
		out.Command = &Command{Path: c.Path, Args: c.Args, Env: c.Env, Dir: c.Dir, Shared: c.Shared}
		out.Command.HiddenDirectories, out.Command.SandboxMechanism = c.Sandbox.HiddenDirectories, string(c.Sandbox.Mechanism)
	}
	return out
}

// Node is the inverse of [FromServer].
func (s *Server) Node() node.Server {
	out := node.Server{Name: s.Name, URL: s.Url, Transport: s.Transport, Headers: s.Headers}
	if c := s.Command; c != nil {
		out.Command = &node.Command{Path: c.Path, Args: c.Args, Env: c.Env, Dir: c.Dir, Shared: c.Shared}
		out.Command.Sandbox = node.Sandbox{HiddenDirectories: c.HiddenDirectories, Mechanism: node.SandboxMechanism(c.SandboxMechanism)}
	}
	return out
}

// FromServerState converts the state of a local server.
func FromServerState(s node.ServerState) *ServerState {
	return &ServerState{Name: s.Name, Phase: string(s.Phase), Reason: s.Reason, SinceUnixNs: fromTime(s.Since)}
}

// Node is the inverse of [FromServerState].
func (s *ServerState) Node() node.ServerState {
	return node.ServerState{Name: s.Name, Phase: node.Phase(s.Phase), Reason: s.Reason, Since: toTime(s.SinceUnixNs)}
}

// FromListing converts a list of tools.
func FromListing(l node.Listing) *ListReply {
	return &ListReply{
		Named: l.Named, Unselected: l.Unselected, Warnings: l.Warnings,
		Tools: ConvertSlice(l.Tools, func(t node.Tool) *Tool {
			return &Tool{
				Name: t.Name, Title: t.Title, Description: t.Description,
				InputSchema: t.InputSchema, OutputSchema: t.OutputSchema, Annotations: t.Annotations,
			}
		}),
		SetAside: ConvertSlice(l.SetAside, func(w node.Withheld) *Withheld {
			return &Withheld{Name: w.Name, Code: string(w.Code), Reason: w.Reason}
		}),
	}
}

// Node is the inverse of [FromListing].
func (r *ListReply) Node() node.Listing {
	return node.Listing{
		Named: r.GetNamed(), Unselected: r.GetUnselected(), Warnings: r.GetWarnings(),
		Tools: ConvertSlice(r.GetTools(), func(t *Tool) node.Tool {
			return node.Tool{
				Name: t.Name, Title: t.Title, Description: t.Description,
				InputSchema: t.InputSchema, OutputSchema: t.OutputSchema, Annotations: t.Annotations,
			}
		}),
		SetAside: ConvertSlice(r.GetSetAside(), func(w *Withheld) node.Withheld {
			return node.Withheld{Name: w.Name, Code: node.Code(w.Code), Reason: w.Reason}
		}),
	}
}

// FromCall converts a call. The caller names the session.
func FromCall(c node.Call) *CallRequest {
	return &CallRequest{Tool: c.Tool, Arguments: c.Arguments, SendByUnixNs: fromTime(c.SendBy), FitTo: int64(c.FitTo), Trace: c.Trace}
}

// Node is the inverse of [FromCall].
func (r *CallRequest) Node() node.Call {
	return node.Call{Tool: r.Tool, Arguments: r.Arguments, SendBy: toTime(r.SendByUnixNs), FitTo: int(r.FitTo), Trace: r.Trace}
}

// FromResult converts a tool's response.
func FromResult(r node.Result) *ResultReply {
	return &ResultReply{
		Structured: r.Structured, IsError: r.IsError, CutFrom: int64(r.CutFrom),
		Content: ConvertSlice(r.Content, func(p node.Part) *Part {
			return &Part{Type: string(p.Type), Text: p.Text, Data: p.Data, MimeType: p.MIMEType, Uri: p.URI, Name: p.Name}
		}),
	}
}

// Node is the inverse of [FromResult].
func (r *ResultReply) Node() node.Result {
	return node.Result{
		Structured: r.GetStructured(), IsError: r.GetIsError(), CutFrom: int(r.GetCutFrom()),
		Content: ConvertSlice(r.GetContent(), func(p *Part) node.Part {
			return node.Part{Type: node.PartType(p.Type), Text: p.Text, Data: p.Data, MIMEType: p.MimeType, URI: p.Uri, Name: p.Name}
		}),
	}
}

// FromResource converts the description of a resource.
func FromResource(r node.Resource) *Resource {
	return &Resource{Uri: r.URI, Template: r.Template, Name: r.Name, Description: r.Description, MimeType: r.MIMEType}
}

// Node is the inverse of [FromResource].
func (r *Resource) Node() node.Resource {
	return node.Resource{URI: r.Uri, Template: r.Template, Name: r.Name, Description: r.Description, MIMEType: r.MimeType}
}
