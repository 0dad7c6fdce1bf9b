// Package mcptool is the MCP Tool block: it offers an agent the tools of an MCP
// server, over streamable HTTP, SSE or a local process's standard streams.
//
// The block implements the MCP client, applies the tool selection, and enforces timeouts and response size limits. The
// host enforces effects, call limits and approvals.
package mcptool

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/mcpblock/mcpblock/internal/cache"
	"github.com/mcpblock/mcpblock/internal/secretscan"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/node/mcptool/internal/mcpclient"
	"github.com/mcpblock/mcpblock/node/mcptool/internal/sandbox"
	"github.com/mcpblock/mcpblock/node/mcptool/internal/subprocess"
	"github.com/mcpblock/mcpblock/node/mcptool/internal/transport"
	"github.com/mcpblock/mcpblock/schema"
)

type block struct {
	params       cache.Cache[*params]
	localServers *subprocess.Pool[*mcpclient.Client]
}

var (
	_ node.ProcessSupervisor = (*block)(nil)
	_ node.SandboxProber     = (*block)(nil)
)

// New returns the block. It is also a [node.ProcessSupervisor], and an io.Closer that stops
// its local servers. Its sessions are each a [node.Authorizer] and a [node.Library].
func New() node.Block {
	return &block{params: cache.Cache[*params]{Limit: 1 << 20}, localServers: subprocess.NewPool(mcpclient.ConnectStdio)}
}

func (*block) Spec() node.Spec { return spec() }

func (b *block) Configure(_ context.Context, raw json.RawMessage) (node.Config, error) {
	return b.cachedParams(raw).buildConfig(), nil
}

func (b *block) cachedParams(raw json.RawMessage) *params {
	return b.params.Get(raw, func() *params { return readParams(raw) })
}

func (b *block) Attach(ctx context.Context, a node.Attachment) (node.Session, node.Listing, error) {
	p := b.cachedParams(a.Params)
	if err := p.diagnostics.Err(); err != nil {
		return nil, node.Listing{}, &node.Error{Code: node.InvalidParams, Unsent: true, Message: err.Error(), Remedy: schema.RemedyOf(err)}
	}
	if p.Server != "" && a.Server == nil {
		return nil, node.Listing{}, node.Errorf(node.InvalidParams, "server: %q is not a registered server", p.Server)
	}
	s := &session{timeout: p.timeout(), selection: selection{p.Include, p.Tools}}
	if a.Unfiltered {
		s.selection = selection{include: includeAll}
	}
	s.addSecrets(a.Credential.Secrets...)

	ctx, cancel := s.withTimeout(transport.WithTrace(ctx, a.Trace))
	defer cancel()
	if err := b.connectSession(ctx, s, p, a); err != nil {
		return nil, node.Listing{}, s.toStartError(err)
	}
	listing, unmatched, err := s.listSelectedTools(ctx)
	if err == nil {
		var warnings []string
		warnings, err = s.selection.checkUnmatched(listing, unmatched)
		listing.Warnings = append(listing.Warnings, warnings...)
	}
	if err != nil {
		failure := s.toStartError(err)
		_ = s.Close(ctx)
		return nil, node.Listing{}, failure
	}
	return s, listing, nil
}

func (b *block) connectSession(ctx context.Context, s *session, p *params, a node.Attachment) (err error) {
	server := node.Server{URL: p.URL, Transport: p.Transport}
	if a.Server != nil {
		server = *a.Server
	}
	if server.Command != nil {
		s.addSecrets(server.Command.ListSecrets()...)
		lease, err := b.localServers.Acquire(ctx, server)
		if err != nil {
			return err
		}
		s.client, s.release, s.exitError = lease.Client, lease.Release, lease.Err
		return nil
	}

	_, s.query, _ = strings.Cut(server.URL, "?")
	if a.Server != nil {
		s.urlMask = node.Mask{}.With(secretscan.ListPossibleKeys(strings.TrimPrefix(server.URL, node.Origin(server.URL)))...)
	}
	// The registered server's headers override the block's.
	headers := map[string]string{}
	for _, from := range []map[string]string{p.Headers, server.Headers} {
		for name, value := range from {
			if name = http.CanonicalHeaderKey(name); !isProtocolHeader(name) { // imported servers often set Accept
				headers[name] = value
			}
		}
	}
	s.client, err = mcpclient.Dial(ctx, transport.Remote{
		URL: server.URL, SSE: server.Transport == transportSSE, Headers: headers, Credential: a.Credential, Network: a.Network,
	})
	if err != nil {
		return err
	}
	s.release = func() { _ = s.client.Close() }
	return nil
}

func (b *block) Keep(_ context.Context, servers []node.Server) ([]node.ServerState, error) {
	return b.localServers.Supervise(servers), nil
}

func (*block) ProbeSandbox(_ context.Context, required node.SandboxMechanism) (node.SandboxStatus, error) {
	return sandbox.Probe(required)
}

// Close stops the local servers.
func (b *block) Close() error { return b.localServers.Close() }
