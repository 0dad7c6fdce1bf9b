package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/approval"
	"github.com/mcpblock/mcpblock/host/internal/engine"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
)

// followRun blocks while this process owns the run that startRun returns. It prints the run's progress and, on a
// terminal, prompts for its approvals.
func (c *cli) followRun(ctx context.Context, startRun func(*app.App, engine.RunOptions) (engine.RunHandle, error)) (runstore.Report, error) {
	a, err := c.openApp(ctx)
	if err != nil {
		return runstore.Report{}, err
	}
	c.textPrinter = &textPrinter{out: c.err}
	followCtx, stopFollowing := context.WithCancel(ctx)
	defer stopFollowing()
	p := &progressReporter{cli: c, app: a, ctx: followCtx, stopFollowing: stopFollowing, cancelPrompts: map[string]context.CancelFunc{}}
	var holdTimeout time.Duration
	if c.isInteractive() {
		holdTimeout = math.MaxInt64
	}
	started, err := startRun(a, engine.RunOptions{OnEvent: p.handleEvent, HoldDuration: &holdTimeout})
	if err != nil {
		return runstore.Report{}, err
	}
	waitErr := started.Wait(followCtx)
	c.textPrinter.endLine()
	stopFollowing()
	p.promptGroup.Wait()
	p.deliverNotices(ctx)
	report, err := a.Runs.GetReport(context.WithoutCancel(ctx), c.admin, started.ID)
	if waitErr != nil && report.Status == runstore.Running {
		c.printStatus("%s", formatError(waitErr))
	}
	return report, err
}

// progressReporter prints a run's events, one per line.
type progressReporter struct {
	*cli
	app           *app.App
	ctx           context.Context
	stopFollowing func()

	mu            sync.Mutex
	cancelPrompts map[string]context.CancelFunc
	promptMu      sync.Mutex // serializes prompts
	promptGroup   sync.WaitGroup
}

func (p *progressReporter) handleEvent(e engine.Event) {
	if e.Text == nil {
		p.textPrinter.endLine()
	}
	switch {
	case e.Step != nil && e.Step.Kind == runstore.FreezeStep:
		p.printWarnings(e.Step.Warnings, e.Step.Remedies...)
		if !p.json {
			p.printStatus("%s", describeStep(*e.Step))
		}
	case e.Approval != nil && p.isInteractive():
		p.promptForApproval(*e.Approval)
	case e.Retry != nil:
		p.printStatus("%s", describeRetry(*e.Retry))
	case p.json && !isTerminal(p.stderr):
	case e.Text != nil:
		p.textPrinter.writeDelta(*e.Text)
	case e.Step != nil:
		step := *e.Step
		if p.textPrinter.hasPrinted(step.Node, step.Text) {
			step.Text = ""
		}
		p.printWarnings(step.Warnings, step.Remedies...)
		p.printStatus("%s", describeStep(step))
	case e.Call != nil:
		p.printStatus("%s", describeCall(*e.Call))
	case e.Status == "" && e.Approval == nil:
		p.printStatus("Run %s of %s, in %s", e.Run.ID, e.Run.Workflow, e.Run.Environment)
	}
}

// deliverNotices sends the pending notices, with a 5-second timeout.
func (p *progressReporter) deliverNotices(ctx context.Context) {
	timeoutCtx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if err := p.app.Notices.Deliver(timeoutCtx); err != nil && ctx.Err() == nil {
		p.printStatus("warning: %s", err)
	}
}

// promptForApproval prompts for a pending approval, or cancels the open prompt if a was decided by another client.
func (p *progressReporter) promptForApproval(a approval.Approval) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if cancelPrompt := p.cancelPrompts[a.ID]; cancelPrompt != nil {
		cancelPrompt()
		return
	}
	p.promptGroup.Go(func() { p.deliverNotices(p.ctx) })
	promptCtx, cancelPrompt := context.WithCancel(p.ctx)
	p.cancelPrompts[a.ID] = cancelPrompt
	p.promptGroup.Go(func() {
		p.promptMu.Lock()
		defer p.promptMu.Unlock()
		if promptCtx.Err() != nil {
			return
		}
		p.textPrinter.setPaused(true)
		defer p.textPrinter.setPaused(false)
		p.discardPendingInput()
		p.printStatus("\n%s", describeApproval(a))
		response, err := p.promptLine(promptCtx, "Approve? Type y, or n, or your reason to deny: ")
		if err != nil {
			if p.printStatus(""); errors.Is(err, io.EOF) {
				p.stopFollowing()
			}
			return
		}
		reason := response
		if isYes(response) || strings.EqualFold(response, "n") || strings.EqualFold(response, "no") {
			reason = ""
		}
		if _, err := p.app.Approvals.Decide(p.ctx, p.admin, a.ID, isYes(response), reason); err != nil {
			if p.printStatus("%s", formatError(err)); !errors.Is(err, apperror.Conflict) {
				p.stopFollowing()
			}
		}
	})
}

func describeStep(s runstore.Step) string {
	name := truncateLine(s.Node, 60)
	switch s.Kind {
	case runstore.FreezeStep:
		return fmt.Sprintf("%s: %s frozen (%s)", name, formatCount(s.Tools, "tool"), roundDuration(s.Duration))
	case runstore.DiscoveryStep:
		return fmt.Sprintf("%s: %s of %s frozen", name, formatCount(s.Tools, "tool"), truncateLine(s.Server, 60))
	case runstore.TurnStep:
		return strings.TrimSpace(fmt.Sprintf("%s: turn %d (%s) %s", name, s.Turn, roundDuration(s.Duration), truncateLine(s.Text, 100)))
	default:
		return name + ": done"
	}
}

func describeRetry(r runstore.Retry) string {
	subject := fmt.Sprint("turn ", r.Turn)
	if r.Tool != "" {
		subject = "call of " + truncateLine(r.Tool, 80)
	}
	return fmt.Sprintf("%s: %s, attempt %d failed: %s\n  Next attempt at %s; retrying until %s.",
		truncateLine(r.Node, 60), subject, r.Attempts, truncateLine(r.Cause, 800), formatTime(r.NextAttempt), formatTime(r.Deadline))
}

func describeCall(a host.Attempt) string {
	var notes []string
	if a.Decision != nil && a.Decision.Approved {
		notes = append(notes, "approved by "+a.Decision.By)
	}
	if a.Repaired != nil {
		notes = append(notes, "arguments repaired")
	}
	if a.Retry != nil && a.Status.Final() {
		notes = append(notes, "retried "+formatCount(a.Retry.Attempts, "time"))
	}
	if a.Sent {
		notes = append(notes, roundDuration(a.Duration).String())
	}
	if a.Result.CutFrom > 0 {
		notes = append(notes, fmt.Sprintf("cut from %d bytes", a.Result.CutFrom))
	}
	line := fmt.Sprintf("  %-9s %s %s", a.Status, truncateLine(a.Tool, 80), truncateLine(string(a.Arguments), 100))
	if notes != nil {
		line += " (" + strings.Join(notes, ", ") + ")"
	}
	if a.Code != "" {
		line += "\n            " + appendRemedy(truncateLine(a.Result.Text(), 240), a.Remedy)
	} else if a.Warning != "" {
		line += "\n            warning: " + truncateLine(a.Warning, 240)
	}
	return line
}

func formatCount(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func roundDuration(d time.Duration) time.Duration {
	if d < 10*time.Millisecond {
		return d.Round(100 * time.Microsecond)
	}
	return d.Round(time.Millisecond)
}
