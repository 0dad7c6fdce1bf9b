package mcpserver_test

import (
	"encoding/json"
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/mcpserver"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
)

func TestReadAssertion_BelongsToUserWhoSetEndpointParams(t *testing.T) {
	f, ctx := newFixture(t, mcpserver.Timing{}), t.Context()
	f.upstream.SetTools(mcptest.Tool{Name: "refund"})
	check.Must(f.Access.AddUser(ctx, admin, access.NewUser{Name: "lee", Role: "admin"}))
	params := json.RawMessage(`{"server":"desk","effect":"read","include":"selected","tools":["refund"]}`)
	check.Must(mcpserver.SetParams(ctx, f.App, check.Must(f.Access.Actor(ctx, "lee", "")), params))
	client := f.connect(f.createToken(""))
	assertMatches(t, <-client.startCall(ctx, "refund", `{"n":1}`), "refund got")

	check.Must(f.Access.AddUser(ctx, admin, access.NewUser{Name: "successor", Role: "admin"}))
	check.NoError(t, f.Access.DeleteUser(ctx, admin, "lee"))
	responseCh := client.startCall(ctx, "refund", `{"n":2}`)
	check.Contains(t, f.waitForApproval().Why, "lee, who saved the endpoint's params")
	f.assertSentCount(1)
	f.decideApproval(true)
	assertMatches(t, <-responseCh, "refund got")
}
