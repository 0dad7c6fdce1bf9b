package servermigration_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/approval"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/database/databasetest"
	"github.com/mcpblock/mcpblock/host/internal/gateway"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/host/internal/gateway/servermigration"
	"github.com/mcpblock/mcpblock/host/internal/history"
	"github.com/mcpblock/mcpblock/host/internal/toolcall"
	"github.com/mcpblock/mcpblock/host/internal/vault"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/node"
)

const (
	uuidKey  = "3f2b8c1e-7d4a-4e9b-a6c5-0d1e2f3a4b5c"
	deskURL  = "https://desk.example.com/" + uuidKey
	vaultKey = "the right key"
)

var (
	admin  = access.Local()
	client = toolcall.Origin{IsClient: true}
)

func newWrite(position int, server, address string, status host.Status) host.Attempt {
	return host.Attempt{
		Run: "mcp:token", Position: position, Server: server, Address: address, Tool: "save", Arguments: fmt.Appendf(nil, `{"id":%d}`, position),
		Status: status, Started: time.Now(), Expires: time.Now().Add(time.Hour),
	}
}

// storeEarlierFormat stores records as they were before migration 0014. The server Archive was called Desk until a
// local server took that name.
func storeEarlierFormat(t *testing.T, db *database.DB) {
	ctx := t.Context()
	check.NoError(t, vault.New(db, access.New(db), vaultKey).PutSecret(ctx, db, "other", []byte("value")))
	for _, row := range [][]any{
		{"ARCHIVE", "Archive", deskURL, `{"name":"Archive","url":"` + deskURL + `","transport":"http"}`},
		{"DESK", "Desk", "", `{"name":"Desk","command":{"path":"server","args":["-p","zq!7"]}}`},
	} {
		check.Must(db.Exec(ctx, `INSERT INTO servers VALUES ($1, 'revision', $2, $2, '', $3, $4, '')`, row...))
	}
	echo := newWrite(4, "Deleted", deskURL+"/deleted", host.Succeeded)
	echo.Result = node.TextResult("authenticated with " + uuidKey)
	for _, a := range []host.Attempt{
		newWrite(1, "Desk", deskURL, host.Unknown), newWrite(2, "Desk", deskURL, host.Unknown), newWrite(3, "Desk", "server -p zq!7", host.Pending),
		echo,
	} {
		check.Must(toolcall.Save(ctx, db, client, 0, a))
	}
	check.Must(db.Exec(ctx, `DELETE FROM calls WHERE position = 2`)) // as retention does
	check.Must(db.Exec(ctx, `INSERT INTO documents VALUES ('hash', 1, $1)`, `{"blocks":[{"server":"Archive","address":"`+deskURL+`"}]}`))
	check.Must(db.Exec(ctx, `INSERT INTO connections VALUES ('desk', $1)`, `{"name":"desk","oauth":{"url":"`+deskURL+`"}}`))
	check.Must(db.Exec(ctx, `INSERT INTO server_migration_tasks VALUES ('ids'), ('addresses'), ('compaction')`))
}

// dumpData returns the bytes of SQLite's files, or every row of Postgres.
func dumpData(t *testing.T, db *database.DB) string {
	var dump strings.Builder
	for _, file := range check.Must(filepath.Glob(filepath.Join(db.Home, "*"))) {
		dump.Write(check.Must(os.ReadFile(file)))
	}
	if db.Shared() {
		dump.WriteString(check.Must(database.QueryAll(t.Context(), db, database.Value[string], `SELECT CAST(schema_to_xml('public', true, false, '') AS TEXT)`))[0])
	}
	return dump.String()
}

func TestRun_ConvertsRecordsOnceTheKeyIsAvailable(t *testing.T) {
	databasetest.ForEachBackend(t, func(t *testing.T, db *database.DB) {
		ctx := t.Context()
		var log strings.Builder
		start := func(key string) (*servermigration.Migration, *registry.Registry) {
			secrets := vault.New(db, access.New(db), key)
			servers := gateway.New(db, access.New(db), secrets, nil).Registry
			return check.Must(servermigration.Run(ctx, db, secrets, servers, slog.New(slog.NewTextHandler(&log, nil)))), servers
		}
		listCalls := func(server string) []history.Call {
			return check.Must(history.New(db).List(ctx, admin, history.Filter{Server: server})).Items
		}
		storeEarlierFormat(t, db)

		_, servers := start("a wrong key")
		check.Contains(t, log.String(), "the vault is locked")
		check.ErrorContains(t, check.ErrorOf(servers.LoadDestination(ctx, check.Must(servers.GetRecord(ctx, "Archive")))), "the vault is locked")
		check.Equal(t, "calls of Archive while locked", len(listCalls("Archive")), 1)
		check.Equal(t, "the dump has the plaintext", strings.Contains(dumpData(t, db), uuidKey), true)

		start(vaultKey)
		dump := dumpData(t, db)
		check.Equal(t, "the dump has the plaintext", strings.Contains(dump, uuidKey) || strings.Contains(dump, "zq!7"), false)

		migration, servers := start(vaultKey)
		archive, desk := check.Must(servers.GetRecord(ctx, "Archive")), check.Must(servers.GetRecord(ctx, "Desk"))
		check.Equal(t, "locations", archive.URL+" "+desk.Command.String(), deskURL+" server -p zq!7")
		check.Equal(t, "call of Archive", listCalls("Archive")[0].Server+" "+listCalls("Archive")[0].Address, "Archive "+archive.Address())
		check.Equal(t, "calls of Desk and Deleted", fmt.Sprint(len(listCalls("Desk")), len(listCalls("Deleted"))), "1 1")
		pending := check.Must(approval.New(db, access.New(db)).List(ctx, admin, approval.Filter{})).Items[0]
		check.Equal(t, "approval", pending.ServerID+" "+pending.Address, "DESK "+desk.Address())
		for position, expected := range map[int]bool{1: true, 2: true, 3: false} {
			repeat := newWrite(position, "Archive", archive.Address(), host.Ready)
			repeat.ServerID = archive.ID
			if position != 1 {
				check.NoError(t, migration.ConvertUnknownOutcome(ctx, repeat))
			}
			check.Equal(t, fmt.Sprint("write ", position, " is a repeat"), check.Must(toolcall.RepeatsUnknownOutcome(ctx, db, repeat)), expected)
		}
	})
}

func TestRun_ResumesAfterFailure(t *testing.T) {
	db, ctx := databasetest.SQLite(t), t.Context()
	storeEarlierFormat(t, db)
	secrets := vault.New(db, access.New(db), vaultKey)
	servers := gateway.New(db, access.New(db), secrets, nil).Registry
	check.Must(db.Exec(ctx, `CREATE TRIGGER fault BEFORE DELETE ON documents BEGIN SELECT RAISE(ABORT, 'injected fault'); END`))
	check.ErrorContains(t, check.ErrorOf(servermigration.Run(ctx, db, secrets, servers, slog.Default())), "injected fault")
	check.Must(db.Exec(ctx, `DROP TRIGGER fault`))

	check.Must(servermigration.Run(ctx, db, secrets, servers, slog.Default()))
	archive := check.Must(servers.GetRecord(ctx, "Archive"))
	check.Equal(t, "URL", archive.URL, deskURL)
	check.Equal(t, "address", check.Must(history.New(db).List(ctx, admin, history.Filter{Server: "Archive"})).Items[0].Address, archive.Address())
	check.Equal(t, "the dump has the plaintext", strings.Contains(dumpData(t, db), uuidKey), false)
}
