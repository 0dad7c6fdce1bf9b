package httpapi

import (
	"context"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/access"
)

type toolPrefix struct {
	Prefix string `json:"prefix" doc:"A model sees a tool as this, two underscores and the tool's name."`
}

func (s *Server) registerPrefixRoutes() {
	registerJSON(s, newAPIRoute("GET /prefix", "getPrefix", requireLogin, "Say what tool prefix a server or a block of this name would have"),
		func(_ context.Context, _ access.Actor, in *struct {
			Name string `query:"name" required:"true"`
		}) (toolPrefix, error) {
			return toolPrefix{host.Prefix(in.Name)}, nil
		})
}
