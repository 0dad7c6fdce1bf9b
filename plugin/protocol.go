// Package plugin runs a [node.Block] in a subprocess.
//
// A plugin's main function calls [Serve]. A host calls [Load] and gets a block that behaves like the one
// served, and that restarts its process after a crash. They communicate over gRPC through hashicorp/go-plugin;
// the protocol is defined in proto/mcpblock/plugin/v1/block.proto.
package plugin

import (
	"context"

	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/mcpblock/mcpblock/plugin/internal/wire"
)

const (
	// maxMessageBytes leaves room for a result of 32 MiB in which every byte had to
	// be replaced by U+FFFD.
	maxMessageBytes = 128 << 20
	// flowControlWindow is static and large, which avoids gRPC's bandwidth probes on each call and flow-control
	// stalls on a large result.
	flowControlWindow = 16 << 20
	// socketBufferBytes is how much is read or written in one system call.
	socketBufferBytes = 256 << 10
)

var handshake = goplugin.HandshakeConfig{
	ProtocolVersion:  1,
	MagicCookieKey:   "BLOCK_PLUGIN",
	MagicCookieValue: "mcpblock",
}

// grpcPlugin registers a plugin's single service with go-plugin.
type grpcPlugin struct {
	goplugin.NetRPCUnsupportedPlugin
	service wire.BlockServer // nil in the host
}

func (b grpcPlugin) pluginSet() goplugin.PluginSet { return goplugin.PluginSet{"block": b} }

func (b grpcPlugin) GRPCServer(_ *goplugin.GRPCBroker, s *grpc.Server) error {
	wire.RegisterBlockServer(s, b.service)
	return nil
}

func (grpcPlugin) GRPCClient(_ context.Context, _ *goplugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return conn, nil
}
