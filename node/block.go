// Package node is the contract between a host and a block that provides tools to an agent.
//
// The block performs external I/O; the host enforces policy. A block converts its params into a [Policy], lists
// tools and sends calls. It keeps no counters and requests no approvals, so it can be restarted at any time.
package node

import (
	"context"
	"encoding/json"
	"time"

	"github.com/mcpblock/mcpblock/schema"
)

// Block is a sub-block for an agent's Tools input. Its methods, and those of
// its sessions, may be called concurrently. Their failures are of type [*Error].
type Block interface {
	// Spec describes the block. It never changes.
	Spec() Spec
	// Configure validates and interprets params. It contacts no server and is deterministic. All validation errors
	// are reported in Config.Diagnostics.
	Configure(ctx context.Context, params json.RawMessage) (Config, error)
	// Attach opens a session for one agent run and lists its tools. The session
	// outlives ctx and is never shared with another run.
	Attach(ctx context.Context, a Attachment) (Session, Listing, error)
}

// Session is a block's live connection for one agent run.
type Session interface {
	// List reads the tools again, with the same selection.
	List(ctx context.Context) (Listing, error)
	// Call sends one call, once. A tool that reports its own failure gives a
	// Result with IsError, not an error.
	Call(ctx context.Context, call Call) (Result, error)
	// Close ends the session, at the server too.
	Close(ctx context.Context) error
}

// Authorizer is a [Session] whose credential can be replaced while it is open.
type Authorizer interface {
	Authorize(ctx context.Context, c Credential) error
}

// Spec is the metadata of a block, for a host or an editor.
type Spec struct {
	// Type is the stable key that workflow files use, such as "mcp-tool".
	Type    string `json:"type"`
	Label   string `json:"label"`
	Summary string `json:"summary"`
	// Help is plain text, in paragraphs.
	Help string `json:"help"`
	// SubBlock marks a node that feeds an agent's Tools input and has no input
	// or output of its own. Every plugin's block is one.
	SubBlock bool          `json:"subBlock"`
	Fields   schema.Fields `json:"fields"`
	Examples []Example     `json:"examples"`
}

// Example is a set of params that is valid without modification.
type Example struct {
	Title  string          `json:"title"`
	Params json.RawMessage `json:"params"`
}

// Config is a block's interpretation of its params.
type Config struct {
	Policy Policy
	// Address is the URL that the params name, if they name one. The host
	// releases a connection's secret only to an origin that it is bound to.
	Address     string
	Diagnostics schema.Diagnostics
}

// Attachment is all that a block needs to open a session. One plugin process
// serves every run, so nothing here may leak into another session.
type Attachment struct {
	Params json.RawMessage
	// Server is set when the params name a registered server.
	Server     *Server
	Credential Credential
	Network    Network
	// Unfiltered lists every tool whatever the params select, as "test connection" needs.
	Unfiltered bool
	// Trace is the W3C traceparent to pass on to the server, if any.
	Trace string
}

// Call is one request to a tool.
type Call struct {
	// Tool is the server's own name for it.
	Tool string
	// Arguments is a JSON object, to be sent byte for byte.
	Arguments json.RawMessage
	// SendBy, if set, is when the host's lease on the run may expire. The call must not be sent after that
	// deadline.
	SendBy time.Time
	// FitTo, if above 0, is the limit that the host will pass to [Result.Fit]. The block may mask and truncate the
	// result first, to transfer fewer bytes.
	FitTo int
	// Trace is the W3C traceparent to pass on to the server, if any.
	Trace string
}
