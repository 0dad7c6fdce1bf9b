package runstore

import (
	"context"
	"crypto/rand"
	"encoding/base32"
	"encoding/binary"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/history"
	"github.com/mcpblock/mcpblock/host/internal/model"
	"github.com/mcpblock/mcpblock/node"
)

// Status is the lifecycle state of a run.
type Status string

// The statuses of a run.
const (
	Queued    Status = "queued"  // stored, and waiting for a host with capacity
	Running   Status = "running" // includes an interrupted run that has not been resumed
	Waiting   Status = "waiting" // blocked on an approval
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
	Cancelled Status = "cancelled"
)

// Statuses lists every status.
var Statuses = []Status{Queued, Running, Waiting, Succeeded, Failed, Cancelled}

// Final reports whether a run with this status has ended.
func (s Status) Final() bool { return s != Queued && s != Running && s != Waiting }

// InterruptedOwner is the owner of a run that a user interrupted, so that serve does not resume it.
const InterruptedOwner = "interrupted"

// The codes of a run that its host could not continue.
const (
	HostFailed  node.Code = "host_failed"
	Interrupted node.Code = "interrupted"
)

// Run is the summary of a run.
type Run struct {
	ID       string `json:"id"`
	Status   Status `json:"status"`
	Workflow string `json:"workflow"`
	// Version is 0 for a workflow that is not stored.
	Version      int    `json:"version,omitempty"`
	Environment  string `json:"environment"`
	User         string `json:"user"`
	UserID       string `json:"userId"`
	Trigger      string `json:"trigger,omitempty"`
	Conversation string `json:"conversation,omitempty"`
	// NeedsAttention marks an expired approval, an unknown outcome or a write that was never sent.
	NeedsAttention bool `json:"needsAttention"`
	// Acknowledgements has an entry for each time that a user cleared NeedsAttention.
	Acknowledgements []history.Acknowledgement `json:"acknowledgements,omitempty"`
	// Restored marks a run that was unfinished in a restored database. Each of its later writes needs approval.
	Restored bool `json:"restored,omitempty"`
	// Error says why the run failed, or why an unfinished run has stopped.
	Error *node.Error `json:"error,omitempty"`
	// Retries are the model requests and tool calls that failed transiently and will be sent again.
	Retries []Retry     `json:"retries,omitempty"`
	Usage   model.Usage `json:"usage"`
	Started time.Time   `json:"started"`
	Ended   time.Time   `json:"ended,omitzero"`
	// Revision increases with every change to the run.
	Revision int64 `json:"revision"`

	// DefinitionHash identifies the document that has the workflow.
	DefinitionHash string `json:"-"`
	// Token is the id of the token that User authenticated with, if any.
	Token string `json:"-"`
	// Owner is the id of the host that executes the run, [InterruptedOwner] or empty.
	Owner string `json:"-"`
	// StallCount is the number of consecutive executions that failed without a checkpoint.
	StallCount int `json:"-"`
	// CrashCount is the number of consecutive hosts that died while executing the run, without progress in between.
	CrashCount int `json:"-"`
	InputBytes int `json:"-"`
}

// Retry is a turn whose model request failed transiently, or a tool call that provably did not run. It is stored with
// the run, so that a restart keeps both the delay and the deadline.
type Retry struct {
	Node     string `json:"node"`
	Instance string `json:"instance,omitempty"`
	Turn     int    `json:"turn"`
	// Tool and Position identify a tool call. Tool is empty for a model request.
	Tool     string `json:"tool,omitempty"`
	Position int    `json:"position,omitempty"`
	// Attempts counts the failures so far, and Cause describes the latest.
	Attempts    int       `json:"attempts"`
	Cause       string    `json:"cause"`
	NextAttempt time.Time `json:"nextAttempt"`
	// Deadline is when a further failure is final.
	Deadline time.Time `json:"deadline"`
}

// HasHostOwner reports whether the run's owner is a host process, live or dead.
func (r Run) HasHostOwner() bool { return r.Owner != "" && r.Owner != InterruptedOwner }

const selectRuns = `SELECT id, status, workflow, version, environment, user_name, user_id, restored, trigger_id, conversation, needs_attention, acknowledgements,
	error, retries, input_tokens, output_tokens, cached_input_tokens, reasoning_tokens, started_at, ended_at, revision, definition, token, owner, stalls, crashes, input_bytes FROM runs`

func runColumns(r *Run) []any {
	return []any{
		&r.ID, &r.Status, &r.Workflow, &r.Version, &r.Environment, &r.User, &r.UserID, &r.Restored, &r.Trigger, &r.Conversation, &r.NeedsAttention, database.JSON(&r.Acknowledgements),
		database.JSON(&r.Error), database.JSON(&r.Retries), &r.Usage.InputTokens, &r.Usage.OutputTokens, &r.Usage.CachedInputTokens, &r.Usage.ReasoningTokens,
		database.Time(&r.Started), database.Time(&r.Ended),
		&r.Revision, &r.DefinitionHash, &r.Token, &r.Owner, &r.StallCount, &r.CrashCount, &r.InputBytes,
	}
}

// LoadRun returns run id without a permission check.
func (s *Store) LoadRun(ctx context.Context, id string) (Run, error) {
	r, found, err := database.QueryOne(ctx, s.db, runColumns, selectRuns+` WHERE id = $1`, id)
	if err == nil && !found {
		err = newRunNotFoundError(id)
	}
	return r, err
}

func newRunNotFoundError(id string) error { return apperror.NotFound.Errorf("there is no run %q", id) }

var idEncoding = base32.NewEncoding("0123456789abcdefghjkmnpqrstvwxyz").WithPadding(base32.NoPadding)

// encodeIDPrefix returns the timestamp prefix of the ID of a run that starts at t. IDs sort by time.
func encodeIDPrefix(t time.Time) []byte {
	return binary.BigEndian.AppendUint64(nil, uint64(t.UnixMicro())<<11)
}

// NewID returns the ID of a run that starts at t.
func NewID(t time.Time) string {
	id := append(encodeIDPrefix(t), 0, 0, 0, 0)
	_, _ = rand.Read(id[8:]) // it cannot fail
	return idEncoding.EncodeToString(id)
}
