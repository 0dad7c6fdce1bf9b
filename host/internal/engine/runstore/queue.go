package runstore

import (
	"context"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/capacity"
	"github.com/mcpblock/mcpblock/host/internal/database"
)

// QueueDepth is the number of queued runs of one workflow.
type QueueDepth struct {
	Workflow string `json:"workflow"`
	Queued   int    `json:"queued"`
}

// ListQueueDepths returns the queue depth of each workflow that has queued runs which a may list, by name.
func (s *Store) ListQueueDepths(ctx context.Context, a access.Actor) ([]QueueDepth, error) {
	if err := a.RequireAny(access.RunWorkflows, viewAllRunsPermissions...); err != nil {
		return nil, err
	}
	where := filterVisibleRuns(a)
	where.And(`status = 'queued'`)
	return database.QueryAll(ctx, s.db, func(d *QueueDepth) []any { return []any{&d.Workflow, &d.Queued} },
		`SELECT workflow, COUNT(*) FROM runs`+where.Where()+`GROUP BY workflow ORDER BY workflow`, where.Args...)
}

// ListQueuedRuns returns up to limit unowned queued runs of workflow, oldest first.
func (s *Store) ListQueuedRuns(ctx context.Context, workflow string, limit int) ([]Run, error) {
	return database.QueryAll(ctx, s.db, runColumns, selectRuns+` WHERE status = 'queued' AND workflow = $1 AND owner = '' ORDER BY id LIMIT $2`, workflow, limit)
}

// ListResumableRuns returns up to limit unowned runs that have started and of which some part can progress, oldest
// first. Those that are suspected of crashing their host follow the others, the most suspect first. A due approval
// overrides retry_at, unless that is the backoff after a host failure.
func (s *Store) ListResumableRuns(ctx context.Context, limit int) ([]Run, error) {
	return database.QueryAll(ctx, s.db, runColumns, selectRuns+` WHERE owner = '' AND ended_at = 0 AND (retry_at <= $1 OR error IS NULL) AND id IN (
		SELECT id FROM runs WHERE status = 'running' AND retry_at <= $1 AND (blocked_on = '' OR retry_at > 0)
		UNION SELECT run FROM approvals WHERE due_at > 0 AND due_at <= $1
	) ORDER BY CASE WHEN crashes < $2 THEN 0 ELSE $3 - crashes END, id LIMIT $4`, database.TimeValue(time.Now()), IsolationCrashCount, maxCrashCount, limit)
}

// ListBlockingResources returns the resources that released runs wait for.
func (s *Store) ListBlockingResources(ctx context.Context) ([]capacity.Key, error) {
	return database.QueryAll(ctx, s.db, database.Value[capacity.Key], `SELECT DISTINCT blocked_on FROM runs WHERE blocked_on <> ''`)
}

// ListBlockedRuns returns up to limit unowned runs that wait for the resource key, oldest first.
func (s *Store) ListBlockedRuns(ctx context.Context, key capacity.Key, limit int) ([]Run, error) {
	return database.QueryAll(ctx, s.db, runColumns, selectRuns+` WHERE blocked_on = $1 AND blocked_on <> '' AND owner = '' ORDER BY id LIMIT $2`, string(key), limit)
}
