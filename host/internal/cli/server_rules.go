package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/node"
)

// ruleFlags choose a server's tools and set its floors.
type ruleFlags struct {
	isSet               func(flag string) bool
	all, none           bool
	only, except, tools []string
	effect, approval    string
}

func newRuleFlags(cmd *cobra.Command) *ruleFlags {
	flags := cmd.Flags()
	f := &ruleFlags{isSet: flags.Changed}
	flags.BoolVar(&f.all, "all", false, "offer all its tools")
	flags.BoolVar(&f.none, "none", false, "offer none of its tools")
	flags.StringSliceVar(&f.only, "only", nil, "offer only the tools with these `names`")
	flags.StringSliceVar(&f.except, "except", nil, "offer all tools but those with these `names`")
	cmd.MarkFlagsMutuallyExclusive("all", "none", "only", "except")
	flags.StringVar(&f.effect, "effect", "", "a floor: write treats tools as writes, read offers only reads, auto removes it")
	flags.StringVar(&f.approval, "approval", "", "a floor: always requires approval, never refuses protected writes, environment removes it")
	flags.StringSliceVar(&f.tools, "tool", nil, "set the floor for the tools with these `names`, not for all")
	return f
}

func (f *ruleFlags) hasSelection() bool {
	return f.all || f.none || f.isSet("only") || f.isSet("except")
}

func (f *ruleFlags) applyRules(s *registry.Settings) error {
	// An unset shell variable must not leave a server without the intended floor.
	if f.isSet("effect") && f.effect == "" || f.isSet("approval") && f.approval == "" || f.isSet("tool") && len(f.tools) == 0 {
		return apperror.Invalid.Errorf("--effect, --approval and --tool cannot be empty; --effect auto and --approval environment remove a floor")
	}
	switch {
	case f.all:
		s.Selection = registry.Selection{Include: registry.All}
	case f.none, f.isSet("only"):
		s.Selection = registry.Selection{Include: registry.Selected, Tools: f.only}
	case f.isSet("except") && strings.TrimSpace(strings.Join(f.except, "")) == "":
		return apperror.Invalid.Errorf("--except names no tool; --all offers every one")
	case f.isSet("except"):
		s.Selection = registry.Selection{Include: registry.Except, Tools: f.except}
	}
	overrideFloor := func(floor registry.Floor) registry.Floor {
		return registry.Floor{Effect: cmp.Or(node.Effect(f.effect), floor.Effect), Approval: cmp.Or(node.Approval(f.approval), floor.Approval)}
	}
	switch {
	case !f.isSet("tool"):
		s.Floor = overrideFloor(s.Floor)
	case f.effect+f.approval == "":
		return apperror.Invalid.Errorf("--tool requires --effect or --approval; to choose tools, use --only or --except")
	case s.ToolFloors == nil:
		s.ToolFloors = map[string]registry.Floor{}
	}
	for _, tool := range f.tools {
		s.ToolFloors[tool] = overrideFloor(s.ToolFloors[tool])
	}
	return nil
}

// fillChange copies to change the rules whose flags were set, and reports whether there were any.
func (f *ruleFlags) fillChange(s registry.Settings, change *registry.Change) bool {
	if f.hasSelection() {
		change.Selection = &s.Selection
	}
	if f.effect+f.approval != "" {
		change.Floor, change.ToolFloors = &s.Floor, s.ToolFloors
	}
	return change.Selection != nil || change.Floor != nil
}
