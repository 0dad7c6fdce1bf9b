package mcpclient

import (
	"net/http"
	"regexp"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/node/mcptool/internal/transport"
)

// JSON-RPC codes with which a server or a proxy abandons a request that may still execute.
const (
	codeRequestTimeout   = -32001
	codeRequestCancelled = -32800
)

// Generic codes such as -32000 and -32603 state the cause only in their message.
var (
	timeoutPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)time(d[ -]?| )?out|deadline[ _]?exceeded`)
	})
	disconnectPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(connection|transport|stream) (was |is )?(closed|reset|lost|aborted|terminated)|disconnected|ECONNRESET|socket hang up|broken pipe|unexpected EOF|: EOF$|bad gateway`)
	})
)

// classifyCallError returns the error of a tools/call. A JSON-RPC error that reports a timeout or a lost connection
// behind the server is not the tool's response, so it gets a code that means that the tool may have run.
func classifyCallError(out transport.Outcome) *node.Error {
	if out.RPCError == nil || out.Err.Code != node.ToolError || out.Err.Unsent {
		return out.Err
	}
	failure, code, message := *out.Err, out.RPCError.Code, out.RPCError.Message
	switch {
	case code == jsonrpc.CodeParseError, code == jsonrpc.CodeInvalidRequest, code == jsonrpc.CodeMethodNotFound, code == jsonrpc.CodeInvalidParams:
	case code == codeRequestTimeout, code == codeRequestCancelled, code == http.StatusRequestTimeout, code == http.StatusGatewayTimeout,
		out.Status == http.StatusRequestTimeout, timeoutPattern().MatchString(message):
		failure.Code = node.Timeout
	case code == http.StatusBadGateway, disconnectPattern().MatchString(message):
		failure.Code = node.ServerUnreachable
	}
	return &failure
}

// findRelayedTimeout returns the error for a result whose text is a timeout or a closed connection of the server's own
// MCP client, which the TypeScript SDK converts to a failed result. It returns nil for any other result.
func findRelayedTimeout(result node.Result) *node.Error {
	if !result.IsError || len(result.Content) != 1 {
		return nil
	}
	switch text := result.Content[0].Text; {
	case strings.HasPrefix(text, "MCP error -32001:"):
		return node.Errorf(node.Timeout, "the server reported: %s", text)
	case strings.HasPrefix(text, "MCP error -32000: Connection closed"):
		return node.Errorf(node.ServerUnreachable, "the server reported: %s", text)
	}
	return nil
}
