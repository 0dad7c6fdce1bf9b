package configimport_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpblock/mcpblock/host/internal/configimport"
)

func buildToolNode(name string, version float64, parameters, more string) string {
	return fmt.Sprintf(`{"name":%q,"type":"@n8n/n8n-nodes-langchain.mcpClientTool","typeVersion":%v,"parameters":{%s}%s}`, name, version, parameters, more)
}

const endpoint = `"endpointUrl":"https://s.example/mcp"`

func TestN8N_ConvertsEachNodeVersion(t *testing.T) {
	const url = `url:https://s.example/mcp`
	for _, c := range []struct {
		version                    float64
		parameters, expected, note string
	}{
		{1, `"sseEndpoint":"https://s.example/mcp"`, url + `,transport:sse`, ""},
		{1.1, endpoint, url + `,transport:sse`, ""},
		{1.1, endpoint + `,"serverTransport":"httpStreamable"`, url, ""},
		{1.2, endpoint + `,"options":{}`, url, ""},
		{1.3, `"endpointUrl":"=https://s.example/mcp","serverTransport":"sse"`, url + `,transport:sse`, ""},
		{1.4, endpoint + `,"include":"selected","includeTools":["a","b"],"options":{"timeout":1500}`, url + `,timeoutSeconds:1.5,include:selected,tools:[a,b]`, ""},
		{1.4, endpoint + `,"include":"except","excludeTools":["a"],"includeTools":["b"]`, url + `,include:except,tools:[a]`, `"includeTools" was left out`},
		{1.4, endpoint + `,"include":"except"`, url, ""},
		{1.4, endpoint + `,"options":{"timeout":900000}`, url + `,timeoutSeconds:300`, "reduced from 900 to the maximum of 300"},
		{1.4, endpoint + `,"options":{"timeout":"={{ $json.t }}"}`, url, "now 60 seconds"},
		{1.4, endpoint + `,"authentication":"bearerAuth"`, url + `,connection:tools`, ""},
		{1.4, `"endpointUrl":"https://s.example/mcp?api_key=hunter2&v=1"`, url + `?v=1,connection:tools`, "secret in its URL"},
		{1.4, `"endpointUrl":"https://me:hunter2@s.example/mcp"`, url + `,connection:tools`, "secret in its URL"},
	} {
		got, err := configimport.ConvertN8N([]byte(`{"nodes":[` + buildToolNode("Tools", c.version, c.parameters, "") + `],"connections":{}}`))
		if err != nil {
			t.Errorf("%s: %v", c.parameters, err)
			continue
		}
		params, notes := strings.ReplaceAll(string(got.Nodes[0].Params), `"`, ""), got.Notes.Error()
		all, _ := json.Marshal(got)
		if params != "{"+c.expected+"}" || !strings.Contains(notes, c.note) || c.note == "" && notes != "" || strings.Contains(string(all), "hunter2") {
			t.Errorf("%v %s\n got %s, with notes %s\nexpected {%s}, with notes %s", c.version, c.parameters, params, notes, c.expected, c.note)
		}
	}
}

func TestN8N_RejectsUnsupportedNodes(t *testing.T) {
	for text, expected := range map[string]string{
		buildToolNode("T", 1.4, endpoint+`,"include":"selected"`, ""):                                                "selects no tool",
		buildToolNode("T", 1.4, endpoint+`,"include":"selected","includeTools":[]`, ""):                              "selects no tool",
		buildToolNode("T", 1.4, endpoint+`,"include":"except","excludeTools":"={{ $json.t }}"`, ""):                  "excludeTools is an expression",
		buildToolNode("T", 1.4, endpoint+`,"include":"except","excludeTools":["a","={{ $json.t }}"]`, ""):            "excludeTools is an expression",
		buildToolNode("T", 1.4, endpoint+`,"include":"except","excludeTools":"a, b"`, ""):                            "not a list of names",
		buildToolNode("T", 1.4, endpoint+`,"include":"={{ $json.mode }}"`, ""):                                       "include is an expression",
		buildToolNode("T", 1.4, endpoint+`,"include":"some"`, ""):                                                    "include is not one of",
		buildToolNode("T", 1.4, endpoint+`,"include":"all","include":"selected"`, ""):                                "given twice",
		buildToolNode("T", 1.4, endpoint+`,"authentication":"customAuth"`, ""):                                       "authentication is not one of",
		buildToolNode("T", 1.4, `"endpointUrl":"={{ $env.URL }}?key=hunter2"`, ""):                                   "endpointUrl is an expression",
		buildToolNode("T", 1.4, `"endpointUrl":"s.example?key=hunter2"`, ""):                                         "does not start with http",
		buildToolNode("T", 1.4, `"endpointUrl":"https://s.example?key=hunter2","authentication":"mcpOAuth2Api"`, ""): "two kinds",
		buildToolNode("T", 1, endpoint, ""):                                                                          "no sseEndpoint",
		buildToolNode("T", 2, endpoint, ""):                                                                          "version 2 is newer",
		buildToolNode("T", 1.4, endpoint, `,"disabled":true`):                                                        "since it is disabled",
		`[{"nodes":[]},{"nodes":[]}]`:                                                                                "2 workflows",
		`{"mcpServers":{}}`:                                                                                          "no enabled MCP Client Tool node",
	} {
		if got, err := configimport.ConvertN8N([]byte(text)); !strings.Contains(fmt.Sprint(err), expected) || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%s\n got %v, %v\nexpected %s", text, got, err, expected)
		}
	}
}

func buildToolEdge(from, to string) string {
	return fmt.Sprintf(`%q:{"ai_tool":[[{"node":%q,"type":"ai_tool","index":0}]]}`, from, to)
}

var export = `{"name":"Desk","nodes":[` + strings.Join([]string{
	`{"name":"Agent","type":"@n8n/n8n-nodes-langchain.agent"}`,
	`{"name":"Helper","type":"@n8n/n8n-nodes-langchain.agentTool"}`,
	`{"name":"Ask","type":"n8n-nodes-base.slackHitlTool"}`,
	buildToolNode("Jira Cloud", 1.2, endpoint+`,"authentication":"bearerAuth"`, `,"position":[380,220],"credentials":{"httpBearerAuth":{"id":"1","name":"Bob's $(token)"}}`),
	buildToolNode("v1.0", 1.2, `"endpointUrl":"http://[::1]:8/x","authentication":"bearerAuth"`, `,"credentials":{"httpBearerAuth":{"id":"1","name":"Bob's $(token)"}}`),
	buildToolNode("Free", 1.2, endpoint+`,"authentication":"headerAuth"`, `,"credentials":{"httpHeaderAuth":{"id":"2","name":"Bob's token"}}`),
	buildToolNode("Empty", 1.2, endpoint+`,"include":"selected","authentication":"bearerAuth"`, ""),
}, ",\n") + `],"connections":{` + strings.Join([]string{
	buildToolEdge("Jira Cloud", "Ask"), buildToolEdge("Ask", "Agent"), buildToolEdge("v1.0", "Helper"), buildToolEdge("Helper", "Ask"), buildToolEdge("Free", "Agent"),
}, ",") + `}}`

func TestN8N_ConvertsFullWorkflow(t *testing.T) {
	got, err := configimport.ConvertN8N([]byte(export))
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, n := range got.Nodes {
		lines = append(lines, fmt.Sprintf("%s %s %s %v", n.ID, n.Type, n.Params, n.Position))
	}
	for _, c := range got.Connections {
		lines = append(lines, c.Command)
	}
	for _, note := range got.Notes {
		lines = append(lines, fmt.Sprintf("%.60s", note))
	}
	if diff := cmp.Diff([]string{
		`Jira Cloud mcp-tool {"url":"https://s.example/mcp","connection":"bob-s-token","approval":"always"} &{380 220}`,
		`v1.0 mcp-tool {"url":"http://[::1]:8/x","connection":"bob-s-token","approval":"always"} <nil>`,
		`Free mcp-tool {"url":"https://s.example/mcp","connection":"bob-s-token_2"} <nil>`,
		`mcpblock connection add bob-s-token --type bearer --origin https://s.example --origin 'http://[::1]:8'`,
		`mcpblock connection add bob-s-token_2 --type api-key --origin https://s.example --header HEADER`,
		`line 3: warning: Jira Cloud: the step "Ask" became approval:`,
		`line 3: warning: v1.0: the step "Ask" became approval: alway`,
		`line 6: warning: Free: an export does not name the credentia`,
		`line 7: Empty: was left out: it selects no tool, which n8n t`,
		`warning: only MCP Client Tool nodes are converted, so these `,
	}, lines); diff != "" {
		t.Error(diff)
	}
}

func FuzzN8N(f *testing.F) {
	f.Add([]byte(export))
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := configimport.ConvertN8N(data)
		if _, marshalErr := json.Marshal(got); (err == nil) == (len(got.Nodes) == 0) || marshalErr != nil {
			t.Errorf("%d nodes, %v, %v", len(got.Nodes), err, marshalErr)
		}
	})
}
