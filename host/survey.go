package host

import (
	"cmp"
	"context"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// Survey lists a server's tools and resources, for a user to select from.
type Survey struct {
	Tools []SurveyedTool `json:"tools"`
	// SetAside lists the tools whose definitions are unusable.
	SetAside  []node.Withheld `json:"setAside"`
	Resources []node.Resource `json:"resources"`
	Warnings  []string        `json:"warnings"`
}

// SurveyedTool is a tool with the effect and verdict that apply if the block selects it.
type SurveyedTool struct {
	node.Tool
	Effect    node.Effect `json:"effect"`
	CanDelete bool        `json:"canDelete"`
	Verdict   Verdict     `json:"verdict"`
	// WriteReason explains why a tool that its server does not declare a write counts as one, and how to change that.
	WriteReason string `json:"writeReason,omitempty"`
	// Note explains why the tool is withheld, or that it is exposed only if selected by name.
	Note   string         `json:"note,omitempty"`
	Remedy *schema.Remedy `json:"remedy,omitempty"`
}

// Survey tests a block's connection: it lists the resources and every tool, ignoring the selection in the params. It
// calls no tools.
func (h *Host) Survey(ctx context.Context, scope Scope, block Block) (Survey, error) {
	t := h.newToolset(scope, Frozen{Blocks: []FrozenBlock{{Block: block}}})
	t.buildIndex()
	defer t.Close()
	conn := t.connections[0]
	grant, err := conn.loadConfig(ctx)
	if err != nil {
		return Survey{}, err
	}
	listing, err := conn.openSession(ctx, grant, true)
	if err != nil {
		return Survey{}, err
	}
	rules, err := conn.validateTools(ctx, grant, &listing)
	if err != nil {
		return Survey{}, err
	}
	s := Survey{
		Tools:     make([]SurveyedTool, 0, len(listing.Tools)),
		SetAside:  append([]node.Withheld{}, listing.SetAside...),
		Resources: []node.Resource{},
		Warnings:  append([]string{}, listing.Warnings...),
	}
	var rejection string
	if conn.frozen.Policy.Effect == node.Read {
		if rejection, err = t.verifyReadAssertion(ctx, grant); err != nil {
			return Survey{}, err
		}
	}
	for i, tool := range listing.Tools {
		surveyed := surveyTool(tool, conn.frozen.Policy, rules[i], t.isProtected(grant), rejection == "")
		if surveyed.Effect == node.Write && surveyed.Verdict != NotListed {
			surveyed.WriteReason = explainWrite(tool, conn.frozen.Policy.Effect, rules[i], grant, rejection)
		}
		if s.Tools = append(s.Tools, surveyed); rules[i].LostReadMark {
			s.Warnings = append(s.Warnings, formatLostMarkWarning(tool))
		}
	}
	resources, err := resourceReader{conn}.Resources(ctx)
	if s.Resources = append(s.Resources, resources...); err != nil {
		s.Warnings = append(s.Warnings, "resources could not be listed: "+conn.toMaskedError(err).Message)
	}
	return s, nil
}

// explainWrite returns the [SurveyedTool.WriteReason] of a write. rejection is that of the block's read assertion.
func explainWrite(tool node.Tool, setting node.Effect, rule Rule, grant Grant, rejection string) string {
	const unannotated = "the server does not annotate the tool as read-only"
	switch {
	case tool.Declared() == node.Write:
		return ""
	case rule.Write:
		return "a rule of the server classifies the tool as a write"
	case setting == node.Write:
		return "the block has effect: write"
	case grant.VerifyReadAssertion == nil: // this directory has no administrator's marks
		return unannotated
	}
	return cmp.Or(rejection, unannotated) + "; " + describeReadMarkStep(grant)
}

func surveyTool(tool node.Tool, policy node.Policy, rule Rule, protected, acceptsAssertion bool) SurveyedTool {
	s := SurveyedTool{Tool: tool, CanDelete: tool.Destructive() && !rule.Read, Verdict: NotListed}
	effect, refusal := resolveEffect(tool, policy.Effect, rule, true)
	if refusal != nil {
		s.Effect, _ = resolveEffect(tool, node.Auto, Rule{Write: rule.Write, Read: rule.Read}, false)
		s.Note, s.Remedy = refusal.Message, refusal.Remedy
		return s
	}
	if !acceptsAssertion && isAssertedRead(tool, policy.Effect, rule) {
		effect = node.Write
	}
	s.Effect, s.Verdict = effect, computeVerdict(effect, protected, policy.Approval, rule.Approval)
	if _, unselectedErr := resolveEffect(tool, policy.Effect, rule, false); unselectedErr != nil {
		s.Note = unselectedErr.Message
	}
	return s
}
