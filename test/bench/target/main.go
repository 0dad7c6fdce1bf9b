// Command target is the backend of every benchmark: an MCP server and an
// OpenAI-style model that both respond immediately by default, so that the timings measure the
// client. It uses no MCP library, so no client is favoured.
//
//	POST /mcp?tools=N          streamable HTTP, protocol 2025-06-18, N tools (default 40)
//	POST /v1/chat/completions  calls the search tool as often as "calls=N" in the prompt says
//	GET  /stats                requests seen so far, by method
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

type object = map[string]any

var (
	modelDelay = flag.Duration("model-delay", 0, "latency of each model request")
	toolDelay  = flag.Duration("tool-delay", 0, "latency of each tool call")

	mu               sync.Mutex
	requestCounts    = map[string]int{}
	toolLists        sync.Map // tool count -> encoded tools/list result
	callCountPattern = regexp.MustCompile(`calls=(\d+)`)
)

func countRequest(method string) int {
	mu.Lock()
	defer mu.Unlock()
	requestCounts[method]++
	return requestCounts[method]
}

// newTool gives each tool a distinct schema, so that a cache cannot reuse one compiled schema.
func newTool(name string) object {
	return object{
		"name":        name,
		"description": "Looks up " + name + " records that match a query, with filters and paging.",
		"annotations": object{"readOnlyHint": true},
		"inputSchema": object{
			"type":                 "object",
			"required":             []string{"query"},
			"additionalProperties": false,
			"properties": object{
				"query":  object{"type": "string", "minLength": 1, "description": "Words to find in " + name},
				"bytes":  object{"type": "integer", "minimum": 0, "description": "Size of the answer"},
				"state":  object{"type": "string", "enum": []string{"open", "closed", "all"}},
				"labels": object{"type": "array", "items": object{"type": "string"}},
				"page": object{"type": "object", "properties": object{
					"size": object{"type": "integer", "minimum": 1, "maximum": 100}, "cursor": object{"type": "string"},
				}},
			},
		},
	}
}

func getToolList(n int) []byte {
	if list, ok := toolLists.Load(n); ok {
		return list.([]byte)
	}
	tools := []object{newTool("search")}
	for i := 1; i < n; i++ {
		tools = append(tools, newTool(fmt.Sprint("lookup_", i)))
	}
	list, _ := json.Marshal(object{"tools": tools})
	toolLists.Store(n, list)
	return list
}

func serveMCP(w http.ResponseWriter, r *http.Request) {
	var req struct {
		ID     json.RawMessage
		Method string
		Params struct{ Arguments struct{ Bytes int } }
	}
	if err := json.NewDecoder(r.Body).Decode(&req); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	sequenceNumber := countRequest(req.Method)
	if req.ID == nil {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	var result []byte
	switch req.Method {
	case "initialize":
		w.Header().Set("Mcp-Session-Id", fmt.Sprint("s", sequenceNumber))
		result = []byte(`{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"target","version":"1"}}`)
	case "ping":
		result = []byte(`{}`)
	case "tools/list":
		n, err := strconv.Atoi(r.URL.Query().Get("tools"))
		if err != nil {
			n = 40
		}
		result = getToolList(n)
	case "tools/call":
		time.Sleep(*toolDelay)
		const line = `a line of \"text\"\n` // 17 bytes once decoded
		result = []byte(`{"content":[{"type":"text","text":"` + strings.Repeat(line, max(req.Params.Arguments.Bytes, 200)/17) + `"}]}`)
	default:
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"method not found"}}`, req.ID)
		return
	}
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, req.ID, result)
}

func serveModel(w http.ResponseWriter, r *http.Request) {
	var req struct {
		Stream   bool
		Tools    []struct{ Function struct{ Name string } }
		Messages []struct {
			Role    string
			Content json.RawMessage
		}
	}
	if err := json.NewDecoder(r.Body).Decode(&req); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	sequenceNumber := countRequest("model")
	time.Sleep(*modelDelay)
	requestedCalls, completedCalls, searchTool := 0, 0, ""
	for _, m := range req.Messages {
		if m.Role == "tool" {
			completedCalls++
		} else if found := callCountPattern.FindSubmatch(m.Content); found != nil {
			requestedCalls, _ = strconv.Atoi(string(found[1]))
		}
	}
	for _, t := range req.Tools {
		if strings.HasSuffix(t.Function.Name, "search") {
			searchTool = t.Function.Name
		}
	}
	message, reason := object{"role": "assistant", "content": fmt.Sprintf("done after %d calls", completedCalls)}, "stop"
	if completedCalls < requestedCalls {
		call := object{"index": 0, "id": fmt.Sprint("call_", sequenceNumber), "type": "function",
			"function": object{"name": searchTool, "arguments": fmt.Sprintf(`{"query":"q%d","state":"open"}`, sequenceNumber)}}
		message, reason = object{"role": "assistant", "content": nil, "tool_calls": []object{call}}, "tool_calls"
	}
	reply := object{"id": fmt.Sprint("c", sequenceNumber), "created": 1, "model": "target",
		"usage": object{"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}}
	if req.Stream {
		reply["object"], reply["choices"] = "chat.completion.chunk", []object{{"index": 0, "delta": message, "finish_reason": reason}}
		chunk, _ := json.Marshal(reply)
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "data: %s\n\ndata: [DONE]\n\n", chunk)
		return
	}
	reply["object"], reply["choices"] = "chat.completion", []object{{"index": 0, "message": message, "finish_reason": reason}}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(reply)
}

func main() {
	port := flag.Int("port", 8931, "loopback port to listen on")
	flag.Parse()
	http.HandleFunc("POST /mcp", serveMCP)
	http.HandleFunc("DELETE /mcp", func(http.ResponseWriter, *http.Request) { countRequest("close") })
	http.HandleFunc("POST /v1/chat/completions", serveModel)
	http.HandleFunc("GET /stats", func(w http.ResponseWriter, _ *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		_ = json.NewEncoder(w).Encode(requestCounts)
	})
	log.Fatal(http.ListenAndServe(fmt.Sprint("127.0.0.1:", *port), nil))
}
