// Package repository stores workflows, their versions and their enabled triggers.
package repository

import (
	"cmp"
	"context"
	"net/url"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/workflow"
	"github.com/mcpblock/mcpblock/schema"
)

// Store holds workflows and their versions.
type Store struct {
	db       *database.DB
	accounts *access.Service
	catalog  workflow.Catalog
	// A version is immutable and its number is never reused, so no other process can make an entry stale.
	versionCache *lru.Cache[versionKey, Stored]
}

type versionKey struct {
	name    string
	version int
}

// New returns the workflows in db.
func New(db *database.DB, accounts *access.Service, catalog workflow.Catalog) *Store {
	parsed, _ := lru.New[versionKey, Stored](256) // fails only for a size below 1
	return &Store{db, accounts, catalog, parsed}
}

// Summary describes one version of a stored workflow.
type Summary struct {
	Name        string    `json:"name"`
	Description string    `json:"description"`
	Version     int       `json:"version"`
	SavedBy     string    `json:"savedBy"`
	Saved       time.Time `json:"saved"`
	// Enabled applies to the whole workflow, and may name another version.
	Enabled Enablement `json:"enabled,omitzero"`
}

// Enablement records the enabled version and the user and environment of its runs. It is zero while the workflow is
// disabled.
type Enablement struct {
	Version     int       `json:"version"`
	User        string    `json:"user"`
	Environment string    `json:"environment"`
	Since       time.Time `json:"since"`
}

// Stored is one version of a workflow.
type Stored struct {
	Summary
	// Workflow is shared between callers, who must not change it.
	Workflow *workflow.Workflow `json:"workflow"`
	// Source is the file, with its comments.
	Source string `json:"source"`
	// LastEnvironment is the environment in which the workflow is enabled, or was last enabled.
	LastEnvironment string `json:"lastEnvironment,omitempty"`

	// Unchanged and Warnings are set by [Store.Apply].
	Unchanged bool               `json:"unchanged,omitempty"`
	Warnings  schema.Diagnostics `json:"warnings,omitempty"`
}

const (
	versionColumns = `v.workflow, v.description, v.version, v.saved_by, v.saved`
	enabledColumns = `COALESCE(e.version, 0), CASE WHEN e.version IS NULL THEN '' ELSE COALESCE(e.owner, '` + access.LocalUser + `') END,
		COALESCE(e.environment, ''), e.since`
	selectSummaries = `SELECT ` + versionColumns + `, ` + enabledColumns + `
		FROM workflow_versions v LEFT JOIN workflow_enabled e ON e.workflow = v.workflow `
)

func (s *Summary) versionColumns() []any {
	return []any{&s.Name, &s.Description, &s.Version, &s.SavedBy, database.Time(&s.Saved)}
}

func (s *Summary) scanTargets() []any { return append(s.versionColumns(), s.Enabled.scanTargets()...) }

func (e *Enablement) scanTargets() []any {
	return []any{&e.Version, &e.User, &e.Environment, database.Time(&e.Since)}
}

func requireReader(a access.Actor) error {
	switch {
	case a.User == "":
		return apperror.Unauthenticated.Errorf("sign in to read workflows")
	case a.Server != "" || a.Workflow != "":
		return apperror.Forbidden.Errorf("a token that is confined to a server or a workflow cannot read or change workflows")
	}
	return nil
}

func requireEditor(a access.Actor) error {
	return cmp.Or(a.Require(access.EditWorkflows), requireReader(a))
}

// Get returns a version of a workflow, or the latest for 0. Keys in its URLs are redacted unless a may edit it.
func (s *Store) Get(ctx context.Context, a access.Actor, name string, version int) (Stored, error) {
	if err := requireReader(a); err != nil {
		return Stored{}, err
	}
	stored, err := s.loadStored(ctx, s.db, name, version)
	if err != nil || requireEditor(a) == nil {
		return stored, err
	}
	return redactURLKeys(stored), nil
}

// GetRunnable returns the latest version of a workflow, if the actor may run it.
func (s *Store) GetRunnable(ctx context.Context, a access.Actor, name string) (Stored, error) {
	if err := a.Require(access.RunWorkflows); err != nil {
		return Stored{}, err
	}
	if a.Workflow != "" && a.Workflow != name {
		return Stored{}, apperror.Forbidden.Errorf("this token runs only the workflow %q", a.Workflow)
	}
	return s.loadStored(ctx, s.db, name, 0)
}

func (s *Store) loadStored(ctx context.Context, q database.Querier, name string, version int) (Stored, error) {
	head, found, err := database.QueryOne(ctx, q, func(h *Stored) []any { return append(h.Enabled.scanTargets(), &h.Version, &h.LastEnvironment) },
		`SELECT `+enabledColumns+`, w.latest, w.last_environment FROM workflows w LEFT JOIN workflow_enabled e ON e.workflow = w.name
		WHERE w.name = $1 AND w.latest > 0`, name)
	if err != nil || !found {
		return Stored{}, cmp.Or(err, newNotFoundError(name))
	}
	key := versionKey{name, cmp.Or(version, head.Version)}
	if key.version != head.Version {
		s.versionCache.Remove(key) // it may be from before the workflow was deleted and recreated
	}
	stored, err := s.loadVersion(ctx, q, key)
	stored.Enabled, stored.LastEnvironment = head.Enabled, head.LastEnvironment
	return stored, err
}

func (s *Store) loadVersion(ctx context.Context, q database.Querier, key versionKey) (Stored, error) {
	if stored, ok := s.versionCache.Get(key); ok {
		return stored, nil
	}
	stored, found, err := database.QueryOne(ctx, q, func(s *Stored) []any { return append(s.versionColumns(), database.JSON(&s.Workflow), &s.Source) },
		`SELECT `+versionColumns+`, definition, source FROM workflow_versions v WHERE workflow = $1 AND version = $2`, key.name, key.version)
	if err != nil || !found {
		return Stored{}, cmp.Or(err, newVersionNotFoundError(key))
	}
	s.versionCache.Add(key, stored)
	return stored, nil
}

func newNotFoundError(name string) error {
	return apperror.NotFound.ErrorfWithRemedy(schema.NewRemedy(schema.AddWorkflow), "there is no workflow %q", name)
}

func newVersionNotFoundError(key versionKey) error {
	return apperror.NotFound.Errorf("the workflow %q has no version %d", key.name, key.version)
}

// List returns the latest version of each workflow, by name. The cursor is an earlier page's Next.
func (s *Store) List(ctx context.Context, a access.Actor, cursor string, limit int) (database.Page[Summary], error) {
	if err := requireReader(a); err != nil {
		return database.Page[Summary]{}, err
	}
	// The cursor is escaped so that it can be pasted into a command or a URL.
	after, err := url.QueryUnescape(cursor)
	if err != nil {
		return database.Page[Summary]{}, apperror.Invalid.Errorf("invalid cursor; use the next value of the previous page")
	}
	return database.QueryPage(ctx, s.db, (*Summary).scanTargets, func(w Summary) string { return url.QueryEscape(w.Name) }, limit,
		selectSummaries+`JOIN workflows w ON w.name = v.workflow AND w.latest = v.version WHERE w.name > $1 ORDER BY w.name`, after)
}

// ListVersions lists the versions of a workflow, newest first.
func (s *Store) ListVersions(ctx context.Context, a access.Actor, name string) ([]Summary, error) {
	if err := requireReader(a); err != nil {
		return nil, err
	}
	all, err := database.QueryAll(ctx, s.db, (*Summary).scanTargets, selectSummaries+`WHERE v.workflow = $1 ORDER BY v.version DESC`, name)
	if err == nil && len(all) == 0 {
		return nil, newNotFoundError(name)
	}
	return all, err
}

// Delete deletes a workflow with its versions, triggers and tokens. Its runs have their own copy and continue, but a
// run started by a deleted token can make no more calls.
func (s *Store) Delete(ctx context.Context, a access.Actor, name string) error {
	if err := requireEditor(a); err != nil {
		return err
	}
	return s.withWorkflowLock(ctx, name, func(tx database.Querier) error {
		for _, statement := range []string{
			`UPDATE workflows SET latest = 0, last_environment = '' WHERE name = $1`,
			`DELETE FROM workflow_versions WHERE workflow = $1`,
			`DELETE FROM workflow_webhooks WHERE workflow = $1`,
		} {
			if _, err := tx.Exec(ctx, statement, name); err != nil {
				return err
			}
		}
		return access.RevokeWorkflowTokens(ctx, tx, name)
	})
}

// withWorkflowLock runs fn in a transaction that locks the workflow's row. The workflow must exist.
func (s *Store) withWorkflowLock(ctx context.Context, name string, fn func(database.Querier) error) error {
	return s.db.Tx(ctx, func(tx database.Querier) error {
		rowCount, err := tx.Exec(ctx, `UPDATE workflows SET latest = latest WHERE name = $1 AND latest > 0`, name)
		if err != nil || rowCount == 0 {
			return cmp.Or(err, newNotFoundError(name))
		}
		return fn(tx)
	})
}

// currentTime returns the time at the database's precision.
func currentTime() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }
