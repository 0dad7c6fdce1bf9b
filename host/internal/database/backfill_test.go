package database_test

import (
	"testing"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/history"
	"github.com/mcpblock/mcpblock/host/internal/toolcall"
	"github.com/mcpblock/mcpblock/internal/testing/check"
)

func TestMigration_KeepsUnknownOutcomesUntilAcknowledged(t *testing.T) {
	// format6Fingerprint is what format 6 stored for clientWrite.
	const runWrite, clientWrite, format6Fingerprint = `{"id": 1.0}`, `{"b":true, "a":"x"}`, "3c89446e617f9c342cc5042560ed6157"
	newWrite := func(run, arguments string, status host.Status) host.Attempt {
		return host.Attempt{Run: run, Address: "https://desk.test/mcp", Tool: "save", Arguments: []byte(arguments), Status: status}
	}
	forEachBackendAtFormat(t, 8, func(t *testing.T, db *database.DB) {
		ctx := t.Context()
		check.Must(db.Exec(ctx, `INSERT INTO endpoint_doubts VALUES ('`+format6Fingerprint+`')`))
		for run, status := range map[string]host.Status{"unknown": host.Unknown, "succeeded": host.Succeeded} {
			check.Must(db.Exec(ctx, `INSERT INTO runs (id, workflow, version, definition, environment, user_name, token, trigger_id, idempotency_key,
				conversation, status, owner, started_at) VALUES ($1, '', 0, '', '', '', '', '', '', $2, 'failed', '', 0)`, run, "chat-"+run))
			check.NoError(t, history.Save(ctx, db, 0, history.Call{Attempt: newWrite(run, runWrite, status)}))
		}
		check.NoError(t, database.Migrate(db, ctx))

		isRepeat := func(arguments string) bool {
			return check.Must(toolcall.RepeatsUnknownOutcome(ctx, db, newWrite("later", arguments, host.Ready)))
		}
		check.Equal(t, "run's write", isRepeat(`{"id":1}`), true)
		check.Equal(t, "other arguments", isRepeat(`{"id":2}`), false)
		check.Equal(t, "client's write", isRepeat(clientWrite), true)

		outcomes := toolcall.UnknownOutcomes{DB: db, Accounts: access.New(db)}
		check.Equal(t, "listed outcomes", len(check.Must(outcomes.List(ctx, access.Local()))), 2)
		check.NoError(t, toolcall.AcknowledgeRun(ctx, db, "unknown", history.Acknowledgement{By: "ann"}))
		check.Equal(t, "acknowledged run's write", isRepeat(runWrite), false)
		check.Must(outcomes.Acknowledge(ctx, access.Local(), format6Fingerprint, ""))
		check.Equal(t, "acknowledged client's write", isRepeat(clientWrite), false)
	})
}
