package host

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// Call runs every step of the guard on call, and blocks on Scope.Approver if approval is required.
//
// A refusal or a tool failure is not an error: it is reported in the attempt's Code and Result, for the model to
// handle. The error is non-nil only if the ledger, directory or approver fails, or ctx is done.
func (t *Toolset) Call(ctx context.Context, call Call) (Attempt, error) {
	a, err := t.Check(ctx, call)
	if err != nil || a.Status.Final() {
		return a, err
	}
	decision := Decision{Reason: "no approver is configured"}
	if a.Status == Pending && t.scope.Approver != nil {
		approvalCtx, cancel := context.WithDeadline(ctx, a.Expires)
		defer cancel()
		if decision, err = t.scope.Approver(approvalCtx, a); err != nil && (ctx.Err() != nil || approvalCtx.Err() == nil) {
			return a, err
		} else if err != nil {
			decision = Decision{Expired: true}
		}
	}
	return t.Execute(ctx, a, decision)
}

// Check validates and authorizes call without sending it. The attempt is [Ready], [Pending] or, if the call is refused
// or was already executed, final. Checking a turn's calls in order allocates the remaining MaxCallsPerTool quota to the
// earliest calls.
func (t *Toolset) Check(ctx context.Context, call Call) (Attempt, error) {
	if call.Turn == 0 {
		call.Position = rand.IntN(min(math.MaxInt, 1<<53))
	}
	a := Attempt{CallID: CallID{t.scope.Run, t.scope.Node, t.scope.Instance, call.Turn, call.Position}, Started: time.Now(), trace: call.Trace}
	if previous, found, err := t.loadPreviousAttempt(ctx, a.CallID); found || err != nil {
		return previous, err
	}
	if call.Whole {
		a.Whole = &node.Result{}
	}
	if err := t.authorizeCall(ctx, &a, call); err != nil {
		return t.recordRefusal(ctx, a, err)
	}
	if a.WhyCode == "" {
		a.Status = Ready
		return a, nil
	}
	a.Status, a.Expires = Pending, a.Started.Add(a.authorization.conn.frozen.Policy.ApprovalTimeout)
	a.authorization = nil
	return a, t.ledger.Record(ctx, a)
}

const unknownOutcomeExplanation = "the same write was sent before and its outcome is unknown"

// authorizeCall runs steps 1 to 5. It sets a.authorization, and a.WhyCode if approval is required.
func (t *Toolset) authorizeCall(ctx context.Context, a *Attempt, call Call) error {
	// 1. Frozen.
	entry, lookupErr := t.findTool(call.Block, call.Tool)
	arguments, argumentsErr := schema.ParseArguments(call.Arguments)
	a.setCallDetails(call, entry, arguments)
	if lookupErr != nil {
		return lookupErr
	}
	conn, tool, policy := entry.conn, entry.tool, entry.conn.frozen.Policy

	// 2. Arguments.
	if argumentsErr == nil {
		argumentsErr = schema.Validate(ctx, tool.InputSchema, arguments)
	}
	if argumentsErr != nil && call.Repair {
		if repaired, changes := schema.RepairArguments(ctx, tool.InputSchema, call.Arguments); changes != nil {
			arguments, a.Arguments, a.Repaired, argumentsErr = repaired, repaired, changes, nil
		}
	}
	if argumentsErr != nil {
		return node.Errorf(node.InvalidArguments, "%s", argumentsErr)
	}

	// 3. Rights.
	if len(t.connections) > 1 { // revalidateGrant loads the secrets of the call's own block
		t.loadSecrets(ctx)
	}
	grant, err := conn.revalidateGrant(ctx)
	if isSecretUnavailable(err) && (a.Decision != nil || a.Retry != nil) {
		// A refusal would consume the approval or end the retries, so the denial is converted to a host failure.
		return fmt.Errorf("the call of tool %q is postponed: %s", tool.Name, node.AsError(err, node.AuthFailed).Message)
	} else if err != nil {
		return err
	}
	rules, err := grant.reviewTools(ctx, []node.Tool{tool.Tool})
	if err != nil {
		return err
	}
	effect, refusal := resolveEffect(tool.Tool, policy.Effect, rules[0], !tool.RequiresRule)
	if refusal != nil && refusal.Code == node.InvalidParams {
		return node.Errorf(node.Forbidden, "%s", refusal.Message).WithRemedy(refusal.Remedy)
	} else if refusal != nil {
		return refusal
	}
	if effect == node.Write {
		a.Effect = node.Write // a tool frozen as a write is never downgraded to a read
	}
	assertionRejection, err := t.applyReadAssertion(ctx, a, entry, grant, rules[0])
	if err != nil {
		return err
	}

	// 4. Limit.
	if ok, err := t.ledger.Reserve(ctx, *a, policy.MaxCallsPerTool); err != nil {
		return err
	} else if !ok {
		return node.Errorf(node.LimitReached, "tool %q reached maxCallsPerTool (%d); continue without calling it again", tool.Name, policy.MaxCallsPerTool)
	}

	// 5. Approval.
	environment := t.scope.Environment
	protected := t.isProtected(grant)
	verdict, repeatsUnknownWrite := computeVerdict(a.Effect, protected, policy.Approval, rules[0].Approval), false
	if a.MayWrite() {
		if repeatsUnknownWrite, err = t.ledger.InDoubt(ctx, *a); err != nil {
			return err
		}
	}
	switch {
	case verdict == Refuses:
		return node.Errorf(node.WriteRefused, "tool %q is a write, and approval: never refuses writes in the protected environment %s", tool.Name, environment.Name)
	case repeatsUnknownWrite:
		a.WhyCode, a.Why = RepeatOfUnknownOutcome, unknownOutcomeExplanation
	case a.Effect == node.Write && t.scope.LedgerRestored:
		a.WhyCode, a.Why = PossibleRepeatAfterRestore, RestoreExplanation
	case verdict == Asks && a.Effect == node.Write && protected:
		a.WhyCode, a.Why = ProtectedWrite, "a write in the protected environment "+environment.Name
		if assertionRejection != "" {
			a.Why += "; " + assertionRejection
		}
	case verdict == Asks || call.Confirm:
		a.WhyCode, a.Why = AlwaysRequired, "every call of this tool needs approval"
	}
	a.authorization = &authorization{conn: conn, tool: tool, grant: grant, arguments: arguments, checkedAt: time.Now()}
	return nil
}

// Execute completes an attempt returned by [Toolset.Check], in this process or another. A pending attempt requires
// decision and is then checked again, because permissions and the server may have changed during the wait.
//
// It blocks between the retries of a call that provably did not run; see Scope.RetryTimeout.
func (t *Toolset) Execute(ctx context.Context, a Attempt, decision Decision) (_ Attempt, err error) {
	for {
		if err := a.WaitForRetry(ctx); err != nil {
			return a, err
		}
		if a, err = t.ExecuteOnce(ctx, a, decision, t.scope.RetryTimeout); err != nil || a.Status != Retrying {
			return a, err
		}
	}
}

// ExecuteOnce is [Toolset.Execute] for an engine that schedules retries itself. If it returns a [Retrying] attempt, pass
// that attempt again at Retry.NextAttempt: it keeps its decision, and is checked again. retryTimeout replaces
// Scope.RetryTimeout.
func (t *Toolset) ExecuteOnce(ctx context.Context, a Attempt, decision Decision, retryTimeout time.Duration) (Attempt, error) {
	if a.Status.Final() {
		return a, nil
	}
	if a.authorization == nil {
		previous, found, err := t.loadPreviousAttempt(ctx, a.CallID)
		if err != nil || found && (previous.Status.Final() || previous.Status == Retrying && a.Status != Retrying) {
			return previous, err
		}
		if err := t.applyDecision(ctx, &a, decision); err != nil {
			return t.retryOrRefuse(ctx, a, err, retryTimeout)
		}
	}
	auth := a.authorization
	session, sessionErr := auth.conn.acquireSessionForTool(ctx, auth.grant, auth.tool, a.Decision != nil || a.Retry != nil && a.MayWrite())
	if sessionErr != nil {
		return t.retryOrRefuse(ctx, a, sessionErr, retryTimeout)
	}
	releaseCall, err := t.reserveCall(ctx, &a)
	if err != nil {
		session.release()
		return t.recordRefusal(ctx, a, err)
	}
	defer releaseCall()

	// 6. Claim.
	policy := auth.conn.frozen.Policy
	request := node.Call{Tool: auth.tool.Name, Arguments: auth.arguments, Trace: a.trace}
	if a.MayWrite() {
		a.Status, a.authorization = Claimed, nil
		if request.SendBy, err = t.ledger.Claim(ctx, a); err != nil {
			session.release()
			return a, err
		}
	}

	// 7. Call.
	if a.Whole == nil && len(auth.tool.OutputSchema) == 0 {
		request.FitTo = policy.MaxResultBytes
	}
	sentAt := time.Now()
	defer auth.releaseResultBytes()
	result, failure := auth.send(ctx, session, request, a.MayWrite())
	a.Duration, a.Sent = time.Since(sentAt), failure == nil || !failure.Unsent

	// 8. Result.
	switch {
	case failure == nil:
		a.setResult(ctx, t.mask.Load().Result(result), auth)
	case a.MayWrite() && a.Sent && isOutage(failure):
		a.Status = Unknown
		a.setError(newUnknownOutcomeError(failure.Message), policy.MaxResultBytes)
	case a.MayWrite() && a.Sent && failure.Code == node.ResultTooLarge:
		a.Status = Failed
		a.setError(node.Errorf(failure.Code, "the write was executed, so do not repeat it, but %s", failure.Message), policy.MaxResultBytes)
	case !a.MayWrite() && ctx.Err() != nil:
		a.Status = Interrupted
	case a.scheduleRetry(ctx, failure, policy.Timeout, retryTimeout): // recording it releases the claim
	default:
		a.Status = Failed
		a.setError(failure, policy.MaxResultBytes)
	}

	// 9. History.
	a.authorization = nil
	if err := t.ledger.Record(context.WithoutCancel(ctx), a); err != nil || a.Status != Interrupted {
		return a, err
	}
	return a, ctx.Err()
}

// applyDecision applies d to a, and verifies that a is still the call that d was made for.
func (t *Toolset) applyDecision(ctx context.Context, a *Attempt, d Decision) error {
	if d.At.IsZero() {
		d.At = time.Now()
	}
	if a.Status == Pending {
		a.Decision = &d
		if d.Expired || d.At.After(a.Expires) {
			return node.Errorf(node.ApprovalExpired, "the approval expired, so the call was not sent")
		} else if !d.Approved {
			return node.Errorf(node.ApprovalDenied, "the call was denied and not sent: %s", cmp.Or(d.Reason, "no reason was given"))
		}
	}
	return t.reauthorizeCall(ctx, a)
}

// reauthorizeCall repeats steps 1 to 5 after a wait, and verifies that a's decision, if any, still covers it.
func (t *Toolset) reauthorizeCall(ctx context.Context, a *Attempt) error {
	original := *a
	if err := t.authorizeCall(ctx, a, Call{Block: a.Block, Tool: a.Tool, Arguments: a.Arguments}); err != nil {
		return err
	}
	// The attempt may have been created with a different frozen tool list.
	if a.Address != original.Address || a.Connection != original.Connection || original.ServerID != "" && a.ServerID != original.ServerID {
		return node.Errorf(node.ToolChanged, "the approval was for a different server address or connection, so the call was not sent")
	}
	if a.WhyCode == RepeatOfUnknownOutcome && original.WhyCode != RepeatOfUnknownOutcome {
		return node.Errorf(node.ApprovalDenied, "call not sent: the approval request did not state that %s; retry the call to request a new approval", unknownOutcomeExplanation)
	}
	if a.WhyCode != "" && a.Decision == nil {
		return node.Errorf(node.ApprovalDenied, "the call requires approval, but the attempt has no decision")
	}
	return nil
}

// loadPreviousAttempt returns the recorded attempt for id. A claim without an outcome is a write that may have
// executed, and is never resent.
func (t *Toolset) loadPreviousAttempt(ctx context.Context, id CallID) (Attempt, bool, error) {
	a, found, err := t.ledger.Recall(ctx, id)
	switch {
	case err != nil || !found:
		return a, false, err
	case a.Status == Claimed:
		a = a.Abandoned()
		return a, true, t.ledger.Record(ctx, a)
	case a.Status == Interrupted && a.Decision != nil:
		a.Status = Pending
	}
	return a, a.Status == Pending || a.Status == Retrying || a.Status.Final(), nil
}

// recordRefusal records an attempt that stopped before it was sent.
func (t *Toolset) recordRefusal(ctx context.Context, a Attempt, cause error) (Attempt, error) {
	refusal, ok := errors.AsType[*node.Error](cause)
	if ctx.Err() != nil || !ok {
		return a, cmp.Or(ctx.Err(), cause)
	}
	maxBytes := node.DefaultPolicy().MaxResultBytes
	if entry, _ := t.findTool(a.Block, a.Tool); entry.conn != nil {
		maxBytes = entry.conn.frozen.Policy.MaxResultBytes
	}
	a.Status, a.authorization = Refused, nil
	if isOutage(refusal) || refusal.Code == node.AuthFailed {
		a.Status = Failed
	}
	a.setError(t.mask.Load().Error(refusal), maxBytes)
	return a, t.ledger.Record(ctx, a)
}

// maxInvalidInputLength is the number of characters stored of an unknown tool name or of unparsable arguments.
const maxInvalidInputLength = 4096

// setCallDetails sets a's arguments, and its block and tool fields if entry has them.
func (a *Attempt) setCallDetails(call Call, entry toolEntry, arguments json.RawMessage) {
	truncate := func(s string) string {
		return strings.ToValidUTF8(fmt.Sprintf("%.*s", maxInvalidInputLength, s), "\uFFFD")
	}
	if a.Arguments = arguments; arguments == nil {
		a.Arguments, _ = json.Marshal(truncate(string(call.Arguments)))
	}
	if entry.conn != nil {
		b := entry.conn.frozen
		a.Block, a.Server, a.ServerID, a.Address, a.Connection = b.ID, b.Server, b.ServerID, b.Address, b.Connection
	}
	if entry.tool == nil {
		a.Tool = truncate(call.Tool)
	} else {
		a.Tool, a.ExposedName, a.Effect = entry.tool.Name, entry.tool.ExposedName, entry.tool.Effect
	}
}
