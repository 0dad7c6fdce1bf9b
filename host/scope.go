package host

import (
	"context"
	"time"
)

// Scope holds the identity, environment and dependencies of one agent run.
type Scope struct {
	// Run and Node identify the run and its agent node in history.
	Run, Node string
	// Instance distinguishes the executions of a node that runs more than once in a run, such as in a loop. Calls of
	// different instances never share an approval or a claim.
	Instance    string
	Environment Environment
	// Directory supplies credentials and permissions. Nil is an empty [Connections].
	Directory Directory
	// Ledger stores counters, claims and history. Nil is a new [MemoryLedger].
	Ledger Ledger
	// Approver is called by [Toolset.Call]. Nil denies every request.
	Approver Approver
	// RetryAttach makes [Host.Attach] retry a server that is down, for the block's timeout, unless the block is optional.
	// Set it when no person is waiting for the error.
	RetryAttach bool
	// Throttle, if not nil, limits concurrent calls and local server processes.
	Throttle Throttle
	// Sessions, if not nil, shares sessions with the other toolsets of the same run.
	Sessions *SessionPool
	// RetryTimeout is how long [Toolset.Call] and [Toolset.Execute] retry a write or an approved call that provably did
	// not run. Zero is the block's timeout, and a negative value disables the retries of all calls.
	RetryTimeout time.Duration
	// Secrets are masked in results in addition to the blocks' secrets; for example, the model's API key.
	Secrets []string
	// Trace is the W3C traceparent to propagate when connecting.
	Trace string
	// LedgerRestored makes every write require approval. Set it for a run that continues from a backup, whose ledger
	// lacks the writes that were sent after the backup.
	LedgerRestored bool
}

// Environment is the deployment environment of a run. The zero value is protected.
type Environment struct {
	Name string
	// Open lets writes run without approval.
	Open bool
}

// Approver requests approval of a pending attempt and blocks until the decision. ctx is done when the approval expires.
type Approver func(ctx context.Context, pending Attempt) (Decision, error)

// Decision approves or denies a pending attempt. The zero value denies.
type Decision struct {
	Approved bool `json:"approved"`
	// Expired reports that no decision was made before Attempt.Expires.
	Expired bool   `json:"expired,omitempty"`
	By      string `json:"by,omitempty"`
	// Reason is returned to the model with a denial.
	Reason string `json:"reason,omitempty"`
	// At is the time of the decision; zero means now.
	At time.Time `json:"at,omitzero"`
}
