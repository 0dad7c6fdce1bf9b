//go:build unix

package embed_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
	"github.com/mcpblock/mcpblock/internal/testing/testbin"
	"github.com/mcpblock/mcpblock/node"
)

// createPluginDirectory returns a directory that contains the clock plugin and a failing plugin.
func createPluginDirectory(t *testing.T) (dir, checksum string) {
	dir, clock := t.TempDir(), testbin.BuildProgram(t, "./examples/mcpblock-clock")
	if err := os.Symlink(clock, filepath.Join(dir, "mcpblock-clock")); err != nil {
		t.Fatal(err)
	}
	proctest.WriteScript(t, filepath.Join(dir, "mcpblock-broken"), proctest.NewPIDLog(t), "echo 'missing library' >&2; exit 1")
	return dir, proctest.SHA256(t, clock)
}

func TestClockPlugin_IsGuarded(t *testing.T) {
	t.Parallel()
	dir, checksum := createPluginDirectory(t)
	h := host.New(host.Options{PluginDirs: []string{dir}, Checksums: map[string]string{"mcpblock-clock": checksum}})
	defer h.Close()

	plugins := h.Plugins(t.Context())
	if len(plugins) != 2 || !strings.Contains(plugins[0].Problem, "missing library") || len(plugins[1].Spec.Fields) != 2 {
		t.Fatalf("the plugins are %+v", plugins)
	}
	for _, example := range plugins[1].Spec.Examples {
		if config, err := h.Configure(t.Context(), "clock", example.Params); err != nil || len(config.Diagnostics) > 0 {
			t.Errorf("example %q: %v, %v", example.Title, config.Diagnostics, err)
		}
	}
	if config, err := h.Configure(t.Context(), "clock", json.RawMessage(`{"timeZone":"Mars/Olympus","maxCalls":0}`)); err != nil || len(config.Diagnostics) != 2 {
		t.Errorf("two bad params returned %v, %v", config.Diagnostics, err)
	}

	tools, err := h.Attach(t.Context(), host.Scope{}, host.Block{ID: "tokyo", Type: "clock", Params: json.RawMessage(`{"timeZone":"Asia/Tokyo","maxCalls":1}`)})
	if err != nil {
		t.Fatal(err)
	}
	defer tools.Close()
	for _, step := range []struct {
		arguments, text string
		code            node.Code
	}{
		{`{"zone":"UTC"}`, "zone", node.InvalidArguments},
		{`{}`, "+09:00", ""},
		{`{}`, "limit_reached", node.LimitReached},
	} {
		a, err := tools.Call(t.Context(), host.Call{Tool: "tokyo__now", Arguments: []byte(step.arguments)})
		if err != nil || a.Code != step.code || !strings.Contains(a.Result.Text(), step.text) {
			t.Errorf("%s returned %q (%v), expected %q with the code %q", step.arguments, a.Result.Text(), err, step.text, step.code)
		}
	}
}

func TestAttach_RejectsWrongPluginChecksum(t *testing.T) {
	t.Parallel()
	dir, checksum := createPluginDirectory(t)
	h := host.New(host.Options{PluginDirs: []string{dir}, Checksums: map[string]string{"mcpblock-clock": strings.Repeat("0", 64)}})
	defer h.Close()
	if _, err := h.Attach(t.Context(), host.Scope{}, host.Block{ID: "clock", Type: "clock"}); err == nil || !strings.Contains(err.Error(), checksum) {
		t.Errorf("got %v, expected an error containing the actual checksum", err)
	}
}

func TestClockPlugin_WorksThroughCLI(t *testing.T) {
	t.Parallel()
	dir, checksum := createPluginDirectory(t)
	for name, content := range map[string]string{
		"params.json": `{"timeZone": "Asia/Tokyo"}`,
		"clock.yaml": `
name: clock
nodes:
  - id: assistant
    type: agent
    params:
      prompt: What time is it?
      model: {provider: script, turns: [{calls: [{tool: tokyo__now}, {tool: tokyo__now}]}, {say: Done.}]}
    tools: [tokyo]
  - {id: tokyo, type: clock, params: {maxCalls: 1}}`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, test := range []struct {
		line, pin, expected string
		fails               bool
	}{
		{"plugin list", checksum, `(?s)missing library.*broken.*Clock.*mcp-tool`, false},
		{"tools --type clock params.json --json", checksum, `"name": ?"now"`, false},
		{"call --type clock params.json now", checksum, `\+09:00`, false},
		{`call --type clock params.json now {"zone":"UTC"}`, checksum, `invalid_arguments`, true},
		{"run clock.yaml --json", checksum, `(?s)"status": ?"succeeded".*limit_reached`, false},
		{"run clock.yaml", strings.Repeat("0", 64), `not the pinned`, true},
	} {
		args := append(strings.Fields(test.line), "--plugin-dir", ".", "--plugin-sha256", "mcpblock-clock="+test.pin)
		cmd := exec.CommandContext(t.Context(), testbin.BuildHost(t), args...)
		cmd.Dir, cmd.Env = dir, []string{"MCPBLOCK_HOME=" + filepath.Join(dir, "home")}
		if out, err := cmd.CombinedOutput(); (err != nil) != test.fails || !regexp.MustCompile(test.expected).Match(out) {
			t.Errorf("mcpblock %s printed\n%s(%v); expected%s", test.line, out, err, test.expected)
		}
	}
}
