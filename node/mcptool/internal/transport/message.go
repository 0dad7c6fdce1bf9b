package transport

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/node/mcptool/internal/jsonscan"
)

var byteOrderMark = []byte("\uFEFF")

// dispatcher routes the messages of one session.
type dispatcher struct {
	serverRequestCount atomic.Int32 // unanswered server-initiated requests
}

// receiver is a connection's side of [dispatcher.receiveMessages].
type receiver interface {
	// claimRequest returns the pending request with this id, or nil. id is empty for an error response without an id.
	claimRequest(id string) *PendingRequest
	// onResponse is called when a claimed request is complete.
	onResponse(pending *PendingRequest)
	// onRequest forwards a server-initiated request to the SDK.
	onRequest(req *jsonrpc.Request)
}

// receiveMessages handles one message or a batch, and retains no reference to it. Notifications are dropped, because the tool
// list is frozen.
func (d *dispatcher) receiveMessages(message []byte, r receiver) {
	message = bytes.TrimSpace(bytes.TrimPrefix(message, byteOrderMark))
	if !bytes.HasPrefix(message, []byte("[")) {
		d.receiveMessage(message, r)
		return
	}
	batch := jsonscan.New(message)
	defer batch.Release()
	for range batch.Items {
		d.receiveMessage(batch.ReadValue(), r)
	}
}

func (d *dispatcher) receiveMessage(message []byte, r receiver) {
	var (
		id, method string
		rpcError   json.RawMessage
		pending    *PendingRequest
		out        Outcome
	)
	s := jsonscan.New(message)
	defer s.Release()
	for key := range s.Members() {
		switch key {
		case "id":
			id = strings.TrimSuffix(s.ReadString(), ".0") // some servers encode every number as a float
		case "method":
			method = s.ReadString()
		case "error":
			rpcError = s.ReadRaw()
		case "result":
			if id == "" {
				id = findTrailingID(message)
			}
			if id == "" {
				id = gjson.GetBytes(message, "id").String()
			}
			if id != "" && pending == nil {
				if pending = r.claimRequest(id); pending != nil {
					out = parseResult(s, pending)
				}
			}
		}
	}

	if pending == nil && method != "" {
		d.receiveRequest(id, message, r)
		return
	}
	if pending == nil && (id != "" || rpcError != nil) {
		pending, out = r.claimRequest(id), Outcome{Err: NewMalformedResponseError("it has neither a result nor an error")}
	}
	if pending == nil {
		return
	}
	if s.Invalid() {
		out = Outcome{Err: NewMalformedResponseError("it is not valid JSON" + s.ErrorDetail())}
	} else if rpcError != nil {
		out = parseRPCError(rpcError)
	}
	pending.setOutcome(out)
	r.onResponse(pending)
}

func parseResult(s *jsonscan.Scanner, pending *PendingRequest) Outcome {
	if s.Peek() != '{' {
		return Outcome{Err: NewMalformedResponseError("its result is not an object")}
	}
	return pending.ReadResult(s)
}

func (d *dispatcher) receiveRequest(id string, message []byte, r receiver) {
	if id == "" || d.serverRequestCount.Load() >= maxServerRequests {
		return
	}
	decoded, _ := jsonrpc.DecodeMessage(bytes.Clone(message))
	if req, ok := decoded.(*jsonrpc.Request); ok && req.IsCall() {
		d.serverRequestCount.Add(1)
		r.onRequest(req)
	}
}

// idSearchBytes is how much of the end of a message is searched for its id.
const idSearchBytes = 128

var trailingIDPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`,\s*"id"\s*:\s*"?(\d+)"?\s*(?:,\s*"jsonrpc"\s*:\s*"2\.0"\s*)?}\s*$`)
})

// findTrailingID finds an id that follows the result, as the TypeScript SDK sends
// it, without a pass over all that lies between.
func findTrailingID(message []byte) string {
	if found := trailingIDPattern().FindSubmatch(message[max(0, len(message)-idSearchBytes):]); found != nil {
		return string(found[1])
	}
	return ""
}

// parseRPCError parses the error member of a JSON-RPC response.
func parseRPCError(raw []byte) Outcome {
	e := gjson.ParseBytes(raw)
	rpc := &jsonrpc.Error{Code: e.Get("code").Int(), Message: e.Get("message").String(), Data: json.RawMessage(e.Get("data").Raw)}
	errorMessage := fmt.Sprintf("the server returned JSON-RPC error %d: %s", rpc.Code, rpc.Message)
	switch {
	case !e.IsObject():
		errorMessage = "the server returned an error: " + e.String()
	case rpc.Code == mcp.CodeMissingRequiredClientCapabilities, rpc.Code == mcp.CodeURLElicitationRequired:
		errorMessage += " (" + MissingCapabilityHint + ")"
	}
	if data := e.Get("data"); data.String() != "" {
		errorMessage += "; details: " + data.String()
	}
	return Outcome{RPCError: rpc, Err: &node.Error{Code: node.ToolError, Message: errorMessage}}
}

// sendOneWayMessage calls send for a message that has no response. If ctx carries a PendingRequest, the message is its
// cancellation.
func (d *dispatcher) sendOneWayMessage(ctx context.Context, isResponse bool, send func(context.Context)) {
	if pending := pendingRequestFromContext(ctx); pending != nil {
		if !pending.IsCancellable() {
			return
		}
		defer func() { pending.cancelled <- struct{}{} }()
	} else if isResponse {
		defer d.serverRequestCount.Add(-1)
	} else {
		send(ctx) // notifications/initialized, under the caller's deadline
		return
	}
	ctx, cancel := context.WithTimeout(ctx, notificationTimeout)
	defer cancel()
	send(ctx)
}
