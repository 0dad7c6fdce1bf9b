package host

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/mcpblock/mcpblock/node"
)

// Ledger stores the call counters, claims and history of one agent run. The guard's guarantees are as durable as the
// ledger. A ledger error aborts the call and is returned to the engine, never to the model.
type Ledger interface {
	// Recall returns the latest record of a call that is pending, claimed, retrying or a completed write. Other records
	// may be discarded.
	Recall(ctx context.Context, id CallID) (a Attempt, found bool, err error)
	// Reserve counts a against its tool's limit, and returns false if limit other calls are already counted.
	Reserve(ctx context.Context, a Attempt, limit int) (ok bool, err error)
	// InDoubt reports whether a write identical to a has ended with status [Unknown].
	InDoubt(ctx context.Context, a Attempt) (bool, error)
	// Claim records a write before it is sent, and fails with [ErrClaimed] if it is already claimed or completed. The
	// write is not sent after the deadline sendBy; zero means no deadline. Recording a call as [Retrying] releases its
	// claim, so that it can be claimed again.
	Claim(ctx context.Context, a Attempt) (sendBy time.Time, err error)
	// Record stores a, replacing any earlier record of the same call. An attempt that ended without being sent no
	// longer counts against the limit.
	Record(ctx context.Context, a Attempt) error
}

// ErrClaimed indicates that another caller is sending, or has sent, the same call.
var ErrClaimed = errors.New("the call has already been claimed")

// maxHistoryEntries bounds [MemoryLedger.History].
const maxHistoryEntries = 1000

// MemoryLedger is an in-memory [Ledger]. The zero value is ready to use.
type MemoryLedger struct {
	mu                 sync.Mutex
	countedCalls       map[toolKey]map[CallID]struct{}
	recallableAttempts map[CallID]Attempt // writes, and calls that required approval or a retry
	unknownWrites      map[string]struct{}
	history            []Attempt
}

type toolKey struct{ block, tool string }

// Fingerprint is a digest of Address, Tool and the canonicalized Arguments, so it is equal for identical writes through
// any block. It is the same in every version, and may be stored.
func (a Attempt) Fingerprint() string {
	digest := sha256.New()
	for _, part := range [][]byte{[]byte(a.Address), []byte(a.Tool), node.CanonicalizeJSON(a.Arguments)} {
		fmt.Fprintf(digest, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(digest.Sum(nil)[:16])
}

// Repeats reports whether a and b have the same Tool, Address and canonicalized Arguments.
func (a Attempt) Repeats(b Attempt) bool {
	return a.Tool == b.Tool && a.Fingerprint() == b.Fingerprint()
}

// lockAndInit locks mu and allocates the maps on first use.
func (l *MemoryLedger) lockAndInit() {
	l.mu.Lock()
	if l.countedCalls == nil {
		l.countedCalls, l.recallableAttempts, l.unknownWrites = map[toolKey]map[CallID]struct{}{}, map[CallID]Attempt{}, map[string]struct{}{}
	}
}

func (l *MemoryLedger) getOrCreateCallSet(a Attempt) map[CallID]struct{} {
	key := toolKey{a.Block, a.Tool}
	if l.countedCalls[key] == nil {
		l.countedCalls[key] = map[CallID]struct{}{}
	}
	return l.countedCalls[key]
}

// Recall implements [Ledger].
func (l *MemoryLedger) Recall(_ context.Context, id CallID) (Attempt, bool, error) {
	l.lockAndInit()
	defer l.mu.Unlock()
	a, found := l.recallableAttempts[id]
	return a, found, nil
}

// Reserve implements [Ledger].
func (l *MemoryLedger) Reserve(_ context.Context, a Attempt, limit int) (bool, error) {
	l.lockAndInit()
	defer l.mu.Unlock()
	calls := l.getOrCreateCallSet(a)
	if _, counted := calls[a.CallID]; !counted && len(calls) >= limit {
		return false, nil
	}
	calls[a.CallID] = struct{}{}
	return true, nil
}

// InDoubt implements [Ledger].
func (l *MemoryLedger) InDoubt(_ context.Context, a Attempt) (bool, error) {
	l.lockAndInit()
	defer l.mu.Unlock()
	if len(l.unknownWrites) == 0 {
		return false, nil
	}
	_, found := l.unknownWrites[a.Fingerprint()]
	return found, nil
}

// Claim implements [Ledger].
func (l *MemoryLedger) Claim(_ context.Context, a Attempt) (time.Time, error) {
	l.lockAndInit()
	defer l.mu.Unlock()
	if previous, found := l.recallableAttempts[a.CallID]; found && previous.Status != Pending && previous.Status != Retrying {
		return time.Time{}, ErrClaimed
	}
	l.recallableAttempts[a.CallID] = a
	return time.Time{}, nil
}

// Record implements [Ledger]. An engine that persists attempts can also use it to replay them into a new ledger.
func (l *MemoryLedger) Record(_ context.Context, a Attempt) error {
	l.lockAndInit()
	defer l.mu.Unlock()
	if a.Sent || !a.Status.Final() {
		l.getOrCreateCallSet(a)[a.CallID] = struct{}{}
	} else {
		delete(l.countedCalls[toolKey{a.Block, a.Tool}], a.CallID)
	}
	if a.MayWrite() || !a.Expires.IsZero() || a.Retry != nil {
		l.recallableAttempts[a.CallID] = a
	}
	if a.Status == Unknown {
		l.unknownWrites[a.Fingerprint()] = struct{}{}
	}
	if a.Status.Final() {
		if len(l.history) == 2*maxHistoryEntries {
			l.history = slices.Delete(l.history, 0, maxHistoryEntries)
		}
		l.history = append(l.history, a)
	}
	return nil
}

// History returns the last 1,000 final attempts, oldest first.
func (l *MemoryLedger) History() []Attempt {
	l.lockAndInit()
	defer l.mu.Unlock()
	return slices.Clone(l.history[max(0, len(l.history)-maxHistoryEntries):])
}
