package host

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// send sends an authorized request. It retries once on a new session or with a renewed credential; a write is retried
// only if the first request is known not to have executed.
func (auth *authorization) send(ctx context.Context, session *session, request node.Call, mayWrite bool) (node.Result, *node.Error) {
	result, firstErr := auth.sendOnce(ctx, session, request, mayWrite)
	if firstErr == nil || ctx.Err() != nil {
		return result, firstErr
	}
	retry := firstErr.SessionLost && (firstErr.Unsent || !mayWrite) && firstErr.Code == node.ServerUnreachable
	if firstErr.Code == node.AuthFailed && auth.grant.Renew != nil {
		if err := auth.conn.renewCredential(ctx, &auth.grant, firstErr); err != nil {
			renewErr := node.AsError(err, node.AuthFailed)
			firstErr.Message, firstErr.Remedy = renewErr.Message, renewErr.Remedy
		} else if retry = !mayWrite; !retry && firstErr.Unsent {
			firstErr.Transient = true // the guard is repeated with the renewed credential
		}
	}
	if !retry {
		return result, firstErr
	}
	session, retryErr := auth.conn.acquireSessionForTool(ctx, auth.grant, auth.tool, false)
	if retryErr != nil {
		retryErr.Unsent, retryErr.Transient = firstErr.Unsent, isOutage(retryErr)
		return result, retryErr
	}
	if result, retryErr = auth.sendOnce(ctx, session, request, mayWrite); retryErr != nil {
		retryErr.Unsent = retryErr.Unsent && firstErr.Unsent
		retryErr.Transient = retryErr.Transient || retryErr.SessionLost
	}
	return result, retryErr
}

const resetNotice = "[the connection to this server was reopened, so any state from earlier calls was reset]"

// setResult sets a's status and truncated Result from the server's masked result.
func (a *Attempt) setResult(ctx context.Context, result node.Result, auth *authorization) {
	if a.Whole != nil {
		a.Whole = new(result)
	}
	var notices []node.Part
	a.Status = Succeeded
	if resultErr := validateResult(ctx, result, auth.tool); resultErr != nil && a.Effect == node.Write && !result.IsError {
		// Reporting a failure would invite a repeat of a write that has taken effect.
		a.Warning = fmt.Sprintf("%.1000s", resultErr.Message)
		notices = append(notices, node.Part{Type: node.TextPart, Text: "[warning: the write succeeded, so do not repeat it; " + a.Warning + "]"})
	} else if resultErr != nil {
		a.Status, a.Code, result.IsError = Failed, resultErr.Code, true
		notices = append(notices, node.Part{Type: node.TextPart, Text: resultErr.Error()})
	}
	if auth.conn.resetNoticePending.Swap(false) {
		notices = append(notices, node.Part{Type: node.TextPart, Text: resetNotice})
	}
	// Truncating before the notices are prepended keeps Fit from treating them as the tool's own text.
	maxBytes := auth.conn.frozen.Policy.MaxResultBytes
	if a.Result = result.Fit(maxBytes); notices != nil {
		a.Result.Content = slices.Concat(notices, a.Result.Content)
		a.Result = a.Result.Fit(maxBytes)
	}
}

func validateResult(ctx context.Context, result node.Result, tool *Tool) *node.Error {
	switch {
	case result.IsError:
		return node.Errorf(node.ToolError, "the tool reported a failure")
	case len(tool.OutputSchema) == 0:
		return nil
	case len(result.Structured) == 0:
		return node.Errorf(node.ToolError, "the tool ran, but its result lacks the structured content that its outputSchema requires")
	}
	// The call has executed, so validation must not depend on the caller's cancellation.
	err := schema.Validate(context.WithoutCancel(ctx), tool.OutputSchema, result.Structured)
	if err == nil || errors.Is(err, schema.ErrUnusable) {
		return nil
	}
	return node.Errorf(node.ToolError, "the tool ran, but its result does not match its outputSchema: %s", err)
}
