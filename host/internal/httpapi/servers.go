package httpapi

import (
	"context"
	"encoding/json"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/host/internal/mcpserver"
)

type endpointParams struct {
	Params json.RawMessage `json:"params" doc:"An mcp-tool block's params, with the server's name as server."`
}

func (s *Server) registerServerRoutes() {
	servers, monitor, pins := s.app.Gateway.Registry, s.app.Gateway.Health, s.app.Gateway.Pins
	create, update := requirePermission(access.CreateServers), requirePermission(access.UpdateServers)

	registerJSON(s, newAPIRoute("GET /presets", "listPresets", requirePermission(access.ViewServers, access.CreateServers), "List the well-known servers"),
		func(context.Context, access.Actor, *empty) ([]registry.Preset, error) {
			return registry.ListPresets(), nil
		})

	registerJSON(s, newAPIRoute("GET /servers", "listServers", requirePermission(access.ViewServers), "List the servers with their status"), adaptNoInput(servers.ListServers))
	registerJSON(s, newAPIRoute("POST /servers", "addServer", create, "Register a server").withCreatedStatus(), adaptBody(servers.AddServer))
	registerJSON(s, newAPIRoute("GET /servers/{name}", "getServer", requirePermission(access.ViewServerDetails), "Get a server with its last known tools and resources"), adaptName(servers.GetServer))
	registerJSON(s, newAPIRoute("PATCH /servers/{name}", "editServer", update, "Change a server; what is left out is kept, secrets too"), adaptNameAndBody(servers.EditServer))
	registerNoContent(s, newAPIRoute("DELETE /servers/{name}", "deleteServer", requirePermission(access.DeleteServers), "Delete a server that no workflow uses"), adaptNameNoContent(servers.DeleteServer))

	setEnabled := func(verb, summary string, enabled bool) {
		registerJSON(s, newAPIRoute("POST /servers/{name}/"+verb, verb+"Server", update, summary),
			func(ctx context.Context, a access.Actor, in *nameInput) (registry.Detail, error) {
				return servers.SetEnabled(ctx, a, in.Name, enabled)
			})
	}
	setEnabled("enable", "Switch a server on", true)
	setEnabled("disable", "Switch a server off, for runs under way too", false)

	const reports = "A server that fails is a report with ok false, not an error."
	registerJSON(s, newAPIRoute("POST /servers/{name}/test", "testServer", requirePermission(access.UpdateServers, access.CreateServers, access.ExecuteTools),
		"Connect to a server, and record its health and tools").withDescription(reports).withoutAudit(), adaptName(monitor.TestServer))
	registerJSON(s, newAPIRoute("POST /servers/{name}/test-change", "testServerChange", update, "Test a server as an edit would leave it, storing nothing").withDescription(reports),
		adaptNameAndBody(monitor.TestChange))
	registerJSON(s, newAPIRoute("POST /server-drafts/test", "testServerDraft", create, "Test a server that has not been added, storing nothing").withDescription(reports),
		adaptBody(monitor.TestDraft))
	registerJSON(s, newAPIRoute("POST /snippets/preview", "previewSnippet", requirePermission(access.CreateServers, access.UpdateServers),
		"Read another client's configuration as drafts, storing nothing").withoutAudit(), adaptBody(servers.PreviewSnippet))
	registerJSON(s, newAPIRoute("POST /snippets/import", "importSnippet", create, "Register the servers of another client's configuration, all or none").withCreatedStatus(),
		adaptBody(servers.ImportSnippet))

	registerJSON(s, newAPIRoute("POST /servers/{name}/pin", "pinServer", update, "Accept a server's tools, and withhold any that change"), adaptNameAndBody(pins.PinTools))
	registerJSON(s, newAPIRoute("POST /servers/{name}/accept", "acceptServerChanges", update, "Accept the differences in a server's tools"), adaptNameAndBody(pins.AcceptChanges))
	registerJSON(s, newAPIRoute("POST /servers/{name}/unpin", "unpinServer", update, "Let a server's tools change again"), adaptName(pins.UnpinTools))

	registerJSON(s, newAPIRoute("POST /servers/{name}/mark-read", "markServerToolsRead", requirePermission(access.Administer),
		"State that unannotated tools only read, for as long as their definitions are those reviewed"), adaptNameAndBody(servers.MarkRead))
	registerJSON(s, newAPIRoute("POST /servers/{name}/unmark-read", "unmarkServerToolsRead", requirePermission(access.Administer),
		"Remove the read marks of tools"), adaptNameAndBody(servers.UnmarkRead))

	registerJSON(s, newAPIRoute("GET /endpoints/{name}", "getEndpoint", requirePermission(access.Administer), "Get the params that guard a server's MCP endpoint"),
		func(ctx context.Context, a access.Actor, in *nameInput) (endpointParams, error) {
			params, err := mcpserver.Params(ctx, s.app, a, in.Name)
			return endpointParams{params}, err
		})
	registerNoContent(s, newAPIRoute("POST /endpoints", "setEndpoint", requirePermission(access.Administer), "Replace the params of the MCP endpoint of the server that they name"),
		func(ctx context.Context, a access.Actor, in *bodyEnvelope[endpointParams]) error {
			_, err := mcpserver.SetParams(ctx, s.app, a, in.Body.Params)
			return err
		})
}
