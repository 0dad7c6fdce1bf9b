package configimport_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/mcpblock/mcpblock/host/internal/configimport"
)

func parseSingleServer(t *testing.T, snippet string) configimport.Server {
	t.Helper()
	servers, err := configimport.ParseServers([]byte(snippet))
	if err != nil || len(servers) != 1 {
		t.Fatalf("%s\ngave %+v, %v", snippet, servers, err)
	}
	return servers[0]
}

// formatServers is a server as JSON, without its notes and the quotes.
func formatServers(servers ...configimport.Server) string {
	var all []string
	for _, s := range servers {
		s.Notes = nil
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(s)
		all = append(all, strings.ReplaceAll(strings.TrimSpace(text.String()), `"`, ""))
	}
	return strings.Join(all, " ")
}

func TestServers_ParsesClientFormats(t *testing.T) {
	const (
		local  = `{name:stock,command:stock-mcp,args:[--ro]}`
		remote = `{name:stock,url:https://stock.example.com/mcp,transport:http}`
	)
	for _, c := range [][2]string{
		{`{"mcpServers":{"stock":{"command":"stock-mcp","args":["--ro",8],"env":{"PORT":80.0,"DEBUG":true},"cwd":"C:\\Work"}}}`,
			`{name:stock,command:stock-mcp,args:[--ro,8],env:{DEBUG:true,PORT:80.0},dir:C:\\Work}`},
		{`{"command":"npx","args":["-y","@acme/stock-mcp@1.2"]}`, `{name:stock-mcp,command:npx,args:[-y,@acme/stock-mcp@1.2]}`},
		{`{"url":"https://mcp.stock.example/sse/"}`, `{name:stock,url:https://mcp.stock.example/sse/,transport:sse}`},
		{`{"servers":{"stock":{"type":"http","url":"https://stock.example.com/mcp"}},"inputs":[]}`, remote},
		{`{"editor.fontSize":12,"mcp":{"servers":{"stock":{"type":"stdio","command":"stock-mcp","args":["--ro"]}}}}`, local},
		{`{"mcpServers":{"stock":{"serverUrl":"https://stock.example.com/mcp"}}}`, remote},
		{`{"mcpServers":{"stock":{"httpUrl":"https://stock.example.com/mcp","trust":true}}}`, remote},
		{`{"mcpServers":{"stock":{"type":"streamable-http","url":" https://stock.example.com/mcp","autoApprove":[]}}}`, remote},
		{`{"mcpServers":{"stock":{"type":"sse","url":"https://s.example/x"}}}`, `{name:stock,url:https://s.example/x,transport:sse}`},
		{`{"context_servers":{"stock":{"command":{"path":"stock-mcp","args":["--ro"],"env":{}},"settings":{}}}}`, local},
		{`{"context_servers":{"x":{"source":"extension"},"stock":{"source":"custom","command":"stock-mcp","args":["--ro"]}}}`, local},
		{`{"mcp":{"stock":{"type":"local","command":["stock-mcp","--ro"],"enabled":true}}}`, local},
		{`{"mcpServers":[{"name":"stock","transport":{"type":"stdio","command":"stock-mcp","args":["--ro"]}}]}`, local},
		{`{"stock":{"command":"stock-mcp --ro"}}`, local},
		{`{"stock":{"command":"C:\\Program Files\\s.exe"}}`, `{name:stock,command:C:\\Program Files\\s.exe}`},
		{`"stock": {"command":"stock-mcp","args":["--ro"]},`, local},
		{"// mine\n\"mcpServers\": {\"stock\": {\"command\":\"stock-mcp\", /* c */ \"args\":[\"--ro\",],},} // end", local},
		{`{"mcpServers":{"z":{"command":"z"},"a":{"command":"a"}}}`, `{name:z,command:z} {name:a,command:a}`},
		{`{"projects":{"/a":{"mcpServers":{"s":{"command":"a"}}},"/b":{"mcpServers":{"s":{"command":"a"}}},"/c":{"mcpServers":{"s":{"command":"c"}}}}}`,
			`{name:s,command:a} {name:s_2,command:c}`},

		{`{"s":{"command":"s","disabled":true,"includeTools":["a","b"],"excludeTools":["b"]}}`, `{name:s,command:s,disabled:true,include:[a,b],exclude:[b]}`},
		{`{"s":{"command":"s","enabled":false,"includeTools":[]}}`, `{name:s,command:s,disabled:true,include:[]}`},
		{`{"s":{"command":"s","enabled_tools":["a","b"],"allowedTools":["b"],"disabledTools":["c"]}}`, `{name:s,command:s,include:[b],exclude:[c]}`},
		{`{"s":{"command":"s","tools":["*"]}}`, `{name:s,command:s}`},
		{`{"s":{"command":"s","excludeTools":["*"]}}`, `{name:s,command:s,include:[]}`},
		{`{"mcpServers":{"s":{"command":"s"},"t":{"command":"t"}},"mcp":{"allowed":["s"]},"tools":{"exclude":["s__a","shell(rm)"]}}`,
			`{name:s,command:s,exclude:[a]} {name:t,command:t,disabled:true}`},
		{`{"mcpServers":{"s":{"command":"s"},"t":{"command":"t"}},"disabledMcpServers":["s"],"permissions":{"deny":["mcp__s__a","mcp__t"]}}`,
			`{name:s,command:s,disabled:true,exclude:[a]} {name:t,command:t,include:[]}`},
		{`{"mcp":{"s":{"command":["s"]}},"tools":{"s_a":false,"s_b":true}}`, `{name:s,command:s,exclude:[a]}`},
		{`{"context_servers":{"s":{"command":"s"}},"agent":{"profiles":{"p":{"context_servers":{"s":{"tools":{"a":false}}}}}}}`, `{name:s,command:s,exclude:[a]}`},
	} {
		if servers, err := configimport.ParseServers([]byte(c[0])); formatServers(servers...) != c[1] || err != nil {
			t.Errorf("%s\n got %s, %v\nexpected %s", c[0], formatServers(servers...), err, c[1])
		}
	}
}

const snippet = `{
  "mcpServers": {
    "dépôt": {"command": "stock-mcp", "env": {"API_KEY": "<your key>"}, "timeout": 5}
  }
}
`

func TestServers_AcceptsEncodingsAndCodeFences(t *testing.T) {
	expected := parseSingleServer(t, snippet)
	if len(expected.Notes) != 1 || !strings.Contains(expected.Notes[0], `"timeout" was left out`) {
		t.Errorf("notes: %q", expected.Notes)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(snippet)
	for _, text := range []string{
		"\ufeff" + strings.ReplaceAll(snippet, "\n", "\r\n"),
		utf16,
		strings.ReplaceAll(snippet, "  ", "\u00a0\u00a0"),
		"```json\n" + snippet + "```\n",
		"```" + strings.ReplaceAll(snippet, "\n", " ") + "```",
		"Install it:\n\n```sh\nnpm i stock\n```\n\nThen add:\n\n```jsonc title=\"mcp.json\"\n" + snippet + "```\nDone.",
	} {
		if diff := cmp.Diff(expected, parseSingleServer(t, text)); diff != "" {
			t.Errorf("%s\n%s", text, diff)
		}
	}
}

func TestServers_RejectsInvalidInput(t *testing.T) {
	for _, c := range [][2]string{
		{" \n", "input is empty"},
		{`{"mcpServers":{}}`, "contains no server"},
		{`{"nodes":[]}`, "an n8n export"},
		{"{\n\"s\": {\"command\": hunter2}}", "line 2: not valid JSON"},
		{`{"s":{"command":"s","args":["C:\Work\hunter2"]}}`, "write each one twice"},
		{`{"s":{"command":"s","args":["C:\temp\\hunter2"]}}`, "write each one twice"},
		{`{“s”: {}}`, "curly quotes"},
		{`{"s":{"command":"s"`, "line 1: not valid JSON"},
		{"```\n{}\n```\n```\n{}\n```", "line 4: a second block"},
		{"{\"mcpServers\":{\"s\":{\"command\":\"a\"},\n\"s\":{\"command\":\"b\"}}}", `line 2: mcpServers: the key "s" is given twice`},
		{"\n{\"s\":{\"command\":\"s\",\n\"excludeTools\":[\"delete_*\"]}}", `line 3: s.excludeTools: "delete_*" is not the name of one tool`},
		{`{"s":{"command":"s","excludeTools":"purge"}}`, "must be a list"},
		{`{"s":{"command":"s","exludeTools":["purge"]}}`, `did you mean "excludeTools"`},
		{`{"s":{"command":"s","readOnly":true}}`, "restriction that cannot be kept"},
		{`{"s":{"command":"s","toolAllowlist":[]}}`, "restriction that cannot be kept"},
		{`{"s":{"command":"s","disabled":"maybe"}}`, "must be true or false"},
		{`{"s":{"command":"s","env":{"K":["hunter2"]}}}`, "s.env.K: must be a string"},
		{`{"s":{"command":"K=hunter2 s"}}`, "uses shell syntax"},
		{`{"s":{"command":"s","url":"https://s.example?key=hunter2"}}`, "both a command and a url"},
		{`{"s":{"type":"ws","url":"wss://s.example"}}`, "not supported"},
		{`{"s":{"type":"sse","command":"s"}}`, "needs a url"},
		{`{"mcpServers":{"s":{"env":{"K":"hunter2"}}}}`, "needs a command or a url"},
		{`{"mcpServers":{"s":"hunter2"}}`, "must be an object"},
		{`{"s":` + strings.Repeat("[", 1<<20), "not valid JSON"},
		{strings.Repeat(" ", configimport.MaxBytes+1), "limit of 8 MiB"},
	} {
		if _, err := configimport.ParseServers([]byte(c[0])); !strings.Contains(fmt.Sprint(err), c[1]) || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%.80s\n got %v\nexpected %s", c[0], err, c[1])
		}
	}
}

func TestServers_DetectsPlaceholders(t *testing.T) {
	for value, expected := range map[string]string{
		"${input:k}": "#", "${env:K}": "#", "Bearer ${K}": "Bearer #", "$API_KEY": "#", "${{ secrets.K }}": "#", "{env:K}": "#", "{{key}}": "#",
		`%APPDATA%\s`: `#\s`, "<YOUR_TOKEN>": "#", "Bearer <paste token here>": "Bearer #", "YOUR_API_KEY_HERE": "#", "xoxb-your-bot-token": "#",
		"your api key": "#", "[YOUR KEY]": "#", "api-key-here": "#", "REPLACE_ME": "#", "ghp_xxxxxxxx": "#", "sk-...": "#", "****": "#",
		"/absolute/path/to/db": "#", "postgres://<user>:<password>@db/x": "postgres://#:#@db/x",
		"": "", "eu": "", "pa$SWORD": "", "a<b": "", "somewhere": "", "a%C3%A9": "", `{"a":{"b":1}}`: "", "ghp_4xxxxA9": "", "./...": "",
	} {
		quoted, _ := json.Marshal(value)
		s := parseSingleServer(t, `{"command":"s","env":{"V":`+string(quoted)+`}}`)
		values := map[string]string{}
		for _, p := range s.Placeholders {
			values[p.Name] = "#"
		}
		if expected == "" {
			expected = value
		}
		if filled, err := s.Fill(values); filled.Env["V"] != expected || err != nil {
			t.Errorf("%s became %q, %v; expected %q", value, filled.Env["V"], err, expected)
		}
	}
}

func TestFill_SubstitutesPlaceholders(t *testing.T) {
	s := parseSingleServer(t, `{"inputs":[{"id":"k","description":"The key","password":true}],"servers":{"s":{"command":"s",
		"args":["${workspaceFolder}/a","--token","<it>","--x=${input:k}","Auth:${A}"],"env":{"A":"<key>","B":"<key>","R":"${REGION:-eu}"}}}}`)
	if diff := cmp.Diff([]configimport.Placeholder{
		{Name: "workspaceFolder", Where: "args.0"},
		{Name: "token", Where: "args.2", Secret: true},
		{Name: "k", Where: "args.3", Description: "The key", Secret: true},
		{Name: "A", Where: "env.A", Secret: true},
		{Name: "B", Where: "env.B", Secret: true},
		{Name: "REGION", Where: "env.R", Default: "eu"},
	}, s.Placeholders); diff != "" {
		t.Fatal(diff)
	}
	before := formatServers(s)
	values := map[string]string{"workspaceFolder": "/w", "token": "t", "k": "${A}", "A": "<b>", "B": "b"}
	filled, err := s.Fill(values)
	expected := `{name:s,command:s,args:[/w/a,--token,${ARG_TOKEN},--x=${ARG_K},Auth:${A}],env:{A:<b>,ARG_K:${A},ARG_TOKEN:t,B:b,R:eu}}`
	if formatServers(filled) != expected || err != nil || formatServers(s) != before {
		t.Errorf(" got %s, %v\nexpected %s", formatServers(filled), err, expected)
	}
	if again, _ := filled.Fill(nil); formatServers(again) != expected {
		t.Errorf("filling again gave %s", formatServers(again))
	}

	values["B"], values["hunter2"] = " ", "x"
	if _, err := s.Fill(values); !strings.Contains(fmt.Sprint(err), `env.B: needs a value for the placeholder "B"`) ||
		!strings.Contains(err.Error(), "is not a placeholder") || strings.Contains(err.Error(), "hunter2") {
		t.Error(err)
	}

	filled, _ = parseSingleServer(t, `{"url":"${BASE}/mcp?key=${K}","headers":{"X-Key":"${env:K}"}}`).Fill(map[string]string{"BASE": "https://s.example", "K": "a&b"})
	if filled.URL != "https://s.example/mcp?key=a%26b" || filled.Headers["X-Key"] != "a&b" {
		t.Error(formatServers(filled))
	}
}

func FuzzServers(f *testing.F) {
	f.Add([]byte(snippet))
	f.Add([]byte("```\n\"s\": {\"url\": \"https://${H}/?k=<k>\", \"tools\": {\"a\": false}}\n```"))
	f.Fuzz(func(t *testing.T, data []byte) {
		servers, err := configimport.ParseServers(data)
		if (err == nil) == (len(servers) == 0) {
			t.Fatalf("%d servers and %v", len(servers), err)
		}
		for _, s := range servers {
			values := map[string]string{}
			for _, p := range s.Placeholders {
				values[p.Name] = "v"
			}
			if s, err := s.Fill(values); err != nil || s.Name == "" || (s.URL == "") == (s.Command == "") {
				t.Errorf("%+v, %v", s, err)
			}
		}
	})
}
