package database

import (
	"context"
	"database/sql"
	"errors"
	"strings"
)

// Querier runs SQL, on a [DB] or inside [DB.Tx].
type Querier interface {
	// Exec returns the number of rows changed.
	Exec(ctx context.Context, query string, args ...any) (int64, error)
	// Query reads. Only inside a transaction may the statement also write.
	Query(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Exec runs a statement in its own transaction.
func (db *DB) Exec(ctx context.Context, query string, args ...any) (int64, error) {
	rowCount, err := rowsAffected(db.writer.ExecContext(ctx, query, sanitizeArgs(args)...))
	return rowCount, db.trackWriteError(err)
}

// Query runs a query.
func (db *DB) Query(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if !db.Shared() && ctx.Err() == nil {
		ctx = context.Background() // avoids database/sql's cancellation goroutine
	}
	return db.reader.QueryContext(ctx, query, sanitizeArgs(args)...)
}

// Tx runs fn in one transaction, which commits if fn returns nil. On SQLite it blocks every other writer, so fn must
// not block on anything else. On Postgres the isolation level is read committed: put preconditions in the WHERE
// clause.
func (db *DB) Tx(ctx context.Context, fn func(Querier) error) error {
	err := db.runTx(ctx, fn)
	if err == nil {
		db.trackCommit()
	}
	return db.trackWriteError(err)
}

func (db *DB) runTx(ctx context.Context, fn func(Querier) error) error {
	tx, err := db.writer.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := fn(transaction{tx}); err != nil {
		return err
	}
	return tx.Commit()
}

type transaction struct{ tx *sql.Tx }

func (t transaction) Exec(ctx context.Context, query string, args ...any) (int64, error) {
	return rowsAffected(t.tx.ExecContext(ctx, query, sanitizeArgs(args)...))
}

func (t transaction) Query(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return t.tx.QueryContext(ctx, query, sanitizeArgs(args)...)
}

func rowsAffected(result sql.Result, err error) (int64, error) {
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// sanitizeArgs replaces NUL bytes and invalid UTF-8, which Postgres rejects in text, so that a string from a server or
// a model cannot fail a commit.
func sanitizeArgs(args []any) []any {
	for i, arg := range args {
		if s, ok := arg.(string); ok {
			args[i] = strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
		}
	}
	return args
}

// Columns returns the scan destinations in a T, in column order.
type Columns[T any] func(*T) []any

// Value is the [Columns] of a query with one column.
func Value[T any](v *T) []any { return []any{v} }

// QueryAll returns every row of a query. It is never nil.
func QueryAll[T any](ctx context.Context, q Querier, columns Columns[T], query string, args ...any) ([]T, error) {
	rows, err := q.Query(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	results := []T{}
	for rows.Next() {
		var row T
		if err := rows.Scan(columns(&row)...); err != nil {
			return nil, err
		}
		results = append(results, row)
	}
	return results, errors.Join(rows.Err(), rows.Close())
}

// QueryOne returns the first row of a query, and whether there was one.
func QueryOne[T any](ctx context.Context, q Querier, columns Columns[T], query string, args ...any) (row T, found bool, err error) {
	results, err := QueryAll(ctx, q, columns, query, args...)
	if len(results) == 0 {
		return row, false, err
	}
	return results[0], true, err
}
