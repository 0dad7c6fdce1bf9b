package node

import (
	"errors"
	"fmt"
	"time"

	"github.com/mcpblock/mcpblock/schema"
)

// Code names a kind of failure. Models, history and the API all show it.
type Code string

// The error codes.
const (
	InvalidParams     Code = "invalid_params"
	ServerUnreachable Code = "server_unreachable"
	AuthFailed        Code = "auth_failed"
	ToolNotFound      Code = "tool_not_found"
	ToolChanged       Code = "tool_changed"
	InvalidArguments  Code = "invalid_arguments"
	Forbidden         Code = "forbidden"
	LimitReached      Code = "limit_reached"
	WriteRefused      Code = "write_refused"
	ApprovalDenied    Code = "approval_denied"
	ApprovalExpired   Code = "approval_expired"
	Timeout           Code = "timeout"
	OutcomeUnknown    Code = "outcome_unknown"
	ResultTooLarge    Code = "result_too_large"
	ToolError         Code = "tool_error"
)

// Error is a failure with a code. Its message holds no secret.
//
// When a call fails with [ServerUnreachable] or [Timeout], the host assumes that it may have run, unless Unsent
// is set. Any other code means that the server responded.
type Error struct {
	Code    Code           `json:"code"`
	Message string         `json:"message"`
	Remedy  *schema.Remedy `json:"remedy,omitempty"`
	// Node is the ID of the block or workflow node that failed. Only a host sets it.
	Node string `json:"node,omitempty"`
	// Unsent is set only when the tool certainly did not run.
	Unsent bool `json:"-"`
	// Transient is set when the same request may succeed later. The host retries a call only if Unsent is also set.
	Transient bool `json:"-"`
	// RetryAfter is the delay that the server requested before the next request, or 0.
	RetryAfter time.Duration `json:"-"`
	// SessionLost is set when the session is unusable and a new one may succeed.
	SessionLost bool `json:"-"`
	// Challenge is the server's WWW-Authenticate header, with [AuthFailed].
	Challenge string `json:"-"`
}

// Errorf returns an [Error] with a formatted message.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Error gives the code and then the message.
func (e *Error) Error() string { return string(e.Code) + ": " + e.Message }

// WithRemedy sets the remedy and returns e.
func (e *Error) WithRemedy(remedy *schema.Remedy) *Error {
	e.Remedy = remedy
	return e
}

// ErrorRemedy implements [schema.RemedyError].
func (e *Error) ErrorRemedy() *schema.Remedy { return e.Remedy }

// AsError returns the [Error] in err's chain, or else err and its remedy under the code fallback.
func AsError(err error, fallback Code) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return &Error{Code: fallback, Message: err.Error(), Remedy: schema.RemedyOf(err)}
}
