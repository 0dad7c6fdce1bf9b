package host_test

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/node"
)

// lostSessionBlock selects one unannotated tool by name under effect: read, and loses its session during the first call.
type lostSessionBlock struct{ callCount int }

func (*lostSessionBlock) Spec() node.Spec { return node.Spec{} }

func (*lostSessionBlock) Configure(context.Context, json.RawMessage) (node.Config, error) {
	return node.Config{Policy: node.Policy{Effect: node.Read}}, nil
}

func (b *lostSessionBlock) Attach(ctx context.Context, _ node.Attachment) (node.Session, node.Listing, error) {
	listing, err := b.List(ctx)
	return b, listing, err
}

func (*lostSessionBlock) List(context.Context) (node.Listing, error) {
	return node.Listing{Named: true, Tools: []node.Tool{{Name: "refund", InputSchema: json.RawMessage(`{"type":"object"}`)}}}, nil
}

func (b *lostSessionBlock) Call(context.Context, node.Call) (node.Result, error) {
	if b.callCount++; b.callCount == 1 {
		return node.Result{}, &node.Error{Code: node.ServerUnreachable, SessionLost: true, Message: "the server exited"}
	}
	return node.TextResult("done"), nil
}

func (*lostSessionBlock) Close(context.Context) error { return nil }

func TestCall_SendsAssertedReadOnceUnlessDirectoryTrustsParams(t *testing.T) {
	accept := func(context.Context) (string, error) { return "", nil }
	markRead := func(context.Context, []node.Tool) ([]host.Rule, error) { return []host.Rule{{Read: true}}, nil }
	for name, c := range map[string]struct {
		grant    host.Grant
		expected string
	}{
		"trusted params": {host.Grant{}, "read succeeded 2"},
		"asserted":       {host.Grant{VerifyReadAssertion: accept}, "read unknown 1"},
		"marked":         {host.Grant{VerifyReadAssertion: accept, Review: markRead}, "read succeeded 2"},
	} {
		t.Run(name, func(t *testing.T) {
			block := &lostSessionBlock{}
			scope := host.Scope{Directory: directoryFunc(func(host.Target) (host.Grant, error) { return c.grant, nil })}
			tools := attachBlocks(t, newHost(t), scope, host.Block{ID: "desk", Inline: block})
			callRefund := func() host.Attempt { return check.Must(tools.Call(t.Context(), host.Call{Tool: "refund"})) }
			a := callRefund()
			check.Equal(t, "effect, status and call count", fmt.Sprint(a.Effect, " ", a.Status, " ", block.callCount), c.expected)
			if a.Status == host.Unknown {
				check.Equal(t, "whyCode of the repeat", callRefund().WhyCode, host.RepeatOfUnknownOutcome)
			}
		})
	}
}
