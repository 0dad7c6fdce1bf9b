package runstore

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/approval"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/history"
)

// Report is a run with its output, calls and pending approvals.
type Report struct {
	Run
	// Output is the output of the last node, set once the run has succeeded.
	Output json.RawMessage `json:"output"`
	Calls  []history.Call  `json:"calls"`
	// Approvals contains the pending approvals.
	Approvals []approval.Approval `json:"approvals"`
}

// Timeline is a Report with the run's input and steps.
type Timeline struct {
	Report
	// Input is omitted from an update.
	Input json.RawMessage `json:"input,omitempty"`
	Steps []Step          `json:"steps"`
}

// Filter selects runs. Empty fields match all.
type Filter struct {
	Workflow, Conversation string
	Status                 Status
	NeedsAttention         bool
	Cursor                 string
	Limit                  int
}

// ListRuns returns a page of runs, newest first.
func (s *Store) ListRuns(ctx context.Context, a access.Actor, f Filter) (database.Page[Run], error) {
	if err := a.RequireAny(access.RunWorkflows, viewAllRunsPermissions...); err != nil {
		return database.Page[Run]{}, err
	}
	if f.Status != "" && !slices.Contains(Statuses, f.Status) {
		return database.Page[Run]{}, apperror.Invalid.Errorf("status must be one of %v, got %q", Statuses, f.Status)
	}
	where := filterVisibleRuns(a)
	where.Equal("workflow", f.Workflow)
	where.Equal("status", string(f.Status))
	if f.Conversation != "" {
		where.And("conversation = ? AND conversation <> ''", f.Conversation)
	}
	if f.NeedsAttention {
		where.And("needs_attention")
	}
	if f.Cursor != "" {
		where.And("id < ?", f.Cursor)
	}
	return database.QueryPage(ctx, s.db, runColumns, func(r Run) string { return r.ID }, f.Limit, selectRuns+where.Where()+`ORDER BY id DESC`, where.Args...)
}

// GetReport returns the current state of run id.
func (s *Store) GetReport(ctx context.Context, a access.Actor, id string) (Report, error) {
	r, err := s.LoadVisibleRun(ctx, a, id)
	if err != nil {
		return Report{}, err
	}
	return s.buildReport(ctx, r, 0)
}

func (s *Store) buildReport(ctx context.Context, r Run, afterRevision int64) (Report, error) {
	return s.buildReportWithResolver(ctx, r, afterRevision, &outputResolver{store: s})
}

func (s *Store) buildReportWithResolver(ctx context.Context, r Run, afterRevision int64, resolver *outputResolver) (report Report, err error) {
	report = Report{Run: r, Approvals: []approval.Approval{}}
	if r.Status == Succeeded {
		report.Output, err = s.loadRunData(ctx, r.ID, "output")
	} else if !r.Status.Final() {
		report.Approvals, err = approval.ListPending(ctx, s.db, r.ID)
	}
	if err == nil {
		report.Calls, err = history.ListByRun(ctx, s.db, r.ID, afterRevision, func(byteCount int) error { return s.reserveReportBytes(ctx, byteCount) })
	}
	if resolver.calls = report.Calls; err == nil {
		report.Output, err = resolver.resolveOutput(ctx, report.Output)
	}
	return report, err
}

func (s *Store) loadRunData(ctx context.Context, run, column string) (json.RawMessage, error) {
	data, _, err := database.QueryOne(ctx, s.db, database.Value[[]byte], `SELECT `+column+` FROM run_data WHERE run = $1`, run)
	return data, err
}

// GetTimeline returns run id with the steps and calls changed after afterRevision, or all of them if it is 0.
func (s *Store) GetTimeline(ctx context.Context, a access.Actor, id string, afterRevision int64) (t Timeline, err error) {
	r, err := s.LoadVisibleRun(ctx, a, id)
	if err != nil {
		return t, err
	}
	resolver := &outputResolver{store: s}
	if t.Report, err = s.buildReportWithResolver(ctx, r, afterRevision, resolver); err != nil {
		return t, err
	}
	if afterRevision == 0 {
		if t.Input, err = s.loadRunData(ctx, id, "input"); err != nil {
			return t, err
		}
	}
	t.Steps, err = s.listTimelineSteps(ctx, id, afterRevision, resolver)
	slices.SortStableFunc(t.Steps, func(a, b Step) int { return a.Started.Compare(b.Started) })
	return t, err
}

// GetFrozenTools returns a tool list that a step of the run froze.
func (s *Store) GetFrozenTools(ctx context.Context, a access.Actor, id, key string) (host.Frozen, error) {
	if _, err := s.LoadVisibleRun(ctx, a, id); err != nil {
		return host.Frozen{}, err
	}
	if _, found, err := database.QueryOne(ctx, s.db, database.Value[string], `SELECT node FROM steps WHERE run = $1 AND document = $2 AND document <> ''`, id, key); !found {
		return host.Frozen{}, cmp.Or(err, apperror.NotFound.Errorf("run %s has no frozen tool list with key %q", id, key))
	}
	return s.LoadDocument[host.Frozen](ctx, key)
}
