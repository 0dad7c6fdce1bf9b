package modeltest

import (
	"crypto/sha256"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Request is one request, with what its transcript holds in any API.
type Request struct {
	API      API
	URL      *url.URL
	Header   http.Header
	Body     string
	Received time.Time
	// RemoteAddr identifies the connection.
	RemoteAddr string
	// Index counts the model's requests from 0.
	Index int
	// Violation is why the request was rejected, if it broke a rule.
	Violation error

	// Turn counts from 1 since the last user message, which is Prompt.
	Turn   int
	Prompt string
	// Results are those of every call so far.
	Results []string
	Tools   []string
	// ReasoningCount is how many earlier replies were sent back with their reasoning.
	ReasoningCount int

	callIDs, openCallIDs []string
	lastRole             string
}

// Get returns the part of the body at a gjson path.
func (r Request) Get(path string) gjson.Result { return gjson.Get(r.Body, path) }

func parseRequest(received *http.Request, body string) Request {
	r := Request{API: API(path.Base(received.URL.Path)), URL: received.URL, Header: received.Header, Body: body, Received: time.Now(), RemoteAddr: received.RemoteAddr}
	r.require(jsontext.Value(body).IsValid(), "the body must be strict JSON")
	tools := r.Get("tools")
	r.require(tools.Raw != "[]", "tools must not be empty")
	for _, tool := range tools.Array() {
		r.Tools = append(r.Tools, tool.Get("name").Str+tool.Get("function.name").Str)
	}
	switch r.API {
	case Responses:
		r.parseResponses()
	case Messages:
		r.parseMessages()
	default:
		r.parseChat()
	}
	r.require(len(r.openCallIDs) == 0, "each call needs a result")
	return r
}

func (r *Request) require(ok bool, rule string) {
	if !ok {
		r.Violation = errors.Join(r.Violation, errors.New(rule))
	}
}

func (r *Request) addUser(text string) {
	r.require(len(r.openCallIDs) == 0, "each call needs a result")
	r.require(strings.TrimSpace(text) != "", "a user message must not be blank")
	r.require(r.lastRole == "" || r.lastRole == "assistant", "a user message must follow an assistant message")
	r.Turn, r.Prompt, r.lastRole = 1, text, "user"
}

func (r *Request) addAssistant() {
	if r.lastRole != "assistant" {
		r.require(len(r.openCallIDs) == 0, "each call needs a result")
		r.Turn, r.lastRole = r.Turn+1, "assistant"
	}
}

var identifierPattern = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

func (r *Request) addCall(id, name, arguments string) {
	r.require(id != "" && !slices.Contains(r.callIDs, id), "each call needs a unique id")
	r.require(identifierPattern.MatchString(name), "a call's name must be an identifier")
	r.require(gjson.Valid(arguments) && gjson.Parse(arguments).IsObject(), "a call's arguments must be an object")
	r.callIDs, r.openCallIDs = append(r.callIDs, id), append(r.openCallIDs, id)
}

func (r *Request) addResult(id, text string) {
	r.require(slices.Contains(r.openCallIDs, id), "a result must belong to an open call")
	r.require(text != "", "a result must not be empty")
	r.openCallIDs = slices.DeleteFunc(r.openCallIDs, func(open string) bool { return open == id })
	r.Results, r.lastRole = append(r.Results, text), "tool"
}

func (r *Request) parseChat() {
	for _, message := range r.Get("messages").Array() {
		switch content, calls := message.Get("content"), message.Get("tool_calls"); message.Get("role").Str {
		case "system":
		case "user":
			if !content.IsArray() { // a list holds the images of the preceding results
				r.addUser(content.Str)
			}
		case "tool":
			r.addResult(message.Get("tool_call_id").Str, content.Str)
		case "assistant":
			r.addAssistant()
			r.require(calls.Raw != "[]" && (content.Type != gjson.Null || calls.IsArray()), "an assistant message needs content or calls")
			if message.Get("reasoning_content").Exists() {
				r.ReasoningCount++
			}
			for _, call := range calls.Array() {
				r.require(call.Get("type").Str == "function", "a call needs a type")
				r.addCall(call.Get("id").Str, call.Get("function.name").Str, call.Get("function.arguments").Str)
			}
		default:
			r.require(false, "a message needs a known role")
		}
	}
}

func (r *Request) parseResponses() {
	for _, key := range []string{"messages", "reasoning_effort", "response_format", "max_tokens", "max_completion_tokens", "seed"} {
		r.require(!r.Get(key).Exists(), "Unknown parameter: "+key)
	}
	for _, item := range r.Get("input").Array() {
		switch itemType := item.Get("type").Str; {
		case item.Get("role").Str == "user":
			r.addUser(item.Get("content").Str)
		case itemType == "function_call_output":
			r.addResult(item.Get("call_id").Str, item.Get("output").String())
		case itemType == "reasoning":
			r.require(item.Get("encrypted_content").Str != "", "Item with id "+item.Get("id").Str+" not found")
			r.addAssistant()
			r.ReasoningCount++
		default:
			r.require(!item.Get("id").Exists() || r.lastRole == "assistant", "an item was provided without its required 'reasoning' item")
			if r.addAssistant(); itemType == "function_call" {
				r.addCall(item.Get("call_id").Str, item.Get("name").Str, item.Get("arguments").Str)
			}
		}
	}
}

func (r *Request) parseMessages() {
	r.require(r.Header.Get("Anthropic-Version") != "", "anthropic-version is required")
	r.require(!r.Get("temperature").Exists(), "temperature: Extra inputs are not permitted")
	r.require(r.Get("max_tokens").Int() > r.Get("thinking.budget_tokens").Int(), "max_tokens must exceed the thinking budget")
	for index, message := range r.Get("messages").Array() {
		content := message.Get("content")
		if message.Get("role").Str == "assistant" {
			r.addAssistant()
		} else if !content.IsArray() {
			r.addUser(content.Str)
		}
		r.require(content.Raw != "[]", "content must not be empty")
		for _, block := range content.Array() {
			r.parseBlock(block, index)
		}
	}
}

func (r *Request) parseBlock(block gjson.Result, messageIndex int) {
	switch block.Get("type").Str {
	case "text":
		r.require(strings.TrimSpace(block.Get("text").Str) != "", "text must not be blank")
	case "thinking":
		r.ReasoningCount++
		r.require(block.Get("signature").Str == r.signPrefix(messageIndex), "Invalid `signature` in `thinking` block. The block is bound to a different conversation.")
	case "tool_use":
		r.require(identifierPattern.MatchString(block.Get("id").Str), "a call's id must be an identifier")
		r.addCall(block.Get("id").Str, block.Get("name").Str, block.Get("input").Raw)
	case "tool_result":
		var texts []string
		for _, part := range block.Get("content").Array() {
			r.parseBlock(part, messageIndex)
			r.require(!block.Get("is_error").Bool() || part.Get("type").Str == "text", "an error result may hold only text")
			texts = append(texts, part.Get("text").Str+part.Get("source.media_type").Str)
		}
		r.addResult(block.Get("tool_use_id").Str, strings.Join(texts, "\n"))
	}
}

// signPrefix returns the signature of a thinking block that follows the first messageCount messages.
func (r *Request) signPrefix(messageCount int) string {
	hash := sha256.New()
	fmt.Fprint(hash, r.Get("system").Raw, r.Get("tools").Raw)
	for _, message := range r.Get("messages").Array()[:messageCount] {
		fmt.Fprint(hash, message.Raw)
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}
