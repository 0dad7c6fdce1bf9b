package mcpserver

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"sync"
	"time"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/approval"
	"github.com/mcpblock/mcpblock/host/internal/concurrency"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/history"
)

// idempotencyRecord tracks a write, or a call that needs approval, until its response is delivered to a client.
// Duplicate calls share one active record, and at most one request holds its lease.
type idempotencyRecord struct {
	// Call is the latest state of the call. Once its status is final, its Result is the response.
	Call history.Call `json:"call"`
	// Definition is a digest of the tool as it was when the call was made.
	Definition string `json:"definition"`
	// Window is the end of the window that counted the call; zero if none did.
	Window time.Time `json:"window"`

	retired                   bool
	leaseExpiresAt, expiresAt time.Time
}

const selectRecordsSQL = `SELECT body, fingerprint IS NULL, held_until, due_at FROM endpoint_tickets `

func (r *idempotencyRecord) scanTargets() []any {
	return []any{database.JSON(r), &r.retired, database.Time(&r.leaseExpiresAt), database.Time(&r.expiresAt)}
}

// computeID returns the record's ID, which is also the ID of the call's approval request.
func (r *idempotencyRecord) computeID() string { return approval.IDForCall(r.Call.CallID) }

func (r *idempotencyRecord) isUnleased() bool { return r.leaseExpiresAt.Before(time.Now()) }
func (r *idempotencyRecord) isExpired() bool  { return r.isUnleased() && r.expiresAt.Before(time.Now()) }

func computeDigest[T ~string | ~[]byte](parts ...T) string {
	h := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(h, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(h.Sum(nil)[:16])
}

// recordLease is a request's lease on an idempotencyRecord. It expires only if the process crashes or stalls.
type recordLease struct {
	db                 *database.DB
	recordID, holderID string
	ttl                time.Duration
	localLeases        *sync.Map
	stopRenewal        func()
}

func (e *Endpoint) newLease(record *idempotencyRecord) *recordLease {
	return &recordLease{db: e.app.DB, localLeases: &e.localLeases, recordID: record.computeID(), holderID: rand.Text(), ttl: e.timing.leaseTTL}
}

func (l *recordLease) nextExpiry() database.Column { return database.TimeValue(time.Now().Add(l.ttl)) }

// startRenewal renews the lease in the background until stopRenewal is called.
func (l *recordLease) startRenewal() {
	ctx, stop := context.WithCancel(context.Background())
	l.localLeases.Store(l.recordID, l)
	l.stopRenewal = func() {
		stop()
		l.localLeases.CompareAndDelete(l.recordID, l)
	}
	go func() {
		for concurrency.Sleep(ctx, l.ttl/4) == nil {
			// If renewal keeps failing, the lease expires, which is safe.
			_, _ = l.db.Exec(context.WithoutCancel(ctx), `UPDATE endpoint_tickets SET held_until = $1 WHERE id = $2 AND holder = $3`, l.nextExpiry(), l.recordID, l.holderID)
		}
	}()
}

// insertRecord inserts record under this lease. It returns errDuplicateCall if a record with fingerprint exists.
func (l *recordLease) insertRecord(ctx context.Context, tx database.Querier, record *idempotencyRecord, fingerprint string) error {
	rowCount, err := tx.Exec(ctx, `INSERT INTO endpoint_tickets VALUES ($1, $2, $3, $4, $5, 0, $6) ON CONFLICT DO NOTHING`,
		l.recordID, fingerprint, string(record.Call.Status), l.holderID, l.nextExpiry(), database.JSON(record))
	if err == nil && rowCount == 0 {
		return errDuplicateCall
	}
	return err
}

// acquire leases record if it is still unleased, is not retired and has the status that was read.
func (l *recordLease) acquire(ctx context.Context, record *idempotencyRecord) (bool, error) {
	rowCount, err := l.db.Exec(context.WithoutCancel(ctx), `UPDATE endpoint_tickets SET holder = $1, held_until = $2
		WHERE id = $3 AND status = $4 AND held_until < $5 AND fingerprint IS NOT NULL`,
		l.holderID, l.nextExpiry(), l.recordID, string(record.Call.Status), database.TimeValue(time.Now()))
	if rowCount > 0 {
		l.startRenewal()
	}
	return rowCount > 0, err
}

// saveRecord updates record. It returns [host.ErrClaimed] if another holder has acquired the lease.
func (l *recordLease) saveRecord(ctx context.Context, tx database.Querier, record *idempotencyRecord) error {
	rowCount, err := tx.Exec(ctx, `UPDATE endpoint_tickets SET status = $1, held_until = $2, due_at = $3, body = $4 WHERE id = $5 AND holder = $6`,
		string(record.Call.Status), l.nextExpiry(), database.TimeValue(record.expiresAt), database.JSON(record), l.recordID, l.holderID)
	if err == nil && rowCount == 0 {
		return host.ErrClaimed
	}
	return err
}

// reclaim takes the lease back from a holder that presumed its process dead.
func (l *recordLease) reclaim(ctx context.Context, tx database.Querier) error {
	_, err := tx.Exec(ctx, `UPDATE endpoint_tickets SET holder = $1 WHERE id = $2`, l.holderID, l.recordID)
	return err
}

// release clears the lease and keeps the record, so that a duplicate call can acquire it.
func (l *recordLease) release(ctx context.Context, q database.Querier) error {
	_, err := q.Exec(ctx, `UPDATE endpoint_tickets SET holder = '', held_until = 0 WHERE id = $1 AND holder = $2`, l.recordID, l.holderID)
	return err
}

// retireRecord makes the next identical call a new call. The record of a call that needed approval is kept, without its
// fingerprint, for the other requests that waited for that approval.
func retireRecord(ctx context.Context, q database.Querier, record *idempotencyRecord) error {
	query := `UPDATE endpoint_tickets SET fingerprint = NULL, holder = '', held_until = 0 WHERE id = $1`
	if record.Call.Expires.IsZero() {
		query = `DELETE FROM endpoint_tickets WHERE id = $1`
	}
	_, err := q.Exec(ctx, query, record.computeID())
	return err
}
