package toolcall_test

import (
	"testing"
	"time"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/database/databasetest"
	"github.com/mcpblock/mcpblock/host/internal/toolcall"
	"github.com/mcpblock/mcpblock/internal/testing/check"
)

func TestRepeatsUnknownOutcome_SurvivesRegistryChanges(t *testing.T) {
	type destination struct{ serverID, address string }
	plainURL, registered := destination{"", "https://desk.example.com/mcp"}, destination{"A", "https://desk.example.com#01"}
	databasetest.ForEachBackend(t, func(t *testing.T, db *database.DB) {
		ctx, outcomes := t.Context(), toolcall.UnknownOutcomes{DB: db, Accounts: access.New(db)}
		for position, test := range []struct {
			name          string
			first, second destination
			isRepeat      bool
		}{
			{"registered", plainURL, registered, true},
			{"deleted", registered, plainURL, true},
			{"moved to another origin", registered, destination{"A", "https://new.example.com#02"}, true},
			{"local server added again", destination{"A", "npx#01"}, destination{"B", "npx#02"}, true},
			{"another program", destination{"A", "npx#01"}, destination{"B", "uvx#02"}, false},
			{"another origin", registered, destination{"B", "https://new.example.com#02"}, false},
			{"another unregistered URL", plainURL, destination{"", "https://desk.example.com/other"}, false},
		} {
			newWrite := func(d destination, arguments string) host.Attempt {
				return host.Attempt{
					Run: "mcp:token", Position: position, Server: d.serverID, ServerID: d.serverID, Address: d.address,
					Tool: "save", Arguments: []byte(arguments), Status: host.Unknown, Started: time.Now(),
				}
			}
			isRepeat := func(arguments string) bool {
				return check.Must(toolcall.RepeatsUnknownOutcome(ctx, db, newWrite(test.second, arguments)))
			}
			first := newWrite(test.first, `{"a":1,"b":2}`)
			check.Must(toolcall.Save(ctx, db, toolcall.Origin{IsClient: true}, 0, first))
			check.Equal(t, test.name, isRepeat(`{"b":2,"a":1}`), test.isRepeat)
			check.Equal(t, test.name+", with other arguments", isRepeat(`{"a":2}`), false)
			check.Must(outcomes.Acknowledge(ctx, access.Local(), first.Fingerprint(), ""))
			check.Equal(t, test.name+", acknowledged", isRepeat(`{"a":1,"b":2}`), false)
		}
	})
}
