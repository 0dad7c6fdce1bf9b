package gateway_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/gateway/gatewaytest"
	"github.com/mcpblock/mcpblock/host/internal/gateway/policy"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/internal/testing/check"
)

func TestOperations_RequirePermissions(t *testing.T) {
	r, s, ctx := gatewaytest.New(t), gatewaytest.StartTicketServer(t), t.Context()
	check.Must(r.Accounts.AllowOrigin(ctx, gatewaytest.Admin, s.URL))
	remote, local := registry.Draft{Name: "New", URL: s.URL}, registry.Draft{Settings: gatewaytest.NewStdioSettings("New")}
	withSecret := registry.Draft{Settings: remote.Settings, Auth: gatewaytest.NewBearerAuth(gatewaytest.Token)}
	r.AddServer(registry.Settings{Name: "Tickets", URL: s.URL})
	r.AddServer(gatewaytest.NewStdioSettings("Local"))
	digest := r.TestServer("Tickets").Digest
	type P = []access.Permission
	errOf := func(_ any, err error) error { return err }
	const create, update, details, manageLocal = access.CreateServers, access.UpdateServers, access.ViewServerDetails, access.ManageLocalServers
	for _, c := range []struct {
		name   string
		needed P
		do     func(access.Actor) error
	}{
		{"list", P{access.ViewServers}, func(a access.Actor) error { return errOf(r.Registry.ListServers(ctx, a)) }},
		{"get", P{details}, func(a access.Actor) error { return errOf(r.Registry.GetServer(ctx, a, "Tickets")) }},
		{"test", P{details, access.ExecuteTools}, func(a access.Actor) error { return errOf(r.Health.TestServer(ctx, a, "Tickets")) }},
		{"test local", P{details, update, manageLocal}, func(a access.Actor) error { return errOf(r.Health.TestServer(ctx, a, "Local")) }},
		{"test draft", P{create}, func(a access.Actor) error { return errOf(r.Health.TestDraft(ctx, a, remote)) }},
		{"test local draft", P{create, manageLocal}, func(a access.Actor) error { return errOf(r.Health.TestDraft(ctx, a, local)) }},
		{"test local change", P{update, manageLocal}, func(a access.Actor) error { return errOf(r.Health.TestChange(ctx, a, "Local", registry.Change{})) }},
		{"add with a secret", P{create, access.ManageConnections}, func(a access.Actor) error { return errOf(r.Registry.AddServer(ctx, a, withSecret)) }},
		{"delete", P{access.DeleteServers}, func(a access.Actor) error { return r.Registry.DeleteServer(ctx, a, "New") }},
		{"add local", P{create, manageLocal}, func(a access.Actor) error { return errOf(r.Registry.AddServer(ctx, a, local)) }},
		{"set a variable", P{update, manageLocal}, func(a access.Actor) error {
			return errOf(r.Registry.EditServer(ctx, a, "Local", registry.Change{Variables: map[string]string{"NODE_OPTIONS": "x"}}))
		}},
		{"disable local", P{update}, func(a access.Actor) error { return errOf(r.Registry.SetEnabled(ctx, a, "Local", false)) }},
		{"enable local", P{update, manageLocal}, func(a access.Actor) error { return errOf(r.Registry.SetEnabled(ctx, a, "Local", true)) }},
		{"pin", P{update}, func(a access.Actor) error {
			return errOf(r.Pins.PinTools(ctx, a, "Tickets", policy.Review{Digest: digest}))
		}},
		{"accept", P{update}, func(a access.Actor) error {
			return errOf(r.Pins.AcceptChanges(ctx, a, "Tickets", policy.Review{Digest: digest}))
		}},
		{"unpin", P{update}, func(a access.Actor) error { return errOf(r.Pins.UnpinTools(ctx, a, "Tickets")) }},
		{"make local", P{update, manageLocal}, func(a access.Actor) error {
			return errOf(r.Registry.EditServer(ctx, a, "Tickets", registry.Change{Command: local.Command}))
		}},
	} {
		for i := range c.needed {
			if err := c.do(access.Actor{User: "someone", Permissions: slices.Delete(slices.Clone(c.needed), i, i+1)}); !errors.Is(err, apperror.Forbidden) {
				t.Errorf("%s without %s: %v", c.name, c.needed[i], err)
			}
		}
		if err := c.do(access.Actor{User: "someone", Permissions: c.needed}); err != nil {
			t.Errorf("%s: %v", c.name, err)
		}
	}

	r.EditServer("Local", registry.Change{Limits: &access.Limits{Roles: []string{"builder"}}})
	_, err := r.Registry.EditServer(ctx, r.AddUser("manager", update), "Local", registry.Change{Limits: &access.Limits{}})
	gatewaytest.AssertErrorKind(t, err, apperror.Forbidden, "only with the role builder")
}
