package database_test

import (
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/pgtest"
)

func TestOpen_AcceptsSQLASCIIDatabase(t *testing.T) {
	t.Parallel()
	server := pgtest.StartServer(t)
	server.RunProgram("createdb", "--encoding=SQL_ASCII", "--template=template0", "ascii")
	db := check.Must(database.Open(t.Context(), t.TempDir(), server.URL("ascii")))
	defer db.Close()
	text, _, err := database.QueryOne(t.Context(), db, database.Value[string], `SELECT $1::text`, "é日本")
	check.NoError(t, err)
	check.Equal(t, "text", text, "é日本")
}

func TestOpen_RequiresSessionPooling(t *testing.T) {
	t.Parallel()
	server := pgtest.StartServer(t)
	for _, settings := range [][]string{{"pool_mode = transaction"}, {"pool_mode = transaction", "server_round_robin = 1", "min_pool_size = 2"}, {"pool_mode = statement"}} {
		url := server.StartPgBouncer(settings...)
		for range 3 {
			check.ErrorContains(t, check.ErrorOf(database.Open(t.Context(), t.TempDir(), url)), "transaction or statement mode", "pool_mode = session")
		}
	}
	db := check.Must(database.Open(t.Context(), t.TempDir(), server.StartPgBouncer("pool_mode = session")))
	defer db.Close()
	timeout, _, err := database.QueryOne(t.Context(), db, database.Value[string], `SHOW idle_in_transaction_session_timeout`)
	check.NoError(t, err)
	check.Equal(t, "idle_in_transaction_session_timeout", timeout, "10s")
}
