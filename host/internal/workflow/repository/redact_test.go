package repository_test

import (
	"encoding/json"
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/database/databasetest"
	"github.com/mcpblock/mcpblock/host/internal/workflow/repository"
	"github.com/mcpblock/mcpblock/internal/testing/check"
)

func TestGet_RedactsURLKeysForUsersWhoCannotEdit(t *testing.T) {
	const key = "Zk8Qw3Rt7Yp2Lm9Xc4Vb6Nn1Hs5D"
	const definition = `{"name":"old","nodes":[{"id":"b","type":"mcp-tool","params":{"url":"https://example.com/` + key + `/mcp"}}]}`
	db, ctx := databasetest.SQLite(t), t.Context()
	check.Must(db.Exec(ctx, `INSERT INTO workflows (name, latest, issued) VALUES ('old', 1, 1)`))
	check.Must(db.Exec(ctx, `INSERT INTO workflow_versions (workflow, version, description, saved_by, saved, definition, source)
		VALUES ('old', 1, '', 'local', 1, $1, $1)`, definition))
	store := repository.New(db, access.New(db), nil)
	getJSON := func(a access.Actor) string {
		return string(check.Must(json.Marshal(check.Must(store.Get(ctx, a, "old", 0)))))
	}
	redacted := getJSON(access.Actor{User: "viewer"})
	check.NotContains(t, redacted, key)
	check.Contains(t, redacted, "https://example.com/[secret]/mcp")
	check.Contains(t, getJSON(access.Local()), `"url":"https://example.com/`+key)
}
