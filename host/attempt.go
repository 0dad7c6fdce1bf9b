package host

import (
	"encoding/json"
	"time"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// Call is a request to invoke a tool, from a model or any other caller.
type Call struct {
	// Tool is the exposed name; or, if Block is set, the server's own name for a tool of that block.
	Tool, Block string
	// Arguments is the caller's raw input. It need not be valid JSON.
	Arguments []byte
	// Turn (1-based) and Position identify the call in its agent run, so that a retry after a crash finds the first
	// attempt. If Turn is 0, the call is always treated as new.
	Turn, Position int
	// Whole also requests the untruncated result, for programmatic use.
	Whole bool
	// Confirm requires approval even if the policy does not.
	Confirm bool
	// Repair corrects invalid Arguments as [schema.RepairArguments] does. Set it for a model's calls.
	Repair bool
	// Trace is the W3C traceparent to propagate to the server.
	Trace string
}

// Status is the lifecycle state of an attempt.
type Status string

// A checked attempt is Ready, Pending or Refused. The last four statuses are terminal.
const (
	Ready       Status = "ready"       // may be executed now
	Pending     Status = "pending"     // awaits approval
	Claimed     Status = "claimed"     // a write that is being sent
	Interrupted Status = "interrupted" // a read that was cancelled; it may be sent again
	Retrying    Status = "retrying"    // provably did not run, and will be sent again; see Attempt.Retry
	Succeeded   Status = "succeeded"
	Failed      Status = "failed"
	Refused     Status = "refused" // nothing was sent
	Unknown     Status = "unknown" // a write was sent and no response arrived
)

// Final reports whether s is a terminal status.
func (s Status) Final() bool { return s == Succeeded || s == Failed || s == Refused || s == Unknown }

// ApprovalReason is why a call requires approval. It is persisted, so its values never change.
type ApprovalReason string

// The reasons for an approval.
const (
	ProtectedWrite         ApprovalReason = "protected_write"
	AlwaysRequired         ApprovalReason = "always_required"
	RepeatOfUnknownOutcome ApprovalReason = "repeat_of_unknown_outcome"
	// PossibleRepeatAfterRestore is the reason for a write in a [Scope] whose ledger was restored.
	PossibleRepeatAfterRestore ApprovalReason = "possible_repeat_after_restore"
)

// RestoreExplanation is the text for [PossibleRepeatAfterRestore].
const RestoreExplanation = "the database was restored, and this call may already have been sent after the backup"

// CallID identifies a call among all runs.
type CallID struct {
	Run  string `json:"run"`
	Node string `json:"node"`
	// Instance distinguishes the executions of a node that runs more than once in a run.
	Instance string `json:"instance,omitempty"`
	Turn     int    `json:"turn"`
	Position int    `json:"position"`
}

// Attempt is the state of a call in the guard, and afterwards its history record. It is serializable and has no
// secrets: one process can store a pending attempt as JSON and another execute it.
type Attempt struct {
	CallID
	Block string `json:"block"`
	// Server is the name of the registered server, if there is one. ServerID identifies it across renames.
	Server     string `json:"server,omitempty"`
	ServerID   string `json:"serverId,omitempty"`
	Address    string `json:"address,omitempty"`
	Connection string `json:"connection,omitempty"`
	// Tool is the server's own name for the tool, or the requested name if there is no such tool.
	Tool        string      `json:"tool"`
	ExposedName string      `json:"exposedName,omitempty"`
	Effect      node.Effect `json:"effect,omitempty"`
	// AssertedRead marks a read that only the block's params classify as one; see [Grant.VerifyReadAssertion].
	AssertedRead bool `json:"assertedRead,omitempty"`
	// Arguments is the JSON sent to the server. Input that is not valid JSON is stored as a JSON string.
	Arguments json.RawMessage `json:"arguments"`
	// Repaired lists the corrections made to the caller's arguments.
	Repaired []string `json:"repaired,omitempty"`

	Status Status    `json:"status"`
	Code   node.Code `json:"code,omitempty"`
	// Remedy resolves the failure that Code names. It is for a user, so it is not part of Result.
	Remedy *schema.Remedy `json:"remedy,omitempty"`
	// Sent reports that the server may have received the call, which then counts against MaxCallsPerTool.
	Sent     bool          `json:"sent"`
	Started  time.Time     `json:"started"`
	Duration time.Duration `json:"duration"`

	// WhyCode, Why and Expires are set when approval is requested. Why describes WhyCode in a sentence.
	WhyCode  ApprovalReason `json:"whyCode,omitempty"`
	Why      string         `json:"why,omitempty"`
	Expires  time.Time      `json:"expires,omitzero"`
	Decision *Decision      `json:"decision,omitempty"`

	// Retry is set once a delivery has failed transiently without running the tool.
	Retry *CallRetry `json:"retry,omitempty"`
	// Warning describes a defect in the result of a write that succeeded.
	Warning string `json:"warning,omitempty"`

	// Result is returned to the model: masked, truncated and, for a failure, prefixed with the error code.
	Result node.Result `json:"result,omitzero"`
	// Whole is the masked result before truncation, if Call.Whole was set.
	Whole *node.Result `json:"whole,omitempty"`

	// authorization cannot be serialized or forged, so an attempt without it is checked again.
	authorization *authorization
	trace         string
}

// authorization holds the values that [Toolset.authorizeCall] validated.
type authorization struct {
	conn      *blockConnection
	tool      *Tool
	grant     Grant
	arguments json.RawMessage
	checkedAt time.Time
	// releaseReservation is set while the call holds a part of the budget for large results.
	releaseReservation func()
}

// MayWrite reports whether the call must be claimed before it is sent, and never sent twice.
func (a Attempt) MayWrite() bool { return a.Effect == node.Write || a.AssertedRead }

// Err returns the attempt's failure, or nil if it has not failed.
func (a Attempt) Err() *node.Error {
	if a.Code == "" {
		return nil
	}
	text := a.Result.Text()
	return &node.Error{Code: a.Code, Message: text[min(len(text), len(a.Code)+len(": ")):], Remedy: a.Remedy}
}

// Abandoned returns the terminal form of an attempt that will not be completed: Unknown if it is claimed, otherwise
// Refused.
func (a Attempt) Abandoned() Attempt {
	maxBytes := node.DefaultPolicy().MaxResultBytes
	if a.Status == Claimed {
		a.Status, a.Sent = Unknown, true
		a.setError(newUnknownOutcomeError("the host stopped while the call was in flight"), maxBytes)
	} else {
		a.Status = Refused
		a.setError(node.Errorf(node.ApprovalDenied, "the call was cancelled before it was sent"), maxBytes)
	}
	return a
}

func newUnknownOutcomeError(cause string) *node.Error {
	return node.Errorf(node.OutcomeUnknown, "%s. The write may or may not have happened. "+
		"Verify with a read before continuing; repeating the same write requires approval", cause)
}

func (a *Attempt) setError(e *node.Error, maxBytes int) {
	result := node.TextResult(e.Error())
	result.IsError = true
	a.Code, a.Remedy, a.Result, a.Whole = e.Code, e.Remedy, result.Fit(maxBytes), nil
}
