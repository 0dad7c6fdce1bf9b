package plugin

import (
	"context"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/plugin/internal/wire"
)

// ProbeSandbox implements [node.SandboxProber]. It returns [node.SandboxNone] if the plugin's block is not one.
func (c *Client) ProbeSandbox(ctx context.Context, required node.SandboxMechanism) (node.SandboxStatus, error) {
	var reply wire.DescribeReply
	err := c.invokeIdempotent(ctx, func(p *process) error {
		return p.invoke(ctx, wire.Block_Describe_FullMethodName, &wire.DescribeRequest{ProbeSandbox: true, SandboxMechanism: string(required)}, &reply)
	})
	if err != nil {
		return node.SandboxStatus{}, err
	}
	if reply.SandboxMechanism == "" {
		return node.SandboxStatus{Mechanism: node.SandboxNone, Reason: "the plugin does not implement a sandbox; update it"}, nil
	}
	return node.SandboxStatus{Mechanism: node.SandboxMechanism(reply.SandboxMechanism), Reason: reply.SandboxReason}, nil
}

// describeSandbox sets the sandbox fields of reply, if request asks for them and the block has a sandbox.
func (s *service) describeSandbox(ctx context.Context, request *wire.DescribeRequest, reply *wire.DescribeReply) {
	if prober, ok := s.block.(node.SandboxProber); ok && request.ProbeSandbox {
		status, err := prober.ProbeSandbox(ctx, node.SandboxMechanism(request.SandboxMechanism))
		reply.SandboxMechanism, reply.SandboxReason, reply.Error = string(status.Mechanism), status.Reason, toWireError(err)
	}
}
