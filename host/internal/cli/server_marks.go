package cli

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// markFlags add and remove a server's read marks.
type markFlags struct {
	isSet        func(flag string) bool
	mark, unmark []string
	digest       string
	confirmed    bool
}

func newMarkFlags(cmd *cobra.Command) *markFlags {
	flags := cmd.Flags()
	f := &markFlags{isSet: flags.Changed}
	flags.StringSliceVar(&f.mark, "mark-read", nil, "state that the unannotated tools with these `names` only read; * matches any text")
	flags.StringSliceVar(&f.unmark, "unmark-read", nil, "remove the read marks of the tools with these `names`; * matches any text")
	flags.StringVar(&f.digest, "digest", "", "mark without a prompt, if the tools are those that were listed with this `digest`")
	flags.BoolVarP(&f.confirmed, "yes", "y", false, "mark without a prompt")
	// Each of these is a transaction of its own, so a combination could be applied in part.
	for _, other := range []string{"all", "none", "only", "except", "effect", "approval"} {
		cmd.MarkFlagsMutuallyExclusive("mark-read", "unmark-read", other)
	}
	return f
}

// applyMarkFlags makes the change that f requests to the server d, if any, and returns the server.
func (c *cli) applyMarkFlags(ctx context.Context, a *app.App, f *markFlags, d registry.Detail) (registry.Detail, error) {
	switch {
	case f.isSet("digest") && (f.digest == "" || !f.isSet("mark-read")):
		return d, apperror.Invalid.Errorf("--digest requires --mark-read, and cannot be empty")
	case f.isSet("mark-read"):
		return c.markRead(ctx, a, f, d)
	case f.isSet("unmark-read"):
		names, _, err := expandPatterns(f.unmark, d.Tools, "marked", func(t registry.Tool) bool { return t.ReadMark != nil })
		if err != nil {
			return d, err
		}
		if d, err = a.Gateway.Registry.UnmarkRead(ctx, c.admin, d.Name, registry.UnmarkReadRequest{Tools: names}); err == nil {
			c.printStatus("Unmarked %s.", registry.FormatToolCount(len(names)))
		}
		return d, err
	}
	return d, nil
}

// markRead marks only definitions that the user could have reviewed: those of f.digest, those shown at the prompt, or
// else those of lastKnown, which is what "server tools" lists.
func (c *cli) markRead(ctx context.Context, a *app.App, f *markFlags, lastKnown registry.Detail) (registry.Detail, error) {
	current, err := c.refreshTools(ctx, a, lastKnown.Name)
	if err != nil {
		return current, err
	}
	names, hasPattern, err := expandPatterns(f.mark, current.Tools, "unannotated", func(t registry.Tool) bool { return t.Markable })
	if err != nil {
		return current, err
	}
	request := registry.MarkReadRequest{Tools: names, Digest: current.Digest}
	selected := slices.DeleteFunc(slices.Clone(current.Tools), func(t registry.Tool) bool {
		return !slices.Contains(names, t.Name) || !needsReadMark(t)
	})
	if f.digest != "" {
		request.Digest = f.digest
	}
	if err := a.Gateway.Registry.CheckMarkRead(ctx, c.admin, current.Name, request); err != nil {
		return current, err
	}
	switch {
	case f.digest != "" || len(selected) == 0:
	case !f.confirmed && (hasPattern || c.isInteractive()):
		printMarkReview(c.err, selected)
		if err := c.confirm(ctx, fmt.Sprintf("Mark %s as read-only, to run without approval in protected environments?", registry.FormatToolCount(len(selected)))); err != nil {
			return current, err
		}
	case !lastKnown.Listed.IsZero():
		unreviewed := slices.DeleteFunc(slices.Clone(selected), func(t registry.Tool) bool {
			return slices.ContainsFunc(lastKnown.Tools, func(known registry.Tool) bool { return known.Equal(t.Tool) })
		})
		if len(unreviewed) > 0 {
			printMarkReview(c.err, unreviewed)
			return current, apperror.Conflict.Errorf("the tools above are new or changed since they were last listed, so nothing was marked; review them, then repeat the command with --digest %s", current.Digest)
		}
	}
	if current, err = a.Gateway.Registry.MarkRead(ctx, c.admin, current.Name, request); err == nil {
		c.printStatus("Marked %s as read-only.", registry.FormatToolCount(len(selected)))
	}
	return current, err
}

// needsReadMark reports whether t is a write only because it has no current mark.
func needsReadMark(t registry.Tool) bool { return t.Markable && t.Effect == node.Write }

// expandPatterns replaces each pattern in values with the names of the eligible tools that it matches, and returns the
// distinct names. A value that is a tool's exact name is not a pattern. adjective describes the eligible tools.
func expandPatterns(values []string, tools []registry.Tool, adjective string, isEligible func(registry.Tool) bool) (names []string, hasPattern bool, err error) {
	for _, value := range values {
		isExactName := func(t registry.Tool) bool { return t.Name == value }
		if !slices.ContainsFunc(tools, isExactName) {
			value = strings.TrimSpace(value)
		}
		if !strings.Contains(value, "*") || slices.ContainsFunc(tools, isExactName) {
			names = append(names, value)
			continue
		}
		pattern, err := regexp.Compile("^" + strings.ReplaceAll(regexp.QuoteMeta(value), `\*`, ".*") + "$")
		if err != nil {
			return nil, false, apperror.Invalid.Errorf("invalid pattern %q: %w", value, err)
		}
		previousCount := len(names)
		for _, t := range tools {
			if isEligible(t) && pattern.MatchString(t.Name) {
				names = append(names, t.Name)
			}
		}
		if hasPattern = true; len(names) == previousCount {
			return nil, false, apperror.Invalid.Errorf("the pattern %q matches no %s tool", value, adjective)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), hasPattern, nil
}

// printMarkReview prints each tool's whole description, and for a lost mark what has changed.
func printMarkReview(w io.Writer, tools []registry.Tool) {
	for _, t := range tools {
		if t.ReadMark != nil && t.ReadMark.Lost {
			printDifferences(w, []registry.Difference{{Tool: t.Name, Kind: registry.Changed, Pinned: t.ReadMark.Definition, Now: &t.Tool}})
		} else {
			fmt.Fprintf(w, "%s\n%s\n", truncateLine(t.Name, 200), indentLines("    ", strings.TrimSpace(t.Description)))
		}
	}
}

// formatReadMark returns the entry for t's mark in a tool table, or "" if it cannot have one.
func formatReadMark(t registry.Tool) string {
	switch {
	case t.ReadMark == nil:
		return stringIf(t.Markable, "unannotated")
	case t.ReadMark.Lost:
		return "read mark lost"
	}
	return "marked read by " + t.ReadMark.MarkedBy
}

// printMarkHint prints the command that marks d's unannotated tools, if it has any.
func printMarkHint(w io.Writer, d registry.Detail) {
	if slices.ContainsFunc(d.Tools, needsReadMark) {
		fmt.Fprintf(w, "%s --digest %s\n", formatMarkHint(d.Name), d.Digest)
	}
}

// printBlockMarkHint is [printMarkHint] for the tools of a block, unless its warnings have had that remedy.
func printBlockMarkHint(w io.Writer, b host.FrozenBlock) {
	isUnannotatedWrite := func(t host.Tool) bool { return t.Effect == node.Write && t.Declared() == node.Auto }
	if b.Remedy == nil && b.Policy.Effect != node.Write && slices.ContainsFunc(b.Tools, isUnannotatedWrite) {
		fmt.Fprintln(w, formatMarkHint(b.Server))
	}
}

func formatMarkHint(server string) string {
	return appendRemedy("An unannotated tool counts as a write", schema.NewRemedy(schema.MarkRead, "server", server))
}
