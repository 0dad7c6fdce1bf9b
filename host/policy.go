package host

import (
	"cmp"

	"github.com/mcpblock/mcpblock/node"
)

// Verdict is the policy decision for a valid call that is within its call limit.
type Verdict string

// The verdicts.
const (
	Runs      Verdict = "runs"
	Asks      Verdict = "asks"
	Refuses   Verdict = "refused"
	NotListed Verdict = "withheld" // the tool is not exposed to the agent
)

// resolveEffect classifies tool as a read or a write, or returns the reason that it is withheld. selectedByName is true
// if the block's params select the tool explicitly.
func resolveEffect(tool node.Tool, setting node.Effect, rule Rule, selectedByName bool) (node.Effect, *node.Error) {
	switch declared := rule.declaredEffect(tool); {
	case rule.Refusal != nil:
		return "", rule.Refusal
	case setting == node.Auto && declared == node.Read:
		return node.Read, nil
	case setting != node.Read:
		return node.Write, nil
	case declared == node.Write:
		return "", node.Errorf(node.InvalidParams, "tool %q is a write, and the block has effect: read", tool.Name)
	case declared == node.Auto && !selectedByName:
		return "", node.Errorf(node.InvalidParams, "tool %q is not marked read-only; select it by name to treat it as a read", tool.Name)
	default:
		return node.Read, nil
	}
}

// declaredEffect returns the effect that r or the server declares for tool, or Auto if neither does.
func (r Rule) declaredEffect(tool node.Tool) node.Effect {
	switch declared := tool.Declared(); {
	case r.Write:
		return node.Write
	case r.Read && declared == node.Auto:
		return node.Read
	default:
		return declared
	}
}

// computeVerdict applies the approval table to the block's setting and the server's minimum, and returns the stricter
// verdict.
func computeVerdict(effect node.Effect, protected bool, setting, minimum node.Approval) Verdict {
	protectedWrite := effect == node.Write && protected
	switch {
	case protectedWrite && (setting == node.Never || minimum == node.Never):
		return Refuses
	case protectedWrite || setting == node.Always || minimum == node.Always:
		return Asks
	default:
		return Runs
	}
}

// withDefaults replaces the zero fields of p with defaults, so that no limit is ever disabled.
func withDefaults(p node.Policy) node.Policy {
	d := node.DefaultPolicy()
	return node.Policy{
		Timeout:         cmp.Or(p.Timeout, d.Timeout),
		Effect:          cmp.Or(p.Effect, d.Effect),
		Approval:        cmp.Or(p.Approval, d.Approval),
		ApprovalTimeout: cmp.Or(p.ApprovalTimeout, d.ApprovalTimeout),
		MaxCallsPerTool: cmp.Or(p.MaxCallsPerTool, d.MaxCallsPerTool),
		MaxResultBytes:  cmp.Or(p.MaxResultBytes, d.MaxResultBytes),
		Optional:        p.Optional,
	}
}
