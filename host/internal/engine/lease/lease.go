// Package lease tells live host processes from dead ones.
package lease

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcpblock/mcpblock/host/internal/database"
)

// Lease signals that this process is alive, and checks whether other hosts are.
//
// On one machine, a process holds a file lock, which the OS releases when the process exits and retains while it is
// paused. Across machines, it also renews a lease in Postgres, using the database's clock.
type Lease struct {
	id        string
	db        *database.DB
	timeout   time.Duration
	lock      *flock.Flock
	renewedAt atomic.Pointer[time.Time]
}

const databaseNow = `(EXTRACT(EPOCH FROM clock_timestamp()) * 1000000)::BIGINT`

// New returns the lease of this process, which is not yet acquired. A zero timeout is 15 seconds.
func New(db *database.DB, timeout time.Duration) *Lease {
	l := &Lease{id: strings.ToLower(rand.Text()[:16]), db: db, timeout: cmp.Or(timeout, 15*time.Second)}
	l.lock = flock.New(l.getLockPath(l.id))
	l.renewedAt.Store(&time.Time{})
	return l
}

// HostID identifies this process.
func (l *Lease) HostID() string { return l.id }

// Timeout is how long the lease lasts without renewal on Postgres.
func (l *Lease) Timeout() time.Duration { return l.timeout }

func (l *Lease) getLockPath(id string) string {
	return filepath.Join(l.db.Home, "hosts", id+".lock")
}

// Acquire locks the lock file and creates the lease. Call it before the process owns a run.
func (l *Lease) Acquire(ctx context.Context) error {
	if err := os.MkdirAll(filepath.Dir(l.lock.Path()), 0o700); err != nil {
		return err
	}
	if err := l.lock.Lock(); err != nil {
		return fmt.Errorf("locking %s: %w", l.lock.Path(), err)
	}
	_, err := l.Renew(ctx)
	return err
}

// Renew renews the lease if it is due, and returns a time before which no other host can declare this one dead. It
// returns the zero time on SQLite, where leases do not expire.
func (l *Lease) Renew(ctx context.Context) (time.Time, error) {
	if !l.db.Shared() {
		return time.Time{}, nil
	}
	// Use the wall clock, since the monotonic clock stops while the machine is suspended.
	if now := time.Now().Round(0); now.Sub(*l.renewedAt.Load()).Abs() > l.timeout/5 {
		_, err := l.db.Exec(ctx, `INSERT INTO hosts VALUES ($1, `+databaseNow+` + $2)
			ON CONFLICT (id) DO UPDATE SET alive_until = excluded.alive_until`, l.id, l.timeout.Microseconds())
		if err != nil {
			return time.Time{}, err
		}
		l.renewedAt.Store(&now)
	}
	return l.renewedAt.Load().Add(l.timeout * 4 / 5), nil
}

// probeLock reports whether the lock file of host id is in this data directory and, if so, whether the host is dead.
func (l *Lease) probeLock(id string) (isLocal, dead bool, err error) {
	probe := flock.New(l.getLockPath(id), flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	if dead, err = probe.TryRLock(); errors.Is(err, os.ErrNotExist) {
		return false, false, nil
	}
	return true, dead, err
}

// ReapHost calls releaseRuns if host id is dead, and reports whether it was. A local host
// that holds its lock but whose lease expired counts as dead only if includeUnresponsive is set.
func (l *Lease) ReapHost(ctx context.Context, id string, includeUnresponsive bool, releaseRuns func(context.Context, database.Querier, string) error) (bool, error) {
	isLocal, dead, err := l.probeLock(id)
	if err != nil || id == l.id {
		return false, err
	}
	dead = dead || !isLocal && !l.db.Shared()
	if !dead && (!l.db.Shared() || isLocal && !includeUnresponsive) {
		return false, nil
	}
	// One transaction deletes the lease and releases the runs, so a paused host that renews later no longer owns them.
	err = l.db.Tx(ctx, func(tx database.Querier) error {
		if l.db.Shared() {
			if _, err := tx.Exec(ctx, `DELETE FROM hosts WHERE id = $1 AND ($2 OR alive_until < `+databaseNow+`)`, id, dead); err != nil {
				return err
			}
			if _, alive, err := database.QueryOne(ctx, tx, database.Value[string], `SELECT id FROM hosts WHERE id = $1`, id); alive || err != nil {
				return err
			}
		}
		dead = true
		return releaseRuns(ctx, tx, id)
	})
	return dead && err == nil, err
}

// RemoveStaleLocks removes the lock files of hosts that have died, and returns their ids.
func (l *Lease) RemoveStaleLocks() []string {
	var ids []string
	files, _ := os.ReadDir(filepath.Dir(l.lock.Path()))
	for _, file := range files {
		id := strings.TrimSuffix(file.Name(), ".lock")
		// A recently created file may not have been locked yet.
		if info, err := file.Info(); err == nil && time.Since(info.ModTime()) > time.Minute {
			if _, dead, _ := l.probeLock(id); dead && os.Remove(l.getLockPath(id)) == nil {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// Release ends the lease, after which other hosts consider this one dead.
func (l *Lease) Release(ctx context.Context) (err error) {
	if l.db.Shared() {
		_, err = l.db.Exec(ctx, `DELETE FROM hosts WHERE id = $1`, l.id)
	}
	return errors.Join(err, l.lock.Close(), os.Remove(l.lock.Path()))
}
