package providers_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/model"
	"github.com/mcpblock/mcpblock/host/internal/model/dialect"
	"github.com/mcpblock/mcpblock/host/internal/model/dialect/dialecttest"
	"github.com/mcpblock/mcpblock/host/internal/model/providers"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/modeltest"
)

func TestCheck(t *testing.T) {
	const credentialInURL = "baseUrl: must not hold a credential"
	for params, expected := range map[string]string{
		`{"provider":"openai","name":"m","baseUrl":"https://example.com/v1?api-version=1","options":{"seed":1}}`: "",
		`{"provider":"anthropic"}`:                                                          `name: is required when provider is "openai" or "anthropic"`,
		`{"provider":"anthropic","name":"m","temperature":0}`:                               "warning: temperature: is not sent, since Anthropic's API rejects it; for a compatible server that accepts it, set options.temperature",
		`{"provider":"openai","name":"m","baseUrl":"https://me:hunter2@example.com"}`:       credentialInURL,
		`{"provider":"openai","name":"m","baseUrl":"https://example.com/?API_KEY=hunter2"}`: credentialInURL,
		`{"provider":"openai","name":"m","options":[1]}`:                                    "options: must be an object",
		`{"provider":"openai","name":"m","options":{"tools":[]}}`:                           "options.tools: cannot be set here: the agent sets it from its own params",
		`{"provider":"openai","name":"m","api":"responses","options":{"input":[]}}`:         "options.input: cannot be set here: the agent sets it from its own params",
		`{"provider":"script","turns":[]}`:                                                  `turns: is required when provider is "script"`,
		`{"provider":"script","turns":"Done."}`:                                             `turns: must be a list of turns, such as [{"say": "Done."}]`,
		`{"provider":"script","turns":[{},{"sya":"x"},{"calls":[{"arguments":{}}]},"Done."]}`: "turns.0: needs say, calls or both\n" +
			"turns.1.sya: unknown key; did you mean \"say\"?\nturns.2.calls.0.tool: is required\nturns.3: must be an object",
	} {
		var config model.Config
		diagnostics := model.Fields.Decode([]byte(params), &config)
		check.Equal(t, params, append(diagnostics, providers.Check(config)...).Error(), expected)
		if expected == credentialInURL {
			check.Equal(t, "origin of the remedy", providers.Check(config).ErrorRemedy().Params["origin"], "https://example.com")
		}
	}
}

func TestFields_AreListedInManual(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/models.md")
	if table := model.Fields.Markdown(); err != nil || !strings.Contains(string(page), table) {
		t.Errorf("docs/models.md (%v) must hold:\n%s", err, table)
	}
}

func TestGenerate_EncodesSettings(t *testing.T) {
	const ephemeral = `{"type":"ephemeral"}`
	tools := []model.Tool{
		{Name: "none", InputSchema: []byte(`{"type":"object"}`)},
		{Name: "odd", Description: strings.Repeat("long ", 500), InputSchema: []byte(`{"properties":{"$top":{"const":1},"labels":{"type":"array"}},"oneOf":[{"required":["$top"]},{"required":["labels"]}]}`)},
	}
	for _, tt := range []struct {
		api          modeltest.API
		name, params string
		rules        dialect.Dialect
		expected     map[string]string
	}{
		{modeltest.Chat, "local", `"maxTokens": 50, "temperature": 0`, dialect.OpenAI,
			map[string]string{"max_tokens": "50", "temperature": "0", "messages.0.content": `"Be brief."`, "stream": "true", "prompt_cache_key": "", "cache_control": ""}},
		{modeltest.Chat, "gpt-6-luna", `"maxTokens": 50, "options": {"reasoning_effort": "none"}`, dialect.OpenAI,
			map[string]string{"max_tokens": "", "max_completion_tokens": "50", "temperature": "", "reasoning_effort": `"none"`}},
		{modeltest.Chat, "google/gemini-pro", "", dialect.Gemini, map[string]string{"tools.0.function.parameters": ""}},
		{modeltest.Chat, "claude-alike", `"dialect": "openai"`, dialect.OpenAI, map[string]string{"tools.1.function.parameters.properties.@keys": `["$top","labels"]`}},
		{modeltest.Responses, "gpt-6-luna", `"maxTokens": 50`, dialect.OpenAI, map[string]string{
			"store": "false", "include": `["reasoning.encrypted_content"]`, "max_output_tokens": "50", "instructions": `"Be brief."`, "tools.#.strict": "[false,false]",
		}},
		{modeltest.Responses, "gpt-6-luna", `"options": {"reasoning_effort": "low", "verbosity": "low", "tool_choice": {"type": "function", "function": {"name": "odd"}},
			"response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": {}}}}`, dialect.OpenAI, map[string]string{
			"reasoning": `{"effort":"low"}`, "tool_choice": `{"type":"function","name":"odd"}`, "text": `{"verbosity":"low","format":{"name":"a","schema":{},"type":"json_schema"}}`,
		}},
		{modeltest.Messages, "claude-sonnet-5-6", `"temperature": 0.2`, dialect.Anthropic, map[string]string{
			"max_tokens": "32000", "temperature": "", "system.0.text": `"Be brief."`, "cache_control": ephemeral, "system.0.cache_control": ephemeral, "tools.#.cache_control": "[" + ephemeral + "]",
		}},
		{modeltest.Messages, "local", `"options": {"thinking": {"type": "enabled", "budget_tokens": 10000}, "cache_control": {"type": "ephemeral", "ttl": "1h"}}`, dialect.Anthropic,
			map[string]string{"max_tokens": "18192", "thinking.type": `"enabled"`, "cache_control.ttl": `"1h"`, "tools.1.cache_control.ttl": `"1h"`}},
	} {
		server := modeltest.Sequence(t).Use(tt.api, tt.params)
		setup := newSetup(t, server)
		setup.Config.Name, setup.System, setup.Tools = tt.name, "Be brief.", tools
		openSession(t, setup).runTurn()
		assertBody(t, server.Last(), tt.expected)
		for _, tool := range server.Last().Get("tools").Array() {
			if function := tool.Get("function"); function.Exists() {
				tool = function
			}
			if err := dialecttest.Check(tt.rules, tool.Get("description").Str, tool.Get("parameters").Raw+tool.Get("input_schema").Raw); err != nil {
				t.Errorf("%s rejects %s: %v", tt.name, tool.Get("name"), err)
			}
		}
	}
}

func TestResponses_DerivesCacheKeyFromToolsAndInstructions(t *testing.T) {
	server := modeltest.Sequence(t).Use(modeltest.Responses, "")
	getCacheKey := func(system, prompt string) string {
		setup := newSetup(t, server)
		setup.System = system
		openSession(t, setup, model.Message{User: prompt}).runTurn()
		return server.Last().Get("prompt_cache_key").Str
	}
	check.Equal(t, "another run of the agent", getCacheKey("A", "first"), getCacheKey("A", "second"))
	check.Equal(t, "another agent shares the key", getCacheKey("A", "first") == getCacheKey("B", "first"), false)
}

func TestGenerate_UsesStructuredOutputWhereToolsStillWork(t *testing.T) {
	const (
		answerSchema = `{"type":"object","properties":{"n":{"type":"integer","minimum":1}},"required":["n"]}`
		closedSchema = `{"type":"object","properties":{"n":{"type":"integer","description":"Rule \"minimum\": 1."}},"required":["n"],"additionalProperties":false}`
	)
	for api, tt := range map[modeltest.API]struct{ hostedModel, path string }{
		modeltest.Chat:      {"gpt-6-luna", "response_format.json_schema.schema"},
		modeltest.Responses: {"gpt-6-luna", "text.format.schema"},
		modeltest.Messages:  {"claude-sonnet-5-6", "output_config.format.schema"},
	} {
		server := modeltest.Sequence(t).Use(api, "")
		getSentSchema := func(name string, tools ...model.Tool) string {
			setup := newSetup(t, server)
			setup.Config.Name, setup.Tools, setup.AnswerSchema = name, tools, []byte(answerSchema)
			openSession(t, setup).runTurn()
			check.Contains(t, server.Last().Body, "must be one JSON value", `\"minimum\":1`)
			return server.Last().Get(tt.path).Raw
		}
		check.Equal(t, "hosted model with tools", getSentSchema(tt.hostedModel, findTool), closedSchema)
		check.Equal(t, "other model without tools", getSentSchema("local"), closedSchema)
		check.Equal(t, "other model with tools", getSentSchema("local", findTool), "")
	}
}

func TestGenerate_OmitsFeatureThatServerRejects(t *testing.T) {
	for _, tt := range []struct {
		api           modeltest.API
		message, path string
	}{
		{modeltest.Chat, "Extra inputs are not permitted: body.stream_options", "stream_options"},
		{modeltest.Chat, "This response_format type is unavailable now", "response_format"},
		{modeltest.Chat, "Your organization must be verified to stream this model.", "stream"},
		{modeltest.Responses, "Encrypted content is not supported with this model.", "include"},
		{modeltest.Responses, "Unknown parameter: 'prompt_cache_key'.", "prompt_cache_key"},
		{modeltest.Messages, "cache_control: Extra inputs are not permitted", "cache_control"},
		{modeltest.Messages, "max_tokens: 32000 > 8192, which is the maximum", "max_tokens"},
	} {
		server := modeltest.Sequence(t, newErrorReply(http.StatusBadRequest, tt.message), newCallReply(`{}`)).Use(tt.api, "")
		setup := newSetup(t, server)
		setup.Config.Name, setup.Tools, setup.AnswerSchema = "claude-alike", nil, []byte(`{"type":"object","properties":{"n":{"type":"integer"}}}`)
		s := openSession(t, setup)
		s.runTurn()
		s.runTurn()
		requests := server.Requests()
		check.Equal(t, tt.path+": requests", len(requests), 3)
		check.Equal(t, tt.path+" is unchanged", requests[2].Get(tt.path).Raw == requests[0].Get(tt.path).Raw, false)
	}
}

func TestAuto_SwitchesToResponsesWhenToolsRequireIt(t *testing.T) {
	const message = "Function tools with reasoning_effort are not supported in /v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'."
	server := modeltest.Start(t, func(r modeltest.Request) modeltest.Reply {
		if r.API == modeltest.Chat {
			return newErrorReply(http.StatusBadRequest, message)
		}
		return newCallReply(`{}`)
	})
	setup := newSetup(t, server.Use(modeltest.Chat, `"options": {"reasoning_effort": "low"}`))
	setup.Config.Name = t.Name()
	s := openSession(t, setup)
	s.runTurn()
	s.runTurn()
	openSession(t, setup, s.transcript...).runTurn()
	var apis []modeltest.API
	for _, request := range server.Requests() {
		apis = append(apis, request.API)
	}
	check.Equal(t, "APIs", fmt.Sprint(apis), "[completions responses responses responses]")
	check.Equal(t, "reasoning sent back", server.Last().ReasoningCount, 2)

	setup.Config.API = model.ChatAPI
	openSession(t, setup).expectFailure(model.Permanent, "use /v1/responses")
}

func TestAuto_SwitchesToChatWhenResponsesIsUnsupported(t *testing.T) {
	server := modeltest.Sequence(t, newErrorReply(http.StatusBadRequest, "This model is not supported by Responses API."))
	setup := newSetup(t, server)
	setup.Config.Name, setup.Config.BaseURL = t.Name(), server.URL+"/responses"
	openSession(t, setup).runTurn()
	check.Equal(t, "path", server.Last().URL.Path, "/v1/chat/completions")
}

func newTools(count int) []model.Tool {
	tools := make([]model.Tool, count)
	for i := range tools {
		tools[i] = model.Tool{Name: fmt.Sprint("desk__find_", i), InputSchema: findTool.InputSchema}
	}
	return tools
}

func TestNew_RejectsTooManyTools(t *testing.T) {
	for name, limit := range map[string]int{"gpt": 128, "gemini-flash": 512} {
		setup := newSetup(t, modeltest.Sequence(t))
		setup.Config.Name, setup.Tools = name, newTools(limit)
		openSession(t, setup)
		setup.Tools = newTools(limit + 1)
		_, err := providers.New(setup)
		check.Contains(t, err, fmt.Sprint("at most ", limit), `"include" to "selected"`, "model.maxTools")
		setup.Config.MaxTools = limit + 1
		openSession(t, setup)
	}
}
