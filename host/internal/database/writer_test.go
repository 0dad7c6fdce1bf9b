package database_test

import (
	"errors"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/database/databasetest"
)

func TestGroupCommit_IsolatesTransactionFailures(t *testing.T) {
	db, ctx, errRollback := databasetest.SQLite(t), t.Context(), errors.New("undo")
	if _, err := db.Exec(ctx, `CREATE TABLE sample (n BIGINT PRIMARY KEY)`); err != nil {
		t.Fatal(err)
	}
	var writers errgroup.Group
	writers.SetLimit(50)
	for n := range 1200 {
		writers.Go(func() (err error) {
			insert := func(q database.Querier) error {
				_, err := q.Exec(ctx, `INSERT INTO sample VALUES ($1)`, n)
				return err
			}
			switch n % 12 {
			case 0:
				err = insert(db)
			case 1, 2:
				err = db.Tx(ctx, func(tx database.Querier) error { return errors.Join(insert(tx), errRollback) })
			case 3:
				err = db.Tx(ctx, func(tx database.Querier) error { return errors.Join(insert(tx), insert(tx)) })
			default:
				err = db.Tx(ctx, insert)
			}
			// Another connection sees only what is really committed.
			_, stored, readErr := database.QueryOne(ctx, db, database.Value[int], `SELECT n FROM sample WHERE n = $1`, n)
			if expected := n%12 == 0 || n%12 > 3; (err == nil) != expected || stored != expected {
				t.Errorf("%d: stored is %v after %v", n, stored, err)
			}
			return readErr
		})
	}
	err := writers.Wait()
	if count, _, _ := database.QueryOne(ctx, db, database.Value[int], `SELECT COUNT(*) FROM sample`); err != nil || count != 900 {
		t.Errorf("%d rows, %v", count, err)
	}
}
