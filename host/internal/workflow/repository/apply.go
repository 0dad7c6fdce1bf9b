package repository

import (
	"context"
	"errors"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/workflow"
	"github.com/mcpblock/mcpblock/host/internal/workflow/yamlfile"
	"github.com/mcpblock/mcpblock/schema"
)

// Draft is a workflow to store, as source text or as a value.
type Draft struct {
	// Source is the text of a workflow file. If Workflow is set, Source only supplies the comments and layout to
	// preserve, and defaults to the latest version's source.
	Source   string             `json:"source,omitempty"`
	Workflow *workflow.Workflow `json:"workflow,omitempty"`
	// Base is the version that was edited, or 0 if the workflow must not exist yet. If nil, there is no conflict check.
	Base *int `json:"base,omitempty"`
	// File names Source in diagnostics.
	File string `json:"-"`
}

// Apply stores d as the next version, unless the latest version has the same source. It returns [schema.Diagnostics]
// for an invalid draft, or [apperror.Conflict] if d.Base is not the latest version. Enabled triggers keep their
// version.
func (s *Store) Apply(ctx context.Context, a access.Actor, d Draft) (Stored, error) {
	if err := requireEditor(a); err != nil {
		return Stored{}, err
	}
	checker := workflow.NewChecker(s.catalog)
	next, err := s.parseDraft(ctx, checker, d)
	if err != nil {
		return Stored{}, err
	}
	name, references := next.Workflow.Name, collectReferences(ctx, checker, next.Workflow)
	err = s.db.Tx(ctx, func(tx database.Querier) error {
		lastIssuedVersion, _, err := database.QueryOne(ctx, tx, database.Value[int], `INSERT INTO workflows (name, latest, issued) VALUES ($1, 0, 0)
			ON CONFLICT (name) DO UPDATE SET issued = workflows.issued RETURNING issued`, name)
		if err != nil {
			return err
		}
		latest, err := s.loadStored(ctx, tx, name, 0)
		switch {
		case err != nil && !errors.Is(err, apperror.NotFound):
			return err
		case latest.Source == next.Source:
			next.Summary, next.Unchanged = latest.Summary, true
			return nil
		case d.Base != nil && *d.Base != latest.Version:
			return newConflictError(name, *d.Base, latest.Summary)
		}
		next.Summary = Summary{name, next.Workflow.Description, lastIssuedVersion + 1, a.User, currentTime(), latest.Enabled}
		next.LastEnvironment = latest.LastEnvironment
		if _, err := tx.Exec(ctx, `INSERT INTO workflow_versions (workflow, description, version, saved_by, saved, definition, source)
			VALUES ($1, $2, $3, $4, $5, $6, $7)`,
			name, next.Description, next.Version, a.User, database.TimeValue(next.Saved), database.JSON(next.Workflow), next.Source); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, `UPDATE workflows SET latest = $2, issued = $2 WHERE name = $1`, name, next.Version); err != nil {
			return err
		}
		return insertReferences(ctx, tx, versionKey{name, next.Version}, references)
	})
	if err != nil {
		return Stored{}, err
	}
	return next, nil
}

// parseDraft always decodes the workflow from its source, so that the two cannot differ.
func (s *Store) parseDraft(ctx context.Context, checker *workflow.Checker, d Draft) (Stored, error) {
	if d.Workflow != nil {
		if d.Source == "" {
			latest, err := s.loadStored(ctx, s.db, d.Workflow.Name, 0)
			if err != nil && !errors.Is(err, apperror.NotFound) {
				return Stored{}, err
			}
			d.Source = latest.Source
		}
		var err error
		if d.Source, err = yamlfile.FormatWorkflow(ctx, checker, d.Workflow, d.Source); err != nil {
			return Stored{}, err
		}
	}
	document, err := yamlfile.Read(d.File, []byte(d.Source))
	if err != nil {
		return Stored{}, err
	}
	w, diagnostics := document.DecodeWorkflow(ctx, checker, "")
	if err := diagnostics.Err(); err != nil {
		return Stored{}, err
	}
	return Stored{Workflow: w, Source: document.Text(), Warnings: diagnostics}, nil
}

func newConflictError(name string, base int, latest Summary) error {
	saved := latest.Saved.Format(time.RFC3339)
	switch {
	case latest.Version == 0:
		return apperror.Conflict.Errorf("there is no workflow %q to update: it was deleted, or the name has changed; save it as a new one", name)
	case base == 0:
		return apperror.Conflict.Errorf("there is already a workflow %q, saved by %s at %s; choose another name, or edit the existing workflow", name, latest.SavedBy, saved)
	}
	return apperror.Conflict.Errorf("%s saved version %d of %q at %s, but the base of this draft is version %d; review the newer version before overwriting it",
		latest.SavedBy, latest.Version, name, saved, base)
}

// Parsed is a workflow decoded on a best-effort basis, with its diagnostics.
type Parsed struct {
	Workflow    *workflow.Workflow `json:"workflow"`
	Diagnostics schema.Diagnostics `json:"diagnostics"`
}

// Parse decodes source without storing it. It fails only if source is not YAML or JSON.
func (s *Store) Parse(ctx context.Context, a access.Actor, source string) (Parsed, error) {
	if err := requireReader(a); err != nil {
		return Parsed{}, err
	}
	document, err := yamlfile.Read("", []byte(source))
	if err != nil {
		return Parsed{}, err
	}
	w, diagnostics := document.Workflow(ctx, s.catalog)
	return Parsed{w, append(schema.Diagnostics{}, diagnostics...)}, nil
}

// Check is [yamlfile.CheckValue] for an actor.
func (s *Store) Check(ctx context.Context, a access.Actor, w *workflow.Workflow) (schema.Diagnostics, error) {
	if err := requireReader(a); err != nil {
		return nil, err
	}
	return append(schema.Diagnostics{}, yamlfile.CheckValue(ctx, s.catalog, w)...), nil
}

// Format serializes w as YAML, valid or not, preserving the comments and layout of previousSource, if any.
func (s *Store) Format(ctx context.Context, a access.Actor, w *workflow.Workflow, previousSource string) (string, error) {
	if err := requireReader(a); err != nil {
		return "", err
	}
	if yamlfile.StartsAsJSON([]byte(previousSource)) {
		previousSource = ""
	}
	return yamlfile.FormatWorkflow(ctx, workflow.NewChecker(s.catalog), w, previousSource)
}
