package database

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"

	"modernc.org/sqlite"
)

func (db *DB) getSQLitePath() string { return filepath.Join(db.Home, "mcpblock.db") }

func (db *DB) openSQLite() error {
	path, err := filepath.Abs(db.getSQLitePath())
	if err != nil {
		return err
	}
	if err := createPrivateFile(path); err != nil && !errors.Is(err, os.ErrExist) {
		return fmt.Errorf("data directory: %w", err)
	}
	if err := db.removeStaleWAL(); err != nil {
		return fmt.Errorf("data directory: %w", err)
	}
	dsn := "file:" + (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath() + "?_pragma=busy_timeout(30000)"
	// A claim must be on disk before its write is sent, hence FULL.
	writeConnector, err := sqlite.NewConnector(dsn + "&_pragma=synchronous(FULL)&_pragma=foreign_keys(ON)&_pragma=temp_store(MEMORY)")
	if err != nil {
		return err
	}
	readConnector, err := sqlite.NewConnector(dsn + "&_pragma=query_only(ON)")
	if err != nil {
		return err
	}
	db.writer, db.reader = sql.OpenDB(&writer{Connector: writeConnector}), sql.OpenDB(readerConnector{readConnector})
	db.writer.SetMaxIdleConns(maxGroupSize)
	db.reader.SetMaxOpenConns(max(4, runtime.GOMAXPROCS(0)))
	db.reader.SetMaxIdleConns(db.reader.Stats().MaxOpenConnections)
	return nil
}

type readerConnector struct{ driver.Connector }

func (r readerConnector) Connect(ctx context.Context) (driver.Conn, error) {
	return newPreparedConn(ctx, r.Connector)
}

// maxCachedStatements limits the size of a connection's statement cache.
const maxCachedStatements = 200

func newPreparedConn(ctx context.Context, connector driver.Connector) (*preparedConn, error) {
	conn, err := connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &preparedConn{conn, map[string]statement{}}, nil
}

type statement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// preparedConn caches prepared statements, including those of DBOS. For most statements, parsing costs more than
// execution.
type preparedConn struct {
	driver.Conn
	idle map[string]statement // excludes statements that are in use
}

func (c *preparedConn) acquireStatement(query string) (statement, error) {
	if s, ok := c.idle[query]; ok {
		delete(c.idle, query)
		return s, nil
	}
	if c.idle == nil {
		return nil, sql.ErrConnDone
	}
	s, err := c.Prepare(query)
	if err != nil {
		return nil, err
	}
	return s.(statement), nil
}

func (c *preparedConn) releaseStatement(query string, s statement) {
	if _, cached := c.idle[query]; cached {
		_ = s.Close()
		return
	}
	if len(c.idle) == maxCachedStatements {
		c.closeStatements()
	}
	c.idle[query] = s
}

func (c *preparedConn) closeStatements() {
	for _, s := range c.idle {
		_ = s.Close() // it reports only the error of its last use
	}
	clear(c.idle)
}

// Statements are short, and watching a context would cost a goroutine for each.

func (c *preparedConn) ExecContext(_ context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	s, err := c.acquireStatement(query)
	if err != nil {
		return nil, err
	}
	defer c.releaseStatement(query, s)
	return s.ExecContext(context.Background(), args)
}

func (c *preparedConn) QueryContext(_ context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	s, err := c.acquireStatement(query)
	if err != nil {
		return nil, err
	}
	rows, err := s.QueryContext(context.Background(), args)
	if err != nil {
		c.releaseStatement(query, s)
		return nil, err
	}
	return releasingRows{rows, func() { c.releaseStatement(query, s) }}, nil
}

func (c *preparedConn) Close() error {
	c.closeStatements()
	c.idle = nil
	return c.Conn.Close()
}

type releasingRows struct {
	driver.Rows
	release func()
}

func (r releasingRows) Close() error {
	defer r.release()
	return r.Rows.Close()
}
