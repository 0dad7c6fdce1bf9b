// Package mcptest runs a real MCP server on loopback whose tools a test can
// change, and which records the requests that it receives.
package mcptest

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Tool is a tool to serve. Only Name is required: by default the tool has no annotations, accepts any object and echoes
// it.
type Tool struct {
	Name, Description string
	// The input and output JSON Schemas.
	Schema, OutputSchema string
	ReadOnly             bool
	// Writes marks the tool readOnlyHint: false.
	Writes bool
	Run    func(ctx context.Context, args json.RawMessage) *mcp.CallToolResult
}

// Call is a tools/call request that reached a tool.
type Call struct {
	Tool, Arguments, Session string
	Header                   http.Header
}

// Server is a running server that keeps sessions, as most public ones do.
type Server struct {
	// URL is the streamable HTTP endpoint.
	URL string
	// MCP is the server itself, for adding resources.
	MCP *mcp.Server

	httpServer  *httptest.Server
	mu          sync.Mutex
	calls       []Call
	listCount   int
	interceptor func(http.ResponseWriter, *http.Request) bool
}

// Start serves tools until the test ends.
func Start(tb testing.TB, tools ...Tool) *Server {
	tb.Helper()
	s := &Server{MCP: mcp.NewServer(&mcp.Implementation{Name: "mcptest", Version: "1"}, &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})}
	s.MCP.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if method == "tools/list" {
				s.mu.Lock()
				s.listCount++
				s.mu.Unlock()
			}
			return next(ctx, method, req)
		}
	})
	s.SetTools(tools...)
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.MCP }, nil)
	s.httpServer = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		interceptor := s.interceptor
		s.mu.Unlock()
		if interceptor == nil || interceptor(w, r) {
			handler.ServeHTTP(w, r)
		}
	}))
	s.URL = s.httpServer.URL + "/mcp"
	tb.Cleanup(s.Stop)
	return s
}

// NewTextResult returns a result of one text part.
func NewTextResult(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

// SetTools adds tools, or replaces those of the same name.
func (s *Server) SetTools(tools ...Tool) {
	for _, t := range tools {
		def := &mcp.Tool{Name: t.Name, Description: t.Description, InputSchema: json.RawMessage(`{"type":"object"}`)}
		if t.Schema != "" {
			def.InputSchema = json.RawMessage(t.Schema)
		}
		if t.OutputSchema != "" {
			def.OutputSchema = json.RawMessage(t.OutputSchema)
		}
		if t.ReadOnly || t.Writes {
			def.Annotations = &mcp.ToolAnnotations{ReadOnlyHint: t.ReadOnly, DestructiveHint: &t.Writes}
		}
		s.MCP.AddTool(def, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			s.mu.Lock()
			s.calls = append(s.calls, Call{t.Name, string(req.Params.Arguments), req.Session.ID(), req.Extra.Header})
			s.mu.Unlock()
			if t.Run == nil {
				return NewTextResult(t.Name + " got " + string(req.Params.Arguments)), nil
			}
			return t.Run(ctx, req.Params.Arguments), nil
		})
	}
}

// SetInterceptor calls interceptor before every request. It either writes the response and returns false, or returns true to pass
// the request to the server.
func (s *Server) SetInterceptor(interceptor func(http.ResponseWriter, *http.Request) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.interceptor = interceptor
}

// Calls returns the calls that have reached a tool.
func (s *Server) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

// ListRequestCount counts the tools/list requests so far.
func (s *Server) ListRequestCount() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.listCount
}

// SessionCount counts the open sessions.
func (s *Server) SessionCount() int { return len(slices.Collect(s.MCP.Sessions())) }

// CloseSessions closes every session, which simulates a server restart.
func (s *Server) CloseSessions() {
	for _, session := range slices.Collect(s.MCP.Sessions()) {
		_ = session.Close()
	}
}

// CloseConnections closes every client connection.
func (s *Server) CloseConnections() { s.httpServer.CloseClientConnections() }

// Stop shuts down the server.
func (s *Server) Stop() {
	s.CloseConnections()
	s.httpServer.Close()
}
