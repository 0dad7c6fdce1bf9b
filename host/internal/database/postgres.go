package database

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
)

// A suspended host must not hold locks that block failover to another host. This is a statement, since PgBouncer
// rejects it as a startup parameter.
const setSessionTimeout = `SET idle_in_transaction_session_timeout = '10s'`

func (db *DB) openPostgres(ctx context.Context, databaseURL string) error {
	config, err := pgxpool.ParseConfig(databaseURL)
	if err != nil {
		// The parser's own message may quote the password.
		return errors.New("MCPBLOCK_DATABASE_URL is not a Postgres URL such as postgres://user@host/database")
	}
	config.MaxConns = max(config.MaxConns, 16)
	config.ConnConfig.RuntimeParams["client_encoding"] = "UTF8" // the default is the database's encoding, and pgx requires UTF-8
	config.AfterConnect = db.prepareConnection
	if db.postgres, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return err
	}
	db.writer = stdlib.OpenDBFromPool(db.postgres)
	db.reader = db.writer
	return nil
}

func (db *DB) prepareConnection(ctx context.Context, conn *pgx.Conn) error {
	if !db.isPoolingVerified.Load() {
		if err := rejectTransactionPooling(ctx, conn); err != nil {
			return err
		}
		db.isPoolingVerified.Store(true)
	}
	if _, err := conn.Exec(ctx, setSessionTimeout); err != nil {
		return err
	}
	return db.handleRestoreOnConnect(ctx, conn)
}

// handleRestoreOnConnect handles a restore under a running process before conn is used. Replacing the server or the
// database closes every earlier connection.
func (db *DB) handleRestoreOnConnect(ctx context.Context, conn *pgx.Conn) error {
	handler := db.restoreHandler.Load()
	if handler == nil {
		return nil
	}
	// A connection to a standby survives its promotion, and so would never see the new timeline.
	var isInRecovery bool
	if err := conn.QueryRow(ctx, `SELECT pg_is_in_recovery()`, pgx.QueryExecModeSimpleProtocol).Scan(&isInRecovery); err != nil {
		return err
	} else if isInRecovery {
		return errors.New("the Postgres server at MCPBLOCK_DATABASE_URL is a standby or is still in recovery, expected a primary")
	}
	state, err := db.inspectStorage(ctx, func(ctx context.Context, query string, destinations ...any) error {
		return conn.QueryRow(ctx, query, pgx.QueryExecModeSimpleProtocol).Scan(destinations...)
	})
	if err != nil || !state.isChanged {
		return err
	}
	// The pool cannot supply the connection for this, since each new one gets here.
	unpooled := stdlib.OpenDB(*conn.Config(), stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, setSessionTimeout)
		return err
	}))
	defer unpooled.Close()
	return (&DB{Home: db.Home, writer: unpooled, reader: unpooled, postgres: db.postgres}).recordStorage(ctx, *handler, "")
}

var errTransactionPooling = errors.New("the connection pooler is in transaction or statement mode, and mcpblock needs session locks, " +
	"LISTEN and prepared statements; set PgBouncer's pool_mode = session for this database, or connect to Postgres directly")

// rejectTransactionPooling fails if conn does not have a server process to itself. It changes no session state, which
// would reach the pooler's other clients.
func rejectTransactionPooling(ctx context.Context, conn *pgx.Conn) error {
	readBackendPID := func(c *pgx.Conn) (pid uint32, err error) {
		return pid, c.QueryRow(ctx, `SELECT pg_backend_pid()`, pgx.QueryExecModeSimpleProtocol).Scan(&pid)
	}
	firstPID, err := readBackendPID(conn)
	if err != nil || firstPID == conn.PgConn().PID() { // a pooler reports a PID of its own at startup
		return err
	}
	other, err := pgx.ConnectConfig(ctx, conn.Config())
	if err != nil {
		return err
	}
	defer other.Close(ctx)
	// A pooler that reuses its latest server connection gives it to other; one that rotates them gives conn another.
	for _, c := range []*pgx.Conn{conn, other, conn, other, other, conn} {
		if pid, err := readBackendPID(c); err != nil {
			return err
		} else if (pid == firstPID) != (c == conn) {
			return errTransactionPooling
		}
	}
	return nil
}
