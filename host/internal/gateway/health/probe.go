package health

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/node"
)

const (
	remoteTestTimeout = 30 * time.Second
	// LocalTestTimeout is the connection test timeout of a local server. It allows npx, for example, to download the
	// server.
	LocalTestTimeout = 90 * time.Second
)

// staticDirectory resolves every target to the same grant.
type staticDirectory host.Grant

func (g staticDirectory) Resolve(context.Context, host.Target) (host.Grant, error) {
	return host.Grant(g), nil
}

// probeServer fetches the listing of c.
func (m *Monitor) probeServer(ctx context.Context, a access.Actor, c registry.Candidate) (registry.Listing, *node.Error, error) {
	survey, err := m.fetchListing(ctx, a, c)
	if failure, ok := errors.AsType[*node.Error](err); ok && ctx.Err() == nil {
		if failure.Code == node.AuthFailed && c.LacksCredential() {
			failure.Message += "; the server has no connection, so give it a token or sign in with OAuth"
		}
		return registry.Listing{}, failure, nil
	} else if err != nil {
		return registry.Listing{}, nil, cmp.Or(ctx.Err(), err)
	}
	l := registry.Listing{Tools: make([]node.Tool, len(survey.Tools)), Resources: survey.Resources, Warnings: survey.Warnings, At: getTimestamp()}
	for i, tool := range survey.Tools {
		l.Tools[i] = tool.Tool
	}
	for _, broken := range survey.SetAside {
		l.Warnings = append(l.Warnings, fmt.Sprintf("tool %q is excluded: %s", broken.Name, broken.Reason))
	}
	return l, nil, nil
}

func (m *Monitor) fetchListing(ctx context.Context, a access.Actor, c registry.Candidate) (host.Survey, error) {
	grant, err := m.servers.BuildTestGrant(ctx, a, c)
	if err != nil {
		return host.Survey{}, err
	}
	timeout := remoteTestTimeout
	if c.Record.Command != nil {
		timeout = LocalTestTimeout
	}
	params, _ := json.Marshal(map[string]any{"server": c.Record.Name, "timeoutSeconds": timeout.Seconds()})
	block := host.Block{ID: c.Record.Prefix(), Type: registry.ToolBlockType, Params: params}
	return m.plugins.Survey(ctx, host.Scope{Directory: staticDirectory(grant)}, block)
}
