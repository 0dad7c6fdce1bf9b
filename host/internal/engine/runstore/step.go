package runstore

import (
	"cmp"
	"context"
	"encoding/json"
	"strconv"
	"time"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/history"
	"github.com/mcpblock/mcpblock/host/internal/model"
	"github.com/mcpblock/mcpblock/schema"
)

// StepKind is the type of a [Step].
type StepKind string

// The kinds of step.
const (
	FreezeStep     StepKind = "freeze"    // a node's tools were frozen
	DiscoveryStep  StepKind = "discovery" // a gateway tool froze a server's tools
	TurnStep       StepKind = "turn"      // the model replied
	OutputStep     StepKind = "output"    // a node finished
	TranscriptStep StepKind = "transcript"
)

// Step is an entry on a run's timeline. Node, Instance, Kind, Turn and Server identify it.
type Step struct {
	Node string `json:"node"`
	// Instance distinguishes the executions of a node that has several.
	Instance string        `json:"instance,omitempty"`
	Kind     StepKind      `json:"kind"`
	Turn     int           `json:"turn,omitempty"`
	Server   string        `json:"server,omitempty"`
	Started  time.Time     `json:"started"`
	Duration time.Duration `json:"duration"`
	// Text is the prompt of a freeze step, or the model's reply in a turn step.
	Text  string      `json:"text,omitempty"`
	Usage model.Usage `json:"usage,omitzero"`
	// Frozen is the key of the frozen tool list, and Tools is the number of tools offered.
	Frozen   string   `json:"frozen,omitempty"`
	Tools    int      `json:"tools,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Remedies resolve some of the Warnings.
	Remedies []*schema.Remedy `json:"remedies,omitempty"`
	Output   json.RawMessage  `json:"output,omitempty"`

	Transcript []model.Message `json:"transcript,omitempty" hidden:"true"`
}

// storedStep is the body column of a step.
type storedStep struct {
	Step
	// OutputReference replaces an Output that is an encoded [OutputReference].
	OutputReference string `json:"outputReference,omitempty"`
}

func newStoredStep(s Step) *storedStep {
	stored := &storedStep{Step: s}
	if ParseOutputReference(s.Output) != nil {
		stored.Output, stored.OutputReference = nil, string(s.Output)
	}
	return stored
}

// listTimelineSteps returns the steps of run that changed after afterRevision, with their outputs resolved.
func (s *Store) listTimelineSteps(ctx context.Context, run string, afterRevision int64, resolver *outputResolver) ([]Step, error) {
	rows, err := database.QueryAll(ctx, s.db, func(row *storedStep) []any { return []any{database.JSON(row)} },
		`SELECT body FROM steps WHERE run = $1 AND revision > $2 AND kind <> $3`, run, afterRevision, string(TranscriptStep))
	steps := make([]Step, len(rows))
	for i, row := range rows {
		if steps[i] = row.Step; row.OutputReference != "" {
			if steps[i].Output, err = resolver.resolveOutput(ctx, json.RawMessage(row.OutputReference)); err != nil {
				return nil, err
			}
		}
	}
	return steps, err
}

type stepKey struct {
	node string
	kind StepKind
	name string
}

func (s Step) getKey() stepKey {
	return stepKey{history.FormatNodeKey(s.Node, s.Instance), s.Kind, cmp.Or(s.Server, strconv.Itoa(s.Turn))}
}

func insertStep(ctx context.Context, tx database.Querier, run string, revision int64, s Step) error {
	key := s.getKey()
	_, err := tx.Exec(ctx, `INSERT INTO steps VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING`,
		run, key.node, string(key.kind), key.name, revision, s.Frozen, database.JSON(newStoredStep(s)))
	return err
}

// LoadDiscovery returns the tool list that the [DiscoveryStep] with the same identity as step froze.
func (s *Store) LoadDiscovery(ctx context.Context, run string, step Step) (host.Frozen, bool, error) {
	key := step.getKey()
	hash, found, err := database.QueryOne(ctx, s.db, database.Value[string],
		`SELECT document FROM steps WHERE run = $1 AND node = $2 AND kind = $3 AND name = $4`, run, key.node, string(key.kind), key.name)
	if !found {
		return host.Frozen{}, false, err
	}
	frozen, err := s.LoadDocument[host.Frozen](ctx, hash)
	return frozen, true, err
}
