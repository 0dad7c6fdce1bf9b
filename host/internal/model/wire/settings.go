package wire

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/mcpblock/mcpblock/host/internal/model"
	"github.com/mcpblock/mcpblock/host/internal/model/dialect"
	"github.com/mcpblock/mcpblock/schema"
)

// Settings is the JSON object of a request's keys other than its tools and messages.
type Settings struct{ object string }

// NewSettings returns the model's options, its name and the "stream" key.
func NewSettings(config model.Config, omitted FeatureSet) *Settings {
	s := &Settings{object: "{}"}
	if config.Options.Kind() == '{' {
		s.object = string(NormalizeJSON(config.Options))
	}
	s.Set("model", QuoteJSON(config.Name))
	s.Set("stream", !omitted[Streaming]) // some servers stream unless told not to
	return s
}

// Get returns the value at a gjson path.
func (s *Settings) Get(path string) gjson.Result { return gjson.Get(s.object, path) }

// Set stores value at path. A string value is JSON text.
func (s *Settings) Set(path string, value any) {
	s.object, _ = sjson.SetRaw(s.object, path, fmt.Sprint(value)) // paths are constants
}

// SetDefault is Set, unless the options give a value.
func (s *Settings) SetDefault(path string, value any) {
	if !s.Get(path).Exists() {
		s.Set(path, value)
	}
}

// Delete removes the value at path.
func (s *Settings) Delete(path string) { s.object, _ = sjson.Delete(s.object, path) }

// OpenList returns a request with these settings and tools, up to the opening of the list named listKey.
func (s *Settings) OpenList(tools []byte, listKey string) []byte {
	head := append(make([]byte, 0, len(s.object)+len(tools)+2048), strings.TrimSuffix(s.object, "}")...)
	if len(tools) > 0 { // providers reject an empty list
		head = append(append(append(head, `,"tools":[`...), tools...), ']')
	}
	return append(AppendString(append(head, ','), listKey), ":["...)
}

// EncodeTools fits each tool to rules and returns the comma-separated encodings that appendTool gives.
func EncodeTools(tools []model.Tool, rules dialect.Dialect, appendTool func([]byte, model.Tool) []byte) []byte {
	size := 0
	for _, tool := range tools {
		size += len(tool.Description) + len(tool.InputSchema) + 160
	}
	out := make([]byte, 0, size)
	for _, tool := range tools {
		tool.Description, tool.InputSchema = rules.Fit(tool.Description, tool.InputSchema)
		tool.Description = OrPlaceholder(tool.Description, tool.Name)
		out = appendTool(AppendSeparator(out), tool)
	}
	return out
}

// BuildSystemPrompt returns the agent's instructions, or "" if they are blank. The
// answer schema is stated even with structured output, which takes only part of it.
func BuildSystemPrompt(setup model.Setup) string {
	if setup.AnswerSchema == nil {
		return OrPlaceholder(setup.System, "")
	}
	return strings.TrimSpace(setup.System + "\n\nYour final answer must be one JSON value that is valid against this JSON Schema, with no other text:\n" + string(NormalizeJSON(setup.AnswerSchema)))
}

// SelectAnswerSchema returns the schema for the provider's structured output, and whether to use it.
// Most compatible servers constrain every reply to it, which silently rules out tool
// calls, so an agent with tools uses it only if combinesWithTools.
func SelectAnswerSchema(setup model.Setup, omitted FeatureSet, combinesWithTools bool) (dialect.ClosedSchema, bool) {
	if setup.AnswerSchema == nil || omitted[StructuredOutput] || len(setup.Tools) > 0 && !combinesWithTools {
		return dialect.ClosedSchema{}, false
	}
	return dialect.CloseSchema(setup.AnswerSchema)
}

// CheckToolCount rejects more tools than the provider accepts. A compatible
// server is assumed to share the dialect's limit unless config.MaxTools is set.
func CheckToolCount(setup model.Setup, rules dialect.Dialect) error {
	limit := cmp.Or(setup.Config.MaxTools, rules.MaxTools())
	if limit == 0 || len(setup.Tools) <= limit {
		return nil
	}
	return fmt.Errorf(`the agent has %d tools and the provider takes at most %d; offer fewer by setting "include" to "selected" and listing "tools" on its blocks, `+
		`or attach an mcp-gateway block, which finds tools on demand; for a server that takes more, raise model.maxTools`, len(setup.Tools), limit)
}

// CheckOptions rejects options that are not an object, or that set a key which
// the agent controls in every API or one of reservedKeys.
func CheckOptions(config model.Config, reservedKeys ...string) (diagnostics schema.Diagnostics) {
	options := gjson.ParseBytes(config.Options)
	if options.Type != gjson.Null && !options.IsObject() {
		diagnostics.Errorf("options", "must be an object")
	}
	reservedKeys = append(reservedKeys, "model", "messages", "system", "tools", "stream", "n", "max_tokens", "max_completion_tokens")
	for key := range options.ForEach {
		if slices.Contains(reservedKeys, key.Str) {
			diagnostics.Errorf("options."+key.Str, "cannot be set here: the agent sets it from its own params")
		}
	}
	return diagnostics
}
