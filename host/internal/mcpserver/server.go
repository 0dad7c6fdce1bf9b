package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// maxMessageBytes exceeds schema.MaxArgumentBytes, so that the guard rejects oversized arguments with a specific error.
const maxMessageBytes = schema.MaxArgumentBytes + 1<<20

// requestInfo is the per-request state that a transport passes to the method handlers.
type requestInfo struct {
	caller
	// client is nil for the request that opens a session over HTTP.
	client *client
	// responseCtx is canceled when a response can no longer be delivered to the client.
	responseCtx context.Context
	// inputCtx is canceled when the client's input ends, so it may no longer read responses. No write starts after
	// that.
	inputCtx context.Context
	// sessionless is true if the request has no session ID to distinguish its client from others with the same token.
	sessionless bool
}

// newServer returns an SDK server with no registered tools. It serves the toolset of the client that getRequestInfo
// returns.
func (e *Endpoint) newServer(getRequestInfo func(mcp.Request) *requestInfo) *mcp.Server {
	implementation := &mcp.Implementation{Name: "mcpblock"}
	if build, ok := debug.ReadBuildInfo(); ok {
		implementation.Version = build.Main.Version
	}
	server := mcp.NewServer(implementation, &mcp.ServerOptions{Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}})
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (result mcp.Result, err error) {
			switch info := getRequestInfo(req); {
			case method == "tools/call":
				result, err = e.callTool(ctx, info, req.(*mcp.CallToolRequest))
			case method == "tools/list":
				result, err = e.listTools(ctx, info)
			case method == "initialize" && info.client == nil:
				if err = e.openSession(info, req.GetSession().(*mcp.ServerSession)); err == nil {
					return next(ctx, method, req)
				}
			case method == "server/discover" && info.sessionless:
				info.client.markToolsetStale() // the sessionless equivalent of initialize
				fallthrough
			default:
				return next(ctx, method, req)
			}
			if err != nil {
				return nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: e.formatClientError(err)}
			}
			return result, nil
		}
	})
	return server
}

// formatClientError returns the client-facing message for err. Internal errors are logged and replaced by a generic
// message.
func (e *Endpoint) formatClientError(err error) string {
	_, isNodeError := errors.AsType[*node.Error](err)
	switch {
	case errors.Is(err, context.Canceled) && e.drainCtx.Err() != nil:
		return errShuttingDown.Error()
	case errors.Is(err, context.Canceled):
		return "the request was aborted because its client cancelled it or disconnected"
	case isNodeError || apperror.KindOf(err) != "":
		return err.Error()
	}
	e.app.Log.Error("serving an MCP client", "error", err)
	return "mcpblock failed to handle the request; its log has the cause"
}

// listResult holds the tools as raw JSON, so that schemas pass through unchanged.
type listResult struct {
	mcp.ListToolsResult
	Tools json.RawMessage `json:"tools"`
}

func (e *Endpoint) listTools(ctx context.Context, info *requestInfo) (mcp.Result, error) {
	if err := e.beginRequest(info.runID); err != nil {
		return nil, err
	}
	defer e.endRequest(info.runID)
	ctx, cancel := mergeCancel(ctx, e.drainCtx)
	defer cancel()
	ctx, cancel = mergeCancel(ctx, info.responseCtx)
	defer cancel()
	toolset, err := info.client.acquireToolset(ctx, info.caller, info.sessionless)
	if err != nil {
		return nil, err
	}
	defer toolset.references.Done()
	result := &listResult{}
	result.CacheScope = "private"
	result.Tools, err = toolset.listJSON()
	return result, err
}

func (e *Endpoint) callTool(requestCtx context.Context, info *requestInfo, req *mcp.CallToolRequest) (mcp.Result, error) {
	if err := e.beginRequest(info.runID); err != nil {
		return nil, err
	}
	ctx, cancel := mergeCancel(requestCtx, info.responseCtx)
	defer cancel()
	waitCtx, cancel := mergeCancel(ctx, info.inputCtx)
	defer cancel()
	waitCtx, cancel = mergeCancel(waitCtx, e.drainCtx)
	defer cancel()
	c := &call{Endpoint: e, caller: info.caller, waitCtx: waitCtx, reportProgress: e.newProgressReporter(ctx, req)}
	result, err := c.handleCall(ctx, info.client, req.Params)

	// The SDK cancels requestCtx without a cause after it writes the response, and with a cause in every other case.
	clientConnected := err == nil && requestCtx.Err() == nil && info.responseCtx.Err() == nil && info.inputCtx.Err() == nil
	go func() {
		defer e.endRequest(info.runID)
		select {
		case <-requestCtx.Done():
		case <-e.abortCtx.Done():
		}
		if err := c.finalizeWithRetries(clientConnected && context.Cause(requestCtx) == context.Canceled); err != nil { //nolint:errorlint // a wrapped context.Canceled means that the client canceled
			e.app.Log.Warn("finalizing an MCP client's tool call", "error", err)
		}
	}()
	return newCallResult(result, req.ProtocolVersion()), err
}

// handleCall executes a call with the toolset of mcpClient. If attaching the toolset fails, the call fails with that
// error.
func (c *call) handleCall(ctx context.Context, mcpClient *client, params *mcp.CallToolParamsRaw) (result node.Result, err error) {
	started := time.Now()
	attachCtx, cancel := mergeCancel(ctx, c.drainCtx)
	defer cancel()
	c.toolset, err = mcpClient.acquireToolset(attachCtx, c.caller, false)
	if cause, ok := errors.AsType[*node.Error](err); ok {
		arguments, _ := schema.ParseArguments(params.Arguments) // malformed arguments are not stored
		return c.recordFailure(host.Attempt{
			Run: c.runID, Node: c.block.ID, Position: rand.IntN(min(math.MaxInt, 1<<53)), Started: started,
			Block: c.block.ID, Server: mcpClient.key.server, Tool: fmt.Sprintf("%.200s", params.Name), Arguments: arguments,
			Status: host.Failed,
		}, cause)
	} else if err != nil {
		return result, err
	}
	defer c.toolset.references.Done()
	return c.runGuard(ctx, host.Call{Block: c.block.ID, Tool: params.Name, Arguments: params.Arguments, Whole: true, Repair: true})
}

// newProgressReporter returns a function that sends a progress notification if req has a progress token.
func (e *Endpoint) newProgressReporter(ctx context.Context, req *mcp.CallToolRequest) func(string) {
	notification := mcp.ProgressNotificationParams{ProgressToken: req.Params.GetProgressToken()}
	return func(message string) {
		if notification.Progress++; notification.Progress == 1 {
			e.app.Log.Info(message)
		}
		if notification.Message = message; notification.ProgressToken != nil {
			_ = req.Session.NotifyProgress(ctx, &notification) // a disconnect cancels the wait anyway
		}
	}
}
