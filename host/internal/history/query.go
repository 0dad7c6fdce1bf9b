package history

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/database"
)

// Service queries the call history.
type Service struct{ db *database.DB }

// New returns a Service backed by db.
func New(db *database.DB) *Service { return &Service{db} }

func requireReadAccess(a access.Actor) error {
	if a.Environment != "" {
		return apperror.Forbidden.Errorf("history covers every environment, and this token is restricted to environment %s", a.Environment)
	}
	return a.Require(access.ViewServerDetails)
}

// Filter selects calls. Empty fields match all.
type Filter struct {
	// Server is a registered server's name, or the address of one that is not registered.
	Server, Tool string
	Status       host.Status
	// Since is inclusive and Until is exclusive.
	Since, Until time.Time
	Cursor       string
	Limit        int
}

// Statuses lists the possible statuses of a stored call.
var Statuses = []host.Status{host.Succeeded, host.Failed, host.Refused, host.Unknown, host.Pending, host.Claimed, host.Interrupted, host.Retrying}

// List returns a page of calls, newest first, without their results.
func (s *Service) List(ctx context.Context, a access.Actor, f Filter) (database.Page[Call], error) {
	if err := requireReadAccess(a); err != nil {
		return database.Page[Call]{}, err
	}
	if f.Status != "" && !slices.Contains(Statuses, f.Status) {
		return database.Page[Call]{}, apperror.Invalid.Errorf("call status must be one of %v, got %q", Statuses, f.Status)
	}
	var where database.Filter
	if f.Server != "" {
		if err := s.filterByServer(ctx, &where, f.Server); err != nil {
			return database.Page[Call]{}, err
		}
	}
	where.Equal("tool", f.Tool)
	where.Equal("status", string(f.Status))
	if !f.Since.IsZero() {
		where.And("started_at >= ?", database.TimeValue(f.Since))
	}
	if !f.Until.IsZero() {
		where.And("started_at < ?", database.TimeValue(f.Until))
	}
	if f.Cursor != "" {
		var started, seq int64
		if _, err := fmt.Sscanf(f.Cursor, "%d-%d", &started, &seq); err != nil {
			return database.Page[Call]{}, apperror.Invalid.Errorf("invalid cursor %q; use the cursor returned with the previous page", f.Cursor)
		}
		where.And("(started_at, seq) < (?, ?)", started, seq)
	}
	names, err := LoadServerNames(ctx, s.db)
	if err != nil {
		return database.Page[Call]{}, err
	}
	page, err := database.QueryPage(ctx, s.db,
		func(c *Call) []any {
			return []any{database.JSON(c), database.JSON(&c.Acknowledgement), database.Time(&c.Started), &c.seq}
		},
		func(c Call) string { return fmt.Sprintf("%d-%d", c.Started.UnixMicro(), c.seq) },
		f.Limit, `SELECT entry, acknowledgement, started_at, seq FROM calls`+where.Where()+`ORDER BY started_at DESC, seq DESC`, where.Args...)
	for i := range page.Items {
		call := &page.Items[i]
		call.Server = cmp.Or(names[call.ServerID], call.Server)
	}
	return page, err
}

// Export writes every call that the filter matches as JSON Lines, newest first.
func (s *Service) Export(ctx context.Context, a access.Actor, f Filter, w io.Writer) error {
	f.Limit = database.MaxPageSize
	for {
		page, err := s.List(ctx, a, f)
		if err != nil {
			return err
		}
		var lines []byte
		for i := range page.Items {
			line, err := database.Encode(&page.Items[i])
			if err != nil {
				return err
			}
			lines = append(append(lines, line...), '\n')
		}
		if _, err := w.Write(lines); err != nil || page.Next == "" {
			return err
		}
		f.Cursor = page.Next
	}
}

// Period aggregates the calls that started in one time interval.
type Period struct {
	Start  time.Time `json:"start"`
	Calls  int64     `json:"calls"`
	Errors int64     `json:"errors"`
	// MeanDuration is the mean duration of the calls that were sent.
	MeanDuration time.Duration `json:"meanDuration"`
}

// maxPeriods limits the count parameter of Activity; it exceeds what a chart can display.
const maxPeriods = 400

// AggregateActivity aggregates server's calls into count consecutive periods of the given length. The last period contains the
// current time.
func (s *Service) AggregateActivity(ctx context.Context, a access.Actor, server string, length time.Duration, count int) ([]Period, error) {
	if err := requireReadAccess(a); err != nil {
		return nil, err
	}
	if length < time.Minute || length > 31*24*time.Hour || count < 1 || count > maxPeriods {
		return nil, apperror.Invalid.Errorf("count must be 1 to %d and the period length 1 minute to 31 days, got count %d and length %s", maxPeriods, count, length)
	}
	start := time.Now().UTC().Truncate(length).Add(-time.Duration(count-1) * length)
	var serverFilter database.Filter
	if err := s.filterByServer(ctx, &serverFilter, server); err != nil {
		return nil, err
	}
	periods := make([]Period, count)
	for i := range periods {
		periodStart := start.Add(time.Duration(i) * length)
		where := serverFilter // each iteration overwrites the conditions of the previous one
		where.And("started_at >= ? AND started_at < ?", database.TimeValue(periodStart), database.TimeValue(periodStart.Add(length)))
		p, _, err := database.QueryOne(ctx, s.db, func(p *Period) []any { return []any{&p.Calls, &p.Errors, &p.MeanDuration} },
			`SELECT COUNT(*), COUNT(*) FILTER (WHERE status IN ('failed', 'refused', 'unknown')),
				CAST(COALESCE(AVG(NULLIF(duration, 0)), 0) AS BIGINT)
			FROM calls`+where.Where(), where.Args...)
		if err != nil {
			return nil, err
		}
		p.Start = periodStart
		periods[i] = p
	}
	return periods, nil
}
