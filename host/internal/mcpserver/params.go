package mcpserver

import (
	"context"
	"encoding/json"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/database"
)

// BlockType is the type of the block that serves a registered server.
const BlockType = "mcp-tool"

func newServerNotFoundError(name string) error {
	return apperror.NotFound.Errorf("there is no registered server %.200q", name)
}

// loadServerBlock returns the block that the endpoint of server serves.
func loadServerBlock(ctx context.Context, q database.Querier, server string) (host.Block, error) {
	storedParams, found, err := database.QueryOne(ctx, q, database.Value[string],
		`SELECT COALESCE(p.params, '{}') FROM servers s LEFT JOIN endpoint_params p ON p.server = s.id WHERE s.name = $1`, server)
	if err != nil {
		return host.Block{}, err
	} else if !found {
		return host.Block{}, newServerNotFoundError(server)
	}
	params, err := sjson.Set(storedParams, "server", server)
	return host.Block{ID: server, Type: BlockType, Params: json.RawMessage(params)}, err
}

// Params returns the block params of a server's endpoint.
func Params(ctx context.Context, a *app.App, actor access.Actor, server string) (json.RawMessage, error) {
	if err := actor.Require(access.Administer); err != nil {
		return nil, err
	}
	block, err := loadServerBlock(ctx, a.DB, server)
	return block.Params, err
}

// SetParams replaces the endpoint's block params for the server named in params, and returns that name. They apply from
// each client's next request.
func SetParams(ctx context.Context, a *app.App, actor access.Actor, params json.RawMessage) (server string, err error) {
	if err := actor.Require(access.Administer); err != nil {
		return "", err
	}
	config, err := a.Host.Configure(ctx, BlockType, params)
	if err != nil {
		return "", err
	} else if err := config.Diagnostics.Err(); err != nil {
		return "", err
	}
	if server = gjson.GetBytes(params, "server").Str; server == "" {
		return "", apperror.Invalid.Errorf(`an endpoint's params must name a registered server, as in {"server": "tickets", "maxCallsPerTool": 500}`)
	}
	// Store params without the server name, so that they survive a rename.
	storedParams, err := sjson.Delete(string(params), "server")
	if err != nil {
		return "", err
	}
	rowCount, err := a.DB.Exec(ctx, `INSERT INTO endpoint_params SELECT id, $1, $3, $4 FROM servers WHERE name = $2
		ON CONFLICT (server) DO UPDATE SET params = excluded.params, saved_by = excluded.saved_by, saved = excluded.saved`,
		storedParams, server, actor.User, database.TimeValue(time.Now()))
	if err == nil && rowCount == 0 {
		err = newServerNotFoundError(server)
	}
	return server, err
}
