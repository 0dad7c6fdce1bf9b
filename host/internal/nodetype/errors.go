package nodetype

import (
	"errors"

	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// The codes of a run that fails in a node for a reason other than a block's.
const (
	ModelFailed      node.Code = "model_failed"
	TurnLimit        node.Code = "turn_limit"
	ExpressionFailed node.Code = "expression_failed"
)

// Error is the failure of a node. Unless it is Retryable, it is checkpointed and fails the run. Every other error,
// whatever its type, only stops the execution, and the run is retried.
type Error struct {
	Cause     *node.Error
	Retryable bool
}

func (e *Error) Error() string {
	if e.Retryable {
		return e.Cause.Message // the code would suggest that the run has failed
	}
	return e.Cause.Error()
}

// ErrorRemedy implements [schema.RemedyError].
func (e *Error) ErrorRemedy() *schema.Remedy { return e.Cause.Remedy }

// FindRunFailure returns the failure that err ends the run with, or nil if err is nil or retryable.
func FindRunFailure(err error) *node.Error {
	if e, ok := errors.AsType[*Error](err); ok && !e.Retryable {
		return e.Cause
	}
	return nil
}

// NewFailure converts err to a run failure whose message is prefixed with the node ID. fallback is its code, unless err
// has one.
func (t *Task) NewFailure(fallback node.Code, err error) error {
	e := node.AsError(err, fallback)
	return &Error{Cause: &node.Error{Code: e.Code, Message: t.Node.ID + ": " + e.Message, Remedy: e.Remedy, Node: t.Node.ID}}
}

// WrapDenial converts a *node.Error or an application error to a run failure, by default with code Forbidden. It
// returns other errors unchanged.
func (t *Task) WrapDenial(err error) error {
	if _, hasCode := errors.AsType[*node.Error](err); hasCode || apperror.KindOf(err) != "" {
		return t.NewFailure(node.Forbidden, err)
	}
	return err
}
