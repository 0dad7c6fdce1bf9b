package database

import (
	"context"
	"database/sql/driver"
	"errors"
	"sync"
	"sync/atomic"
)

// maxGroupSize is the maximum number of transactions in one group commit.
const maxGroupSize = 64

// writer multiplexes database/sql connections onto one SQLite write connection, so they queue on a Go mutex instead of
// sleeping in SQLite's busy handler.
//
// Queued transactions share a group commit. Each is a savepoint that rolls back independently, and Commit returns only
// after the whole group is on disk.
type writer struct {
	driver.Connector
	queued atomic.Int32

	mu    sync.Mutex // guards the fields below; held for a whole transaction or statement
	conn  *preparedConn
	group *commitGroup // nil unless a real transaction is open
}

type commitGroup struct {
	begunCount, committedCount int
	done                       chan struct{}
	err                        error
}

func (w *writer) Connect(ctx context.Context) (_ driver.Conn, err error) {
	w.acquire()
	defer w.release()
	if w.conn == nil {
		w.conn, err = newPreparedConn(ctx, w.Connector)
	}
	return &writerConn{writer: w}, err
}

// Close is called by [sql.DB.Close].
func (w *writer) Close() error {
	w.acquire()
	defer w.release()
	if w.commitGroup(); w.conn == nil {
		return nil
	}
	return w.conn.Close()
}

func (w *writer) acquire() {
	w.queued.Add(1)
	w.mu.Lock()
	w.queued.Add(-1)
}

// release unlocks the writer. It first commits the group, unless a queued caller will commit it.
func (w *writer) release() {
	if w.group != nil && (w.queued.Load() == 0 || w.group.begunCount >= maxGroupSize) {
		w.commitGroup()
	}
	w.mu.Unlock()
}

func (w *writer) execStatement(statement string) error {
	_, err := w.conn.ExecContext(context.Background(), statement, nil)
	return err
}

func (w *writer) commitGroup() {
	if w.group != nil {
		w.finishGroup(w.execStatement(`COMMIT`))
	}
}

// finishGroup reports err to the group's transactions, after rolling back if err is not nil.
func (w *writer) finishGroup(err error) {
	if err != nil {
		_ = w.execStatement(`ROLLBACK`) // SQLite may have done so already
	}
	w.group.err = err
	close(w.group.done)
	w.group = nil
}

// writerConn implements [driver.Conn] and [driver.Tx] on the shared writer.
type writerConn struct {
	*writer
	inTx bool
}

var errRolledBack = errors.New("rolled back")

func (c *writerConn) BeginTx(context.Context, driver.TxOptions) (driver.Tx, error) {
	c.acquire()
	statement := `SAVEPOINT member`
	if c.group == nil {
		statement, c.group = `BEGIN IMMEDIATE`, &commitGroup{done: make(chan struct{})}
	}
	if err := c.execStatement(statement); err != nil {
		c.finishGroup(err)
		c.release()
		return nil, err
	}
	c.group.begunCount++
	c.inTx = true
	return c, nil
}

func (c *writerConn) Commit() error {
	g := c.group
	c.inTx = false
	if g.committedCount++; g.committedCount > 1 {
		if err := c.execStatement(`RELEASE member`); err != nil {
			c.finishGroup(err)
		}
	}
	c.release()
	<-g.done
	return g.err
}

func (c *writerConn) Rollback() error {
	defer c.release()
	c.inTx = false
	if c.group.committedCount == 0 { // the first of a group has no savepoint
		c.finishGroup(errRolledBack)
	} else if err := errors.Join(c.execStatement(`ROLLBACK TO member`), c.execStatement(`RELEASE member`)); err != nil {
		c.finishGroup(err)
	}
	return nil
}

// acquireForStatement locks the writer and commits any open group, so that a statement outside a transaction commits
// separately. Inside a transaction it does nothing.
func (c *writerConn) acquireForStatement() (done func()) {
	if c.inTx {
		return func() {}
	}
	c.acquire()
	c.commitGroup()
	return c.release
}

func (c *writerConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	defer c.acquireForStatement()()
	return c.conn.ExecContext(ctx, query, args)
}

func (c *writerConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	done := c.acquireForStatement()
	rows, err := c.conn.QueryContext(ctx, query, args)
	if err != nil {
		done()
		return nil, err
	}
	return releasingRows{rows, done}, nil
}

func (*writerConn) Prepare(string) (driver.Stmt, error) { return nil, errors.ErrUnsupported }
func (*writerConn) Begin() (driver.Tx, error)           { return nil, errors.ErrUnsupported }
func (*writerConn) Close() error                        { return nil }
