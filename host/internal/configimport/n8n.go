package configimport

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/host/internal/workflow"
	"github.com/mcpblock/mcpblock/schema"
)

const mcpClientTool = "@n8n/n8n-nodes-langchain.mcpClientTool"

// Imported is the result of converting n8n nodes.
type Imported struct {
	// Nodes has an mcp-tool block for each MCP Client Tool node that was converted.
	Nodes []workflow.Node `json:"nodes"`
	// Connections must be added before the blocks can run: an export holds no secret.
	Connections []Connection `json:"connections"`
	// Notes lists everything that was not converted. An error marks an MCP Client Tool node that was skipped because
	// it has no equivalent block.
	Notes schema.Diagnostics `json:"notes"`
}

// ConvertN8N converts the MCP Client Tool nodes in copied nodes or an exported workflow. A block never offers more tools or
// requires fewer approvals than its node. The error is [schema.Diagnostics], and means that no node was converted.
func ConvertN8N(data []byte) (Imported, error) {
	d, err := parseDocument(data)
	if err != nil {
		return Imported{}, err
	}
	e := export{document: d, Connections: []Connection{}}
	nodes := e.findNodes()
	var others []string
	for _, n := range nodes {
		name := n.Get("name").String()
		switch kind := n.Get("type").Str; {
		case kind == mcpClientTool:
			e.convert(n, strings.Join(strings.Fields(name), " "))
		case kind != "n8n-nodes-base.stickyNote" && !isApprovalStep(n):
			others = append(others, fmt.Sprintf("%.80q (%.80s)", name, sanitizeText(kind[strings.LastIndexByte(kind, '.')+1:])))
		}
	}
	if len(e.Nodes) == 0 && d.diagnostics.Err() == nil {
		d.addError(d.root, "", "there is no enabled MCP Client Tool node here; select the nodes in n8n and copy them, or download the workflow")
	}
	if len(e.Nodes) == 0 {
		return Imported{}, d.diagnostics
	}
	e.Notes = append(schema.Diagnostics{}, d.diagnostics...)
	if len(others) > 0 {
		e.Notes.Warnf("", "only MCP Client Tool nodes are converted, so these were left out: %s", strings.Join(others, ", "))
	}
	return e.Imported, nil
}

// export is an n8n workflow and its partial conversion result.
type export struct {
	*document
	Imported
	byName    map[string]gjson.Result
	toolEdges map[string][]string // tool node name to the names of the nodes that use it
}

func (e *export) findNodes() []gjson.Result {
	root := e.root
	if all := root.Array(); root.IsArray() && len(all) > 0 && all[0].Get("nodes").Exists() {
		if root = all[0]; len(all) > 1 {
			e.addError(all[1], "", "the input contains %d workflows; export them separately", len(all))
			return nil
		}
	}
	if inner := root.Get("workflow"); inner.Get("nodes").Exists() {
		root = inner
	}
	nodes := root.Array()
	if root.IsObject() {
		if e.readEntries(root, ""); root.Get("nodes").Exists() {
			nodes = root.Get("nodes").Array()
		}
	}
	if len(nodes) > maxItems {
		e.addError(root, "nodes", "has more than %d items", maxItems)
	}
	e.byName, e.toolEdges = map[string]gjson.Result{}, map[string][]string{}
	for _, n := range nodes {
		name := n.Get("name").String()
		if _, duplicate := e.byName[name]; duplicate {
			e.addError(n, "nodes", "two nodes are named %.80q, so their connections are ambiguous; rename one", name)
		}
		e.byName[name] = n
	}
	for _, from := range e.readEntries(root.Get("connections"), "connections") {
		for _, to := range from.value.Get("ai_tool.@flatten.#.node").ForEach {
			e.toolEdges[from.key] = append(e.toolEdges[from.key], to.String())
		}
	}
	if len(e.diagnostics) > 0 {
		return nil
	}
	return nodes
}

func isApprovalStep(n gjson.Result) bool { return strings.HasSuffix(n.Get("type").Str, "HitlTool") }

// blockParams are the params of an mcp-tool block that a node can set.
type blockParams struct {
	URL            string   `json:"url"`
	Transport      string   `json:"transport,omitempty"`
	Connection     string   `json:"connection,omitempty"`
	TimeoutSeconds float64  `json:"timeoutSeconds,omitempty"`
	Include        string   `json:"include,omitempty"`
	Tools          []string `json:"tools,omitempty"`
	Approval       string   `json:"approval,omitempty"`
}

// conversion is the state of converting one node to a block.
type conversion struct {
	*export
	node     gjson.Result
	id       string
	params   blockParams
	readKeys []string // the parameters that have been looked at
	rejected bool
}

func (e *export) convert(n gjson.Result, name string) {
	if name == "" {
		name = "MCP Client"
	}
	c := conversion{export: e, node: n, id: makeUniqueName(strings.TrimSpace(fmt.Sprintf("%.90s", sanitizeText(name))), func(id string) bool {
		return slices.ContainsFunc(e.Nodes, func(other workflow.Node) bool { return other.ID == id })
	})}
	if n.Get("disabled").Bool() {
		c.addWarning(n, "was left out, since it is disabled")
		return
	}
	version := max(n.Get("typeVersion").Float(), 1)
	if !(version <= 1.4) {
		c.rejectNode(n, "version %v is newer than the supported versions, 1 to 1.4", version)
		return
	}
	before := len(e.diagnostics)
	c.readEntries(n, c.id)
	c.convertEndpoint(version)
	c.convertSelection()
	c.convertTimeout()
	c.convertApproval()
	credential := c.extractCredential()
	c.reportUnusedKeys()
	if c.rejected || e.diagnostics[before:].Err() != nil {
		return
	}
	c.params.Connection = e.addConnection(credential)
	params, _ := json.Marshal(c.params) // texts and a finite number
	block := workflow.Node{ID: c.id, Type: "mcp-tool", Params: params}
	if xy := n.Get("position").Array(); len(xy) == 2 && math.Hypot(xy[0].Float(), xy[1].Float()) < 1e9 {
		block.Position = &workflow.Position{X: xy[0].Float(), Y: xy[1].Float()}
	}
	e.Nodes = append(e.Nodes, block)
}

func (c *conversion) addWarning(at gjson.Result, format string, args ...any) {
	if !at.Exists() {
		at = c.node
	}
	c.addDiagnostic(at, true, c.id, nil, format, args...)
}

func (c *conversion) rejectNode(at gjson.Result, format string, args ...any) {
	if c.rejected = true; !at.Exists() {
		at = c.node
	}
	c.addError(at, c.id, "was left out: "+format, args...)
}

func (c *conversion) readParameter(key string) gjson.Result {
	c.readKeys = append(c.readKeys, key)
	return c.node.Get("parameters." + key)
}

// readLiteral reads text that must not depend on a run. To n8n, "=text" is an
// expression even when there is nothing in it to evaluate.
func (c *conversion) readLiteral(value gjson.Result, key string) string {
	text := strings.TrimSpace(strings.TrimPrefix(c.readScalar(value, c.id+"."+key), "="))
	if strings.Contains(text, "{{") {
		c.rejectNode(value, "%s is an expression, and a block's params are literal; write the value itself", key)
	}
	return text
}

// readEnum reads a parameter that has one of several values, by default the first.
func (c *conversion) readEnum(key string, values ...string) string {
	value := c.readParameter(key)
	text := c.readLiteral(value, key)
	if value.Type == gjson.Null {
		return values[0]
	}
	if !slices.Contains(values, text) && !strings.Contains(text, "{{") {
		c.rejectNode(value, "%s is not one of %s", key, strings.Join(values, ", "))
	}
	return text
}

func (c *conversion) convertEndpoint(version float64) {
	key, transports := "endpointUrl", []string{"httpStreamable", "sse"}
	if version < 1.2 {
		slices.Reverse(transports)
	}
	if version == 1 {
		key = "sseEndpoint"
	}
	if version == 1 || c.readEnum("serverTransport", transports...) == "sse" {
		c.params.Transport = "sse"
	}
	value := c.readParameter(key)
	if c.params.URL = c.readLiteral(value, key); c.params.URL == "" {
		c.rejectNode(value, "it has no %s", key)
	}
}

func (c *conversion) convertSelection() {
	include := c.readEnum("include", "all", "selected", "except")
	key, ok := map[string]string{"selected": "includeTools", "except": "excludeTools"}[include]
	if !ok {
		return
	}
	list := c.readParameter(key)
	for i, item := range list.Array() {
		if tool := c.readLiteral(item, key); !list.IsArray() && !c.rejected || tool == "" || i == maxItems {
			c.rejectNode(list, "%s is not a list of names", key)
			return
		} else if !slices.Contains(c.params.Tools, tool) {
			c.params.Tools = append(c.params.Tools, tool)
		}
	}
	if len(c.params.Tools) > 0 {
		c.params.Include = include
	} else if include == "selected" {
		c.rejectNode(c.readParameter("include"), "it selects no tool, which n8n takes as every tool; select the tools, or choose All")
	}
}

func (c *conversion) convertTimeout() {
	const maxSeconds = 300
	switch value := c.readParameter("options.timeout"); {
	case value.Type == gjson.Null:
	case !(value.Float() > 0):
		c.addWarning(value, "options.timeout is not a positive number literal, so it is now 60 seconds")
	case value.Float() > maxSeconds*1000:
		c.params.TimeoutSeconds = maxSeconds
		c.addWarning(value, "the timeout was reduced from %v to the maximum of %d seconds", value.Float()/1000, maxSeconds)
	default:
		c.params.TimeoutSeconds = value.Float() / 1000
	}
}

// convertApproval traverses toolEdges transitively, since the approval step may guard an agent that is itself a tool.
func (c *conversion) convertApproval() {
	reached := []string{c.node.Get("name").String()}
	seen := map[string]bool{}
	for i := 0; i < len(reached); i++ {
		for _, name := range c.toolEdges[reached[i]] {
			if seen[name] {
				continue
			}
			seen[name] = true
			switch n, copied := c.byName[name]; {
			case !copied && i == 0:
				c.addWarning(c.node, "it is wired to %.80q, which was not copied; if that is an approval step, add approval: always", name)
			case isApprovalStep(n):
				c.params.Approval = "always"
				c.addWarning(n, "the step %.80q became approval: always; its channel, message and time limit were left out, so people decide in mcpblock, within a day", name)
			}
			reached = append(reached, name)
		}
	}
}

func (c *conversion) reportUnusedKeys() {
	report := func(prefix string, entries []entry) {
		for _, e := range entries {
			if key := prefix + e.key; key != "options" && !slices.Contains(c.readKeys, key) && e.value.Raw != "[]" && e.value.Raw != `""` {
				c.addWarning(e.value, "the parameter %.80q was left out: it has no effect here", key)
			}
		}
	}
	report("", c.readEntries(c.node.Get("parameters"), c.id))
	report("options.", c.readEntries(c.node.Get("parameters.options"), c.id))
	for _, key := range []string{"retryOnFail", "continueOnFail", "onError", "notes"} {
		if value := c.node.Get(key); value.Bool() || value.Str != "" {
			c.addWarning(value, "the setting %s was left out", key)
		}
	}
}
