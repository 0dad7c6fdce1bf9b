package httpapi

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/engine"
	"github.com/mcpblock/mcpblock/host/internal/workflow"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

type specs struct {
	Nodes    []node.Spec                `json:"nodes" doc:"The main nodes."`
	Blocks   []node.Spec                `json:"blocks" doc:"The sub-blocks, which connect to a Tools input."`
	Triggers []node.Spec                `json:"triggers"`
	Traits   map[string]workflow.Traits `json:"traits" doc:"The ports of the main nodes, by type."`
}

type checked struct {
	Diagnostics schema.Diagnostics `json:"diagnostics"`
}

type blockParams struct {
	Type   string          `json:"type"`
	Params json.RawMessage `json:"params"`
}

// BlockTrial is a block to try outside any workflow.
type BlockTrial struct {
	ID     string          `json:"id,omitempty" doc:"Names it in errors and history, and is the prefix of its tools."`
	Type   string          `json:"type"`
	Params json.RawMessage `json:"params"`
	Env    string          `json:"env,omitempty"`
}

func (t BlockTrial) toBlock() host.Block {
	return host.Block{ID: cmp.Or(t.ID, "block"), Type: t.Type, Params: t.Params}
}

type callRequest struct {
	BlockTrial
	Tool      string          `json:"tool" doc:"The server's own name for it."`
	Arguments json.RawMessage `json:"arguments,omitempty"`
}

func (s *Server) registerBlockRoutes() {
	plugins, nodeTypes, runs, execute := s.app.Host, s.app.NodeTypes, s.app.Engine, requirePermission(access.ExecuteTools)

	registerJSON(s, newAPIRoute("GET /specs", "getSpecs", requireLogin, "Describe every type of node, block and trigger"),
		func(ctx context.Context, _ access.Actor, _ *empty) (specs, error) {
			traits := map[string]workflow.Traits{}
			for _, t := range nodeTypes.MainTypes() {
				traits[t.Spec.Type] = t.Traits
			}
			return specs{workflow.ListMainSpecs(nodeTypes), nodeTypes.Specs(ctx), workflow.TriggerSpecs(), traits}, nil
		})
	registerJSON(s, newAPIRoute("GET /plugins", "listPlugins", requirePermission(access.EditWorkflows, access.Administer), "List the plugins and their problems"),
		func(ctx context.Context, _ access.Actor, _ *empty) ([]host.Plugin, error) {
			return plugins.Plugins(ctx), nil
		})

	registerJSON(s, newAPIRoute("POST /blocks/check", "checkBlock", requireLogin, "Check a block's params, reaching no server").withoutAudit(),
		func(ctx context.Context, _ access.Actor, in *bodyEnvelope[blockParams]) (checked, error) {
			config, err := nodeTypes.Configure(ctx, in.Body.Type, in.Body.Params)
			return checked{config.Diagnostics}, err
		})
	registerJSON(s, newAPIRoute("POST /blocks/survey", "surveyBlock", execute, "Test a block's connection, and say what would happen to each tool").withoutAudit(),
		func(ctx context.Context, a access.Actor, in *bodyEnvelope[BlockTrial]) (host.Survey, error) {
			return runs.SurveyBlock(ctx, a, in.Body.toBlock(), in.Body.Env)
		})
	registerJSON(s, newAPIRoute("POST /blocks/tools", "offerBlock", execute, "List the tools that an agent would be given").withoutAudit(),
		func(ctx context.Context, a access.Actor, in *bodyEnvelope[BlockTrial]) (host.FrozenBlock, error) {
			return runs.PreviewTools(ctx, a, in.Body.toBlock(), in.Body.Env)
		})
	registerRunStarter(s, newAPIRoute("POST /blocks/call", "callTool", execute, "Make one guarded call, as a run of its own"),
		func(ctx context.Context, a access.Actor, in *struct {
			WaitParams
			Body callRequest
		}) (engine.RunHandle, error) {
			return runs.StartCall(ctx, a, engine.CallRequest{Block: in.Body.toBlock(), Tool: in.Body.Tool, Arguments: string(in.Body.Arguments), Environment: in.Body.Env})
		})
}
