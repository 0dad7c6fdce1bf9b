package mcpclient

import (
	"bytes"
	"context"
	"maps"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// headerParamCache registers with the SDK the tools whose arguments are copied to HTTP headers (x-mcp-header). The SDK
// sets those headers only for tools in its own cache, so it is given them as a synthetic tools/list page.
type headerParamCache struct {
	mu      sync.RWMutex
	schemas map[string]string
	valid   map[string]bool
}

type headerParamToolsKey struct{}

func headerParamMiddleware(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if tools, ok := ctx.Value(headerParamToolsKey{}).([]*mcp.Tool); ok {
			return &mcp.ListToolsResult{Tools: tools}, nil
		}
		return next(ctx, method, req)
	}
}

// registerTools registers tools with the SDK, and sets InvalidReason on those whose x-mcp-header annotations it rejects.
func (m *headerParamCache) registerTools(ctx context.Context, sdk *mcp.ClientSession, tools []Tool) {
	var annotatedTools []*mcp.Tool
	schemas := map[string]string{}
	for _, t := range tools {
		if t.InvalidReason == "" && bytes.Contains(t.InputSchema, []byte("x-mcp-header")) {
			annotatedTools = append(annotatedTools, &mcp.Tool{Name: t.Name, InputSchema: t.InputSchema})
			schemas[t.Name] = string(t.InputSchema)
		}
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	if !maps.Equal(schemas, m.schemas) {
		m.schemas, m.valid = schemas, map[string]bool{}
		if validated, err := sdk.ListTools(context.WithValue(ctx, headerParamToolsKey{}, annotatedTools), &mcp.ListToolsParams{Cursor: "\x00mirrored"}); err == nil {
			for _, t := range validated.Tools {
				m.valid[t.Name] = true
			}
		}
	}
	for i, t := range tools {
		if _, annotated := schemas[t.Name]; annotated && !m.valid[t.Name] {
			tools[i].InvalidReason = "its inputSchema misuses x-mcp-header"
		}
	}
}

func (m *headerParamCache) hasHeaderParams(tool string) bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.valid[tool]
}
