package toolcall

import (
	"cmp"
	"context"
	"errors"
	"time"
	"unicode/utf8"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/history"
)

const maxNoteBytes = 4000

// NewAcknowledgement returns a's acknowledgement of calls that came from origins. It lets a write be repeated without
// approval, so it requires what approving those calls does.
func NewAcknowledgement(ctx context.Context, accounts *access.Service, a access.Actor, note string, origins ...Origin) (history.Acknowledgement, error) {
	if err := a.Require(access.Approve); err != nil {
		return history.Acknowledgement{}, err
	}
	if len(note) > maxNoteBytes || !utf8.ValidString(note) {
		return history.Acknowledgement{}, apperror.Invalid.Errorf("note must be valid UTF-8 of at most %d bytes, got %d bytes", maxNoteBytes, len(note))
	}
	for _, o := range origins {
		if o.User != a.User {
			continue
		}
		environment, err := accounts.Environment(ctx, cmp.Or(o.Environment, access.Production))
		if err != nil && !errors.Is(err, apperror.Invalid) { // Invalid if the environment was deleted
			return history.Acknowledgement{}, err
		} else if environment.NoSelfApproval {
			return history.Acknowledgement{}, apperror.Forbidden.Errorf("environment %s forbids self-approval; a user other than %s must acknowledge", environment.Name, a.User)
		}
	}
	return history.Acknowledgement{By: a.User, At: time.Now(), Note: note}, nil
}

// AcknowledgeRun acknowledges the unknown outcomes of run.
func AcknowledgeRun(ctx context.Context, tx database.Querier, run string, acknowledgement history.Acknowledgement) error {
	if _, err := tx.Exec(ctx, `DELETE FROM unknown_outcomes WHERE run = $1`, run); err != nil {
		return err
	}
	return history.AcknowledgeRun(ctx, tx, run, acknowledgement)
}

// UnknownOutcome is a write that needs approval on every path until it is acknowledged.
type UnknownOutcome struct {
	// ID is the write's fingerprint.
	ID string `json:"id"`
	// Run is the run to acknowledge. It is empty for the calls of MCP clients, which are acknowledged by ID.
	Run string `json:"run,omitempty"`
	// Calls is empty if the history was deleted before acknowledgements existed.
	Calls []history.Call `json:"calls"`
}

// UnknownOutcomes lists and acknowledges unknown outcomes.
type UnknownOutcomes struct {
	DB       *database.DB
	Accounts *access.Service
}

// List returns the unacknowledged unknown outcomes: those of MCP clients, and then those of runs, oldest first.
func (s UnknownOutcomes) List(ctx context.Context, a access.Actor) ([]UnknownOutcome, error) {
	if a.Environment != "" {
		return nil, apperror.Forbidden.Errorf("unknown outcomes cover every environment, and this token is restricted to environment %s", a.Environment)
	} else if err := a.RequireAny(access.Approve, access.ViewServerDetails); err != nil {
		return nil, err
	}
	outcomes, err := database.QueryAll(ctx, s.DB, func(o *UnknownOutcome) []any { return []any{&o.ID, &o.Run} },
		`SELECT fingerprint, run FROM unknown_outcomes ORDER BY run, fingerprint`)
	if err != nil {
		return nil, err
	}
	calls, err := history.ListUnacknowledged(ctx, s.DB)
	type key struct{ fingerprint, scope string }
	callsByKey := map[key][]history.Call{}
	for _, c := range calls {
		k := key{c.Fingerprint(), getScope(c)}
		callsByKey[k] = append(callsByKey[k], c)
	}
	for i, o := range outcomes {
		outcomes[i].Calls = append([]history.Call{}, callsByKey[key{o.ID, o.Run}]...)
	}
	return outcomes, err
}

// Acknowledge acknowledges the calls of MCP clients that have the unknown outcome id.
func (s UnknownOutcomes) Acknowledge(ctx context.Context, a access.Actor, id, note string) (history.Acknowledgement, error) {
	calls, err := listClientCalls(ctx, s.DB, id)
	if err != nil {
		return history.Acknowledgement{}, err
	}
	origins := make([]Origin, len(calls))
	for i, c := range calls {
		origins[i] = Origin{User: c.User, Environment: c.Environment}
	}
	acknowledgement, err := NewAcknowledgement(ctx, s.Accounts, a, note, origins...)
	if err != nil {
		return acknowledgement, err
	}
	return acknowledgement, s.DB.Tx(ctx, func(tx database.Querier) error {
		if found, err := deleteClientRecord(ctx, tx, id); !found {
			return cmp.Or(err, apperror.NotFound.Errorf("no MCP client's call has the unacknowledged outcome %q; for a call of a run, acknowledge the run", id))
		}
		for _, c := range calls {
			if err := history.AcknowledgeCall(ctx, tx, c.CallID, acknowledgement); err != nil {
				return err
			}
		}
		if remaining, err := listClientCalls(ctx, tx, id); err != nil || len(remaining) > 0 {
			return cmp.Or(err, apperror.Conflict.Errorf("another call with outcome %s has just been recorded; review it and acknowledge again", id))
		}
		return nil
	})
}
