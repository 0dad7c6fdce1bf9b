package host

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// isAssertedRead reports whether only the block's effect param classifies tool as a read: its server has not annotated
// it, and no rule applies.
func isAssertedRead(tool node.Tool, setting node.Effect, rule Rule) bool {
	return setting == node.Read && rule.Refusal == nil && rule.declaredEffect(tool) == node.Auto
}

// isProtected reports whether writes under grant require approval.
func (t *Toolset) isProtected(grant Grant) bool { return !t.scope.Environment.Open || grant.Protected }

// verifyReadAssertion returns the reason that the block's asserted reads count as writes, or "" if they count as reads.
func (t *Toolset) verifyReadAssertion(ctx context.Context, grant Grant) (rejection string, err error) {
	if grant.VerifyReadAssertion == nil || !t.isProtected(grant) {
		return "", nil
	}
	if rejection, err = grant.VerifyReadAssertion(ctx); rejection != "" {
		rejection = "effect: read does not apply to an unannotated tool, because " + rejection
	}
	return rejection, err
}

// applyReadAssertion verifies a call of an asserted read. It sets a.Effect to write and returns the reason if the
// assertion is rejected, and otherwise sets a.AssertedRead. Other calls are unchanged.
func (t *Toolset) applyReadAssertion(ctx context.Context, a *Attempt, entry toolEntry, grant Grant, rule Rule) (rejection string, err error) {
	a.AssertedRead = false
	if grant.VerifyReadAssertion == nil || !isAssertedRead(entry.tool.Tool, entry.conn.frozen.Policy.Effect, rule) {
		return "", nil
	}
	if rejection, err = t.verifyReadAssertion(ctx, grant); rejection != "" {
		a.Effect = node.Write
	}
	a.AssertedRead = a.Effect == node.Read
	return rejection, err
}

// reclassifyAssertedReads freezes the tools at indexes as writes, with a warning, if the block's assertion is rejected.
func (conn *blockConnection) reclassifyAssertedReads(ctx context.Context, grant Grant, indexes []int) error {
	const maxListedNames = 3
	if len(indexes) == 0 {
		return nil
	}
	rejection, err := conn.toolset.verifyReadAssertion(ctx, grant)
	if rejection == "" {
		return err
	}
	f := conn.frozen
	var names []string
	for _, i := range indexes {
		if f.Tools[i].Effect = node.Write; len(names) < maxListedNames {
			names = append(names, strconv.Quote(f.Tools[i].Name))
		}
	}
	subject := strings.Join(names, ", ")
	if omittedCount := len(indexes) - len(names); omittedCount > 0 {
		subject += fmt.Sprintf(" and %d more", omittedCount)
	}
	f.Warnings = append(f.Warnings, fmt.Sprintf("%s: counted as a write in %s: %s", subject, conn.toolset.scope.Environment.Name, rejection))
	f.Remedy = newMarkReadRemedy(grant)
	return nil
}

func formatLostMarkWarning(tool node.Tool) string {
	return fmt.Sprintf("%q lost its read mark, because its definition has changed", tool.Name)
}

func newMarkReadRemedy(grant Grant) *schema.Remedy {
	return schema.NewRemedy(schema.MarkRead, "server", grant.Registered)
}

// describeReadMarkStep says how an unannotated tool under grant becomes a read for every user.
func describeReadMarkStep(grant Grant) string {
	if grant.Registered == "" {
		return "an administrator can register the server and mark the tool as a read"
	}
	return fmt.Sprintf("an administrator can mark the tool as a read on the server %q", grant.Registered)
}
