package repository

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/workflow"
)

// Activation is the result of [Store.Enable].
type Activation struct {
	Name string `json:"name"`
	Enablement
	Webhooks []Hook `json:"webhooks"`
}

// Hook is the HTTP endpoint of a webhook trigger.
type Hook struct {
	Trigger string `json:"trigger"`
	Path    string `json:"path"`
	// Secret is set only when it is new. It cannot be shown again.
	Secret string `json:"secret,omitempty"`
}

// Binding is an enabled trigger. Its runs use Definition and act as User, with User's permissions at the time of the
// run.
type Binding struct {
	Workflow          string
	Version           int
	Definition        *workflow.Workflow
	Trigger           workflow.Trigger
	User, Environment string
	// Since is the time of the enablement.
	Since time.Time
}

// Enable activates the triggers of version (0 for the latest), replacing those of any other version. They run as the
// actor in environment, and later edits do not affect them. An empty environment means the one in which the workflow
// was last enabled, if any. A webhook keeps its secret unless it was issued for another user or environment, since its
// holders would gain the actor's permissions, or access to that environment.
func (s *Store) Enable(ctx context.Context, a access.Actor, name string, version int, environment string) (Activation, error) {
	if err := cmp.Or(requireEditor(a), a.Require(access.RunWorkflows)); err != nil {
		return Activation{}, err
	}
	lastEnvironment, _, err := database.QueryOne(ctx, s.db, database.Value[string], `SELECT last_environment FROM workflows WHERE name = $1`, name)
	if err != nil {
		return Activation{}, err
	}
	resolvedEnvironment, err := s.accounts.AuthorizeEnvironment(ctx, a, cmp.Or(environment, lastEnvironment))
	if err != nil && environment == "" && lastEnvironment != "" {
		return Activation{}, fmt.Errorf("%q was last enabled in the environment %q, and stays there unless another is given: %w", name, lastEnvironment, err)
	} else if err != nil {
		return Activation{}, err
	}
	var activation Activation
	err = s.withWorkflowLock(ctx, name, func(tx database.Querier) error {
		stored, err := s.loadStored(ctx, tx, name, version)
		if err != nil {
			return err
		}
		if !stored.Workflow.HasTriggers() {
			return apperror.Invalid.Errorf("version %d of %q has no webhook or cron trigger; manual runs do not require enabling", stored.Version, name)
		}
		if stored.LastEnvironment != resolvedEnvironment.Name {
			if environment == "" && stored.LastEnvironment != lastEnvironment {
				return apperror.Conflict.Errorf("the environment of %q changed during this request; retry", name)
			}
			if err := changeEnvironment(ctx, tx, stored, resolvedEnvironment.Name); err != nil {
				return err
			}
		}
		activation = Activation{Name: name, Enablement: Enablement{stored.Version, a.User, resolvedEnvironment.Name, currentTime()}}
		if _, err := tx.Exec(ctx, `INSERT INTO workflow_enabled VALUES ($1, $2, NULLIF($3, '`+access.LocalUser+`'), $4, $5) ON CONFLICT (workflow) DO UPDATE
			SET version = excluded.version, owner = excluded.owner, environment = excluded.environment, since = excluded.since`,
			name, activation.Version, activation.User, activation.Environment, database.TimeValue(activation.Since)); err != nil {
			return err
		}
		activation.Webhooks, err = reconcileWebhooks(ctx, tx, stored.Workflow, a.User)
		return err
	})
	if err != nil {
		return Activation{}, err
	}
	return activation, nil
}

// changeEnvironment records environment as the last environment of a workflow, and deletes the webhook secrets that
// were issued for the previous one.
func changeEnvironment(ctx context.Context, tx database.Querier, stored Stored, environment string) error {
	if stored.LastEnvironment != "" {
		if _, err := tx.Exec(ctx, `DELETE FROM workflow_webhooks WHERE workflow = $1`, stored.Name); err != nil {
			return err
		}
	}
	_, err := tx.Exec(ctx, `UPDATE workflows SET last_environment = $2 WHERE name = $1`, stored.Name, environment)
	return err
}

// reconcileWebhooks ensures that each webhook of w has a secret owned by user, and deletes the workflow's other
// secrets.
func reconcileWebhooks(ctx context.Context, tx database.Querier, w *workflow.Workflow, user string) ([]Hook, error) {
	if _, err := tx.Exec(ctx, `DELETE FROM workflow_webhooks WHERE workflow = $1 AND COALESCE(owner, $3) <> $2`, w.Name, user, access.LocalUser); err != nil {
		return nil, err
	}
	staleIDs, err := database.QueryAll(ctx, tx, database.Value[string], `SELECT trigger_id FROM workflow_webhooks WHERE workflow = $1`, w.Name)
	if err != nil {
		return nil, err
	}
	hooks := []Hook{}
	for _, t := range w.Triggers {
		if t.Type != workflow.Webhook {
			continue
		}
		hook := newHook(w.Name, t.ID)
		if i := slices.Index(staleIDs, t.ID); i >= 0 {
			staleIDs = slices.Delete(staleIDs, i, i+1)
		} else if hook.Secret, err = issueSecret(ctx, tx, w.Name, t.ID, user); err != nil {
			return nil, err
		}
		hooks = append(hooks, hook)
	}
	for _, id := range staleIDs {
		if _, err := tx.Exec(ctx, `DELETE FROM workflow_webhooks WHERE workflow = $1 AND trigger_id = $2`, w.Name, id); err != nil {
			return nil, err
		}
	}
	return hooks, nil
}

func newHook(name, trigger string) Hook {
	return Hook{Trigger: trigger, Path: "/hooks/" + url.PathEscape(name) + "/" + url.PathEscape(trigger)}
}

func issueSecret(ctx context.Context, tx database.Querier, name, trigger, user string) (string, error) {
	secret := "mcpb_hook_" + rand.Text()
	_, err := tx.Exec(ctx, `INSERT INTO workflow_webhooks VALUES ($1, $2, $3, NULLIF($4, $5))
		ON CONFLICT (workflow, trigger_id) DO UPDATE SET hash = excluded.hash`, name, trigger, hashSecret(secret), user, access.LocalUser)
	return secret, err
}

// hashSecret needs no salt or stretching, since the secrets are random.
func hashSecret(secret string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(secret))) }

// RotateSecret replaces the secret of an enabled webhook. The secret starts runs as the user who enabled the workflow, so
// only that user or an administrator may rotate it.
func (s *Store) RotateSecret(ctx context.Context, a access.Actor, name, trigger string) (Hook, error) {
	if err := cmp.Or(requireEditor(a), a.Require(access.RunWorkflows)); err != nil {
		return Hook{}, err
	}
	hook := newHook(name, trigger)
	err := s.withWorkflowLock(ctx, name, func(tx database.Querier) error {
		b, err := s.findBinding(ctx, tx, name, trigger)
		switch {
		case err != nil:
			return err
		case b.Trigger.Type != workflow.Webhook:
			return apperror.Invalid.Errorf("the trigger %q is not a webhook, so it has no secret", trigger)
		case b.User != a.User && !a.Can(access.Administer):
			return apperror.Forbidden.Errorf("this webhook acts as %s; ask them for a new secret, or enable the workflow yourself first", b.User)
		case a.Environment != "" && a.Environment != b.Environment:
			return apperror.Forbidden.Errorf("this token runs only in the environment %q, and the webhook in %q", a.Environment, b.Environment)
		}
		hook.Secret, err = issueSecret(ctx, tx, name, trigger, b.User)
		return err
	})
	if err != nil {
		return Hook{}, err
	}
	return hook, nil
}

// Disable stops a workflow's triggers. Runs that have started continue.
func (s *Store) Disable(ctx context.Context, a access.Actor, name string) error {
	if err := requireEditor(a); err != nil {
		return err
	}
	return s.withWorkflowLock(ctx, name, func(tx database.Querier) error {
		_, err := tx.Exec(ctx, `DELETE FROM workflow_enabled WHERE workflow = $1`, name)
		return err
	})
}

// ListBindings lists every enabled trigger.
func (s *Store) ListBindings(ctx context.Context) ([]Binding, error) {
	return s.queryBindings(ctx, s.db, `ORDER BY workflow`)
}

// ListWorkflowBindings lists the enabled triggers of one workflow.
func (s *Store) ListWorkflowBindings(ctx context.Context, a access.Actor, name string) ([]Binding, error) {
	if _, err := s.Get(ctx, a, name, 0); err != nil {
		return nil, err
	}
	return s.queryBindings(ctx, s.db, `WHERE workflow = $1`, name)
}

// GetEnablementChecksum returns a value that changes when any workflow is enabled or disabled.
func (s *Store) GetEnablementChecksum(ctx context.Context) (string, error) {
	// The modulus prevents an overflow of the sum.
	checksum, _, err := database.QueryOne(ctx, s.db, database.Value[string],
		`SELECT COUNT(*) || ' ' || COALESCE(SUM(since % 1000000000039), 0) FROM workflow_enabled`)
	return checksum, err
}

// GetBinding returns an enabled trigger, or [apperror.NotFound].
func (s *Store) GetBinding(ctx context.Context, name, trigger string) (Binding, error) {
	return s.findBinding(ctx, s.db, name, trigger)
}

// AuthenticateWebhook returns the enabled webhook trigger if secret matches. Otherwise it returns [apperror.Unauthenticated], which
// does not reveal whether the trigger exists.
func (s *Store) AuthenticateWebhook(ctx context.Context, name, trigger, secret string) (Binding, error) {
	authErr := apperror.Unauthenticated.Errorf("no enabled webhook has this URL and secret")
	expected, _, err := database.QueryOne(ctx, s.db, database.Value[string], `SELECT hash FROM workflow_webhooks WHERE workflow = $1 AND trigger_id = $2`, name, trigger)
	if err != nil || subtle.ConstantTimeCompare([]byte(hashSecret(secret)), []byte(expected)) != 1 {
		return Binding{}, cmp.Or(err, authErr)
	}
	b, err := s.GetBinding(ctx, name, trigger)
	if errors.Is(err, apperror.NotFound) || err == nil && b.Trigger.Type != workflow.Webhook {
		return Binding{}, authErr
	}
	return b, err
}

func (s *Store) findBinding(ctx context.Context, q database.Querier, name, trigger string) (Binding, error) {
	all, err := s.queryBindings(ctx, q, `WHERE workflow = $1`, name)
	if i := slices.IndexFunc(all, func(b Binding) bool { return b.Trigger.ID == trigger }); i >= 0 {
		return all[i], nil
	}
	return Binding{}, cmp.Or(err, apperror.NotFound.Errorf("the workflow %q has no enabled trigger %q", name, trigger))
}

func (s *Store) queryBindings(ctx context.Context, q database.Querier, clause string, args ...any) ([]Binding, error) {
	enabled, err := database.QueryAll(ctx, q, func(a *Activation) []any { return append(a.scanTargets(), &a.Name) },
		`SELECT `+enabledColumns+`, workflow FROM workflow_enabled e `+clause, args...)
	if err != nil {
		return nil, err
	}
	bindings := []Binding{}
	for _, e := range enabled {
		stored, err := s.loadVersion(ctx, q, versionKey{e.Name, e.Version})
		if errors.Is(err, apperror.NotFound) {
			continue // deleted since the first query
		} else if err != nil {
			return nil, err
		}
		for _, t := range stored.Workflow.Triggers {
			bindings = append(bindings, Binding{e.Name, e.Version, stored.Workflow, t, e.User, e.Environment, e.Since})
		}
	}
	return bindings, nil
}
