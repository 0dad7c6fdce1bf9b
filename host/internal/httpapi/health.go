package httpapi

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/settings"
)

const healthPath = "/healthz"

type health struct {
	Status string `json:"status" enum:"ok"`
}

// registerOperatorRoutes registers the health, metrics and OpenAPI routes.
func (s *Server) registerOperatorRoutes() {
	registerJSON(s, newRootRoute("GET "+healthPath, "getHealth", allowAnonymous, "Say whether this host takes work").
		withDescription("503 while it shuts down, or cannot read or write its database."),
		func(ctx context.Context, _ access.Actor, _ *empty) (health, error) {
			if databaseErr := s.checkDatabase(ctx); databaseErr != nil {
				return health{}, databaseErr
			}
			return health{"ok"}, nil
		})

	registerRaw(s, newRootRoute("GET /metrics", "getMetrics", requirePermission(access.ViewServerDetails), "Get this process's metrics, for Prometheus"), "text/plain",
		func(x *requestState, _ *empty) error {
			s.Metrics.ServeHTTP(x, x.request)
			return nil
		})

	document := sync.OnceValues(func() ([]byte, error) { return json.Marshal(s.api.OpenAPI()) })
	registerJSON(s, newAPIRoute("GET /openapi.json", "getOpenAPI", allowAnonymous, "Get this document"),
		func(context.Context, access.Actor, *empty) (json.RawMessage, error) { return document() })
}

// checkDatabase returns a 503 error if the database is unavailable or cannot store data, and otherwise nil.
func (s *Server) checkDatabase(ctx context.Context) *problem {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if _, err := settings.Current(ctx, s.app.DB); err != nil {
		s.app.Log.Warn("the database is unavailable", "error", err)
		return newProblem(http.StatusServiceUnavailable, "the database is unavailable")
	}
	if err := s.app.DB.CheckWritable(ctx); err != nil {
		s.app.Log.Warn("the database cannot store data", "error", err)
		return newProblem(http.StatusServiceUnavailable, "the database cannot store data; check its free space")
	}
	return nil
}
