package approval

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/concurrency"
	"github.com/mcpblock/mcpblock/host/internal/database"
)

// maxReasonBytes limits the size of a decision's reason, which a denial returns to the model.
const maxReasonBytes = 4000

// Service lists and decides approvals, and lets calls wait for a decision.
type Service struct {
	db       *database.DB
	accounts *access.Service

	waiters concurrency.Notifier
	polling atomic.Bool
}

// New returns a Service backed by db.
func New(db *database.DB, accounts *access.Service) *Service {
	return &Service{db: db, accounts: accounts}
}

// Filter selects approvals.
type Filter struct {
	// Status defaults to [Pending]. Pending approvals are sorted oldest first, and all others newest first.
	Status Status
	Cursor string
	Limit  int
}

// Statuses lists every status.
var Statuses = []Status{Pending, Approved, Denied, Expired, Cancelled}

// requireReadAccess requires the Approve or EditWorkflows permission. Other users see approvals only in their own runs.
func requireReadAccess(a access.Actor) error {
	return a.RequireAny(access.Approve, access.EditWorkflows)
}

// List returns a page of approvals.
func (s *Service) List(ctx context.Context, a access.Actor, f Filter) (database.Page[Approval], error) {
	if err := requireReadAccess(a); err != nil {
		return database.Page[Approval]{}, err
	}
	status := cmp.Or(f.Status, Pending)
	if !slices.Contains(Statuses, status) {
		return database.Page[Approval]{}, apperror.Invalid.Errorf("approval status must be one of %v, got %q", Statuses, status)
	}
	var where database.Filter
	where.Equal("status", string(status))
	operator, order := "<", "ORDER BY asked_at DESC, id DESC"
	if status == Pending {
		where.And("expires_at > ?", database.TimeValue(time.Now()))
		operator, order = ">", "ORDER BY asked_at, id"
	}
	if f.Cursor != "" {
		var askedAt int64
		var id string
		if _, err := fmt.Sscanf(f.Cursor, "%d-%s", &askedAt, &id); err != nil {
			return database.Page[Approval]{}, apperror.Invalid.Errorf("invalid cursor %q; use the cursor returned with the previous page", f.Cursor)
		}
		where.And("(asked_at, id) "+operator+" (?, ?)", askedAt, id)
	}
	cursor := func(a Approval) string { return fmt.Sprintf("%d-%s", a.Asked.UnixMicro(), a.ID) }
	page, err := database.QueryPage(ctx, s.db, scanTargets, cursor, f.Limit, selectApprovals+where.Where()+order, where.Args...)
	if err == nil {
		err = s.updateServerNames(ctx, page.Items)
	}
	return page, err
}

// Get returns one approval.
func (s *Service) Get(ctx context.Context, a access.Actor, id string) (Approval, error) {
	if err := requireReadAccess(a); err != nil {
		return Approval{}, err
	}
	found, err := s.GetUnchecked(ctx, id)
	if err != nil {
		return found, err
	}
	approvals := []Approval{found}
	err = s.updateServerNames(ctx, approvals)
	return approvals[0], err
}

// GetUnchecked returns approval id without a permission check, for the waiting call. It first marks an overdue approval
// Expired.
func (s *Service) GetUnchecked(ctx context.Context, id string) (Approval, error) {
	a, found, err := database.QueryOne(ctx, s.db, scanTargets, selectApprovals+` WHERE id = $1`, id)
	if err == nil && !found {
		return a, apperror.NotFound.Errorf("there is no approval %q", id)
	}
	if err != nil || a.Status != Pending || time.Now().Before(a.Expires) {
		return a, err
	}
	if _, err := s.db.Exec(ctx, `UPDATE approvals SET status = 'expired', decided_at = expires_at WHERE id = $1 AND status = 'pending'`, id); err != nil {
		return a, err
	}
	return s.GetUnchecked(ctx, id)
}

// Decide approves or denies a pending approval. The first decision wins; a later one is a [apperror.Conflict].
func (s *Service) Decide(ctx context.Context, a access.Actor, id string, approve bool, reason string) (Approval, error) {
	if err := a.Require(access.Approve); err != nil {
		return Approval{}, err
	}
	if len(reason) > maxReasonBytes {
		return Approval{}, apperror.Invalid.Errorf("reason exceeds %d bytes", maxReasonBytes)
	}
	current, err := s.GetUnchecked(ctx, id)
	if err != nil {
		return current, err
	}
	status := Denied
	if approve {
		status = Approved
		environment, err := s.accounts.Environment(ctx, current.Environment)
		if err != nil {
			return current, err
		}
		if environment.NoSelfApproval && current.User == a.User {
			return current, apperror.Forbidden.Errorf("environment %s forbids self-approval; a user other than the requester %s must approve", environment.Name, a.User)
		}
	}
	updatedRows, err := s.db.Exec(ctx, `UPDATE approvals SET status = $1, decided_at = $2, due_at = $2, decided_by = $3, decided_by_id = $6, reason = $4
		WHERE id = $5 AND status = 'pending' AND expires_at > $2`, string(status), database.TimeValue(time.Now()), a.User, reason, id, a.UserID)
	if err != nil {
		return current, err
	}
	s.waiters.Notify(id)
	decided, err := s.GetUnchecked(ctx, id)
	switch {
	case err != nil || updatedRows > 0:
		return decided, err
	case decided.DecidedBy != "":
		return decided, apperror.Conflict.Errorf("approval %s was already %s by %s", id, decided.Status, decided.DecidedBy)
	default:
		return decided, apperror.Conflict.Errorf("approval %s is %s, so its call will not be sent", id, decided.Status)
	}
}
