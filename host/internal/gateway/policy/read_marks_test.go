package policy_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/gateway/gatewaytest"
	"github.com/mcpblock/mcpblock/host/internal/gateway/policy"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/node"
)

const assertedReadParams = `{"server":"Tickets","effect":"read","include":"selected","tools":["note"]}`

type marksFixture struct {
	*gatewaytest.Fixture
	t      *testing.T
	server *mcptest.Server
}

func newMarksFixture(t *testing.T) marksFixture {
	f := marksFixture{gatewaytest.New(t), t, gatewaytest.StartTicketServer(t)}
	f.AddServer(registry.Settings{Name: "Tickets", URL: f.server.URL})
	return f
}

func (f marksFixture) markRead(tools ...string) (registry.Detail, error) {
	return f.Registry.MarkRead(f.t.Context(), gatewaytest.Admin, "Tickets", registry.MarkReadRequest{Tools: tools, Digest: f.TestServer("Tickets").Digest})
}

// callNote calls the unannotated tool in a new run in production, and returns its outcome.
func (f marksFixture) callNote(params string, args ...any) string {
	return f.CallForOutcome(check.Must(f.AttachBlock(gatewaytest.InProduction, params, args...)), "note")
}

func TestReadAssertion_RequiresApprovePermissionAtEveryCall(t *testing.T) {
	f := newMarksFixture(t)
	setPermissions := func(extra ...access.Permission) {
		check.Must(f.Accounts.SetRole(t.Context(), gatewaytest.Admin, access.Role{Name: "builder", Permissions: append(extra, access.ExecuteTools, access.RunInOpen)}))
	}
	f.AddUser("builder", access.ExecuteTools, access.RunInOpen)
	builder := policy.Caller{User: "builder", UserID: check.Must(f.Accounts.Actor(t.Context(), "builder", "")).UserID, Environment: "production"}

	set := check.Must(f.AttachBlock(builder, assertedReadParams))
	check.Equal(t, "frozen effect", set.Tools()[0].Effect, node.Write)
	check.Contains(t, set.Frozen().Warnings(), `"note": counted as a write in production`, `builder lacks the permission "approve"`)
	check.Equal(t, "remedy", fmt.Sprint(*set.Frozen().Remedies()[0]), "{mark_read map[server:Tickets]}")
	check.Equal(t, "builder", f.CallForOutcome(set, "note"), "pending")
	survey := check.Must(f.Plugins.Survey(t.Context(), f.NewScope(builder), gatewaytest.NewToolBlock("block", assertedReadParams)))
	check.Contains(t, fmt.Sprint(survey.Tools[1].Name, " ", survey.Tools[1].Verdict, " ", survey.Tools[1].WriteReason), "note asks", "lacks the permission", "can mark")
	set = check.Must(f.AttachBlock(policy.Caller{User: "builder", UserID: builder.UserID, Environment: "development"}, assertedReadParams))
	check.Equal(t, "open environment", fmt.Sprint(set.Tools()[0].Effect, " ", f.CallForOutcome(set, "note")), "read succeeded")

	setPermissions(access.Approve)
	set = check.Must(f.AttachBlock(builder, assertedReadParams))
	check.Equal(t, "with approve", f.CallForOutcome(set, "note"), "succeeded")
	setPermissions()
	pending := check.Must(set.Check(t.Context(), host.Call{Block: "block", Tool: "note"}))
	check.Contains(t, fmt.Sprint(pending.Status, " ", pending.Effect, " ", pending.Why), "pending write", "lacks the permission")
	check.Equal(t, "approved", check.Must(set.Execute(t.Context(), pending, host.Decision{Approved: true})).Status, host.Succeeded)

	check.Must(f.Accounts.SetEnvironment(t.Context(), gatewaytest.Admin, access.Environment{Name: "production", Protected: true, NoSelfApproval: true}))
	check.Equal(t, "self-approval forbidden", f.callNote(assertedReadParams), "pending")
	check.Must(f.markRead("note"))
	check.Equal(t, "marked", f.CallForOutcome(check.Must(f.AttachBlock(builder, assertedReadParams)), "note"), "succeeded")
}

func TestMarkRead_IsBoundToDefinition(t *testing.T) {
	f := newMarksFixture(t)
	check.Equal(t, "unmarked", f.callNote(gatewaytest.TicketsParams), "pending")
	marked := check.Must(f.markRead("note", "search")).Tools[1]
	check.Equal(t, "marked tool", fmt.Sprint(marked.Effect, " ", marked.ReadMark.MarkedBy, " ", marked.CanDelete), "read local false")
	f.EditServer("Tickets", registry.Change{Floor: &registry.Floor{Effect: node.Read}})
	check.Equal(t, "marked, under a read floor", f.callNote(gatewaytest.TicketsParams), "succeeded")
	f.EditServer("Tickets", registry.Change{Floor: &registry.Floor{}})

	reviewedDigest := f.GetServer("Tickets").Digest
	f.server.SetTools(mcptest.Tool{Name: "note", Description: "Now also emails the customer."})
	set := check.Must(f.AttachBlock(gatewaytest.InProduction, gatewaytest.TicketsParams))
	check.Equal(t, "changed", f.CallForOutcome(set, "note"), "pending")
	check.Contains(t, set.Frozen().Warnings(), `"note" lost its read mark`)
	check.Contains(t, f.TestServer("Tickets").Warnings, `"note" lost its read mark`)
	check.Equal(t, "lost mark count", f.GetServer("Tickets").Tally.LostMarks, 1)
	_, err := f.Registry.MarkRead(t.Context(), gatewaytest.Admin, "Tickets", registry.MarkReadRequest{Tools: []string{"note"}, Digest: reviewedDigest})
	check.Equal(t, "stale digest is a conflict", errors.Is(err, apperror.Conflict), true)
	check.Equal(t, "lost mark count after marking again", check.Must(f.markRead("note")).Tally.LostMarks, 0)
}

func TestMarkRead_RejectsInvalidRequests(t *testing.T) {
	f := newMarksFixture(t)
	check.ErrorContains(t, check.ErrorOf(f.markRead("note", "close", "serach")), "declares that it writes", `did you mean "search"`)
	check.ErrorContains(t, check.ErrorOf(f.markRead()), "at least one tool")
	f.server.SetTools(mcptest.Tool{Name: "close"})
	check.ErrorContains(t, check.ErrorOf(f.markRead("close")), "was seen as a write")
	request := registry.MarkReadRequest{Tools: []string{"note"}}
	check.ErrorContains(t, check.ErrorOf(f.Registry.MarkRead(t.Context(), gatewaytest.Admin, "Tickets", request)), "digest")
	request.Digest = f.GetServer("Tickets").Digest
	_, err := f.Registry.MarkRead(t.Context(), f.AddUser("operator", access.UpdateServers, access.Approve), "Tickets", request)
	check.Equal(t, "non-administrator is forbidden", errors.Is(err, apperror.Forbidden), true)
	check.Equal(t, "after the rejected requests", f.callNote(gatewaytest.TicketsParams), "pending")
}

func TestMarkRead_DoesNotOverrideRulesOrReachOtherURLs(t *testing.T) {
	f := newMarksFixture(t)
	check.Must(f.markRead("note"))
	check.Equal(t, "same URL", f.callNote(`{"url":%q}`, f.server.URL), "succeeded")
	check.Equal(t, "other URL", f.callNote(`{"url":%q}`, f.server.URL+"?tenant=other"), "pending")
	check.Equal(t, "effect: write", f.callNote(`{"server":"Tickets","effect":"write"}`), "pending")
	f.EditServer("Tickets", registry.Change{Floor: &registry.Floor{Approval: node.Always}, ToolFloors: map[string]registry.Floor{"note": {Approval: node.Never}}})
	check.Equal(t, "both approval floors", f.callNote(gatewaytest.TicketsParams), "pending")
	f.EditServer("Tickets", registry.Change{Floor: &registry.Floor{Effect: node.Write}})
	check.Equal(t, "write floor", f.callNote(gatewaytest.TicketsParams), "write_refused")
}

func TestUnmarkRead_AppliesToActiveRuns(t *testing.T) {
	f := newMarksFixture(t)
	check.Must(f.markRead("note"))
	all := check.Must(f.AttachBlock(gatewaytest.InProduction, gatewaytest.TicketsParams))
	readsOnly := check.Must(f.AttachBlock(gatewaytest.InProduction, `{"server":"Tickets","effect":"read"}`))
	check.Equal(t, "marked", f.CallForOutcome(all, "note")+" "+f.CallForOutcome(readsOnly, "note"), "succeeded succeeded")
	unmark := func(tool string) error {
		return check.ErrorOf(f.Registry.UnmarkRead(t.Context(), gatewaytest.Admin, "Tickets", registry.UnmarkReadRequest{Tools: []string{tool}}))
	}
	check.ErrorContains(t, unmark("notes"), `did you mean "note"`)
	check.NoError(t, unmark("note"))
	check.Equal(t, "unmarked", f.CallForOutcome(all, "note")+" "+f.CallForOutcome(readsOnly, "note"), "pending forbidden")
}
