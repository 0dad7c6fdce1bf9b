// Command mcpblock-clock is a complete plugin: a block with two params and one tool.
package main

import (
	"context"
	"encoding/json"
	"time"
	_ "time/tzdata" // for systems without a zone database

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/plugin"
	"github.com/mcpblock/mcpblock/schema"
)

func main() { plugin.Serve(block{}) }

// fields defines the block's validation, defaults and editor form.
var fields = schema.Fields{
	{Key: "timeZone", Label: "Time zone", Kind: schema.Text, Default: json.RawMessage(`"UTC"`), Help: "A name such as Europe/Paris."},
	{Key: "maxCalls", Label: "Calls per run", Kind: schema.Integer, Default: json.RawMessage(`25`), Min: new(1.0)},
}

type block struct{}

func (block) Spec() node.Spec {
	return node.Spec{
		Type: "clock", Label: "Clock", Summary: "Tells an agent the date and time.", SubBlock: true, Fields: fields,
		Help:     "Attach it to an agent's Tools input. Its one tool, now, only reads.",
		Examples: []node.Example{{Title: "Tokyo", Params: json.RawMessage(`{"timeZone": "Asia/Tokyo"}`)}},
	}
}

func (block) Configure(_ context.Context, params json.RawMessage) (node.Config, error) {
	_, config := parseParams(params)
	return config, nil
}

func (block) Attach(ctx context.Context, a node.Attachment) (node.Session, node.Listing, error) {
	s, config := parseParams(a.Params)
	if err := config.Diagnostics.Err(); err != nil {
		return nil, node.Listing{}, node.Errorf(node.InvalidParams, "%v", err)
	}
	listing, err := s.List(ctx)
	return s, listing, err
}

func parseParams(params json.RawMessage) (session, node.Config) {
	var p struct {
		TimeZone string `json:"timeZone"`
		MaxCalls int    `json:"maxCalls"`
	}
	config := node.Config{Policy: node.DefaultPolicy(), Diagnostics: fields.Decode(params, &p)}
	config.Policy.MaxCallsPerTool = p.MaxCalls // the host enforces the limit
	zone, err := time.LoadLocation(p.TimeZone)
	if err != nil {
		config.Diagnostics.Errorf("timeZone", "%q is not a time zone; use a name such as Europe/Paris", p.TimeZone)
	}
	return session{zone}, config
}

type session struct{ zone *time.Location }

func (session) List(context.Context) (node.Listing, error) {
	return node.Listing{Tools: []node.Tool{{
		Name:        "now",
		Description: "Returns the current date and time, in RFC 3339 form.",
		InputSchema: json.RawMessage(`{"type": "object", "additionalProperties": false}`),
		Annotations: json.RawMessage(`{"readOnlyHint": true}`),
	}}}, nil
}

// Call can trust the tool's name and arguments: the host has checked both.
func (s session) Call(context.Context, node.Call) (node.Result, error) {
	return node.TextResult(time.Now().In(s.zone).Format(time.RFC3339)), nil
}

func (session) Close(context.Context) error { return nil }
