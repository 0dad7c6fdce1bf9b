package mcptool_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/internal/testing/proctest"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/node/mcptool"
)

// localServerVariable makes the test binary run as a stdio server. Its value selects the behavior.
const localServerVariable = "MCPTOOL_TEST_SERVER"

func serveStdio(mode string) {
	if mode == "slow" {
		time.Sleep(2 * time.Second)
	}
	if mode == "sdk" || mode == "slow" {
		_ = newSDKServer().Run(context.Background(), &mcp.StdioTransport{})
		return
	}
	fmt.Print("warming up\n\n{\"level\":\"info\"}\n")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		request := gjson.Parse(lines.Text())
		reply := func(member string) { fmt.Printf(`{"jsonrpc":"2.0","id":%s,%s}`+"\n", request.Get("id").Raw, member) }
		switch request.Get("method").Str + " " + request.Get("params.name").Str {
		case "server/discover ":
			if mode == "exits" {
				return
			}
		case "initialize ":
			reply(`"result":{"protocolVersion":"2024-11-05"}`)
		case "tools/list ":
			reply(`"result":{"tools":[{"name":"version"}]}`)
		case "tools/call version":
			reply(`"result":{"content":"2024-11-05"}`)
		case "tools/call echo":
			reply(`"result":{"structuredContent":` + request.Get("params.arguments").Raw + `}`)
		case "tools/call batch":
			fmt.Printf(`[{"jsonrpc":"2.0","method":"notifications/progress"},{"jsonrpc":"2.0","id":%s,"result":{"content":"ok"}}]`+"\n", request.Get("id").Raw)
		case "tools/call leak":
			reply(`"error":{"code":1,"message":"bad ` + os.Getenv("TOKEN") + `"}`)
		case "tools/call crash":
			fmt.Fprintln(os.Stderr, "panic with", os.Getenv("TOKEN"))
			os.Exit(3)
		}
	}
}

func localAttachment(t *testing.T, mode string) node.Attachment {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return node.Attachment{Params: json.RawMessage(`{"server":"local"}`), Server: &node.Server{
		Name: "local", Command: &node.Command{Path: self, Env: map[string]string{localServerVariable: mode, "TOKEN": secret}},
	}}
}

func TestAttach_ConnectsToLocalServers(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"sdk", "slow", "ignores", "exits"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			s, listing := attachSession(t, localAttachment(t, mode))
			if result, err := callTool(t, s, "version"); err != nil || joinToolNames(listing.Tools) != "version" || len(result.Text()) != len("2026-07-28") {
				t.Errorf("got %+v, %+v, %v", listing, result, err)
			}
		})
	}
}

func TestCall_ReturnsLocalServerResultsAndErrors(t *testing.T) {
	t.Parallel()
	s, _ := attachSession(t, localAttachment(t, "exits"))
	result, err := s.Call(t.Context(), node.Call{Tool: "echo", Arguments: json.RawMessage("{\"n\":\r\n4611686018427387905}")})
	if err != nil || string(result.Structured) != `{"n":  4611686018427387905}` {
		t.Errorf("got %s, %v", result.Structured, err)
	}
	assertCallResult(t, s, "batch", "ok")
	_, err = callTool(t, s, "leak")
	assertMaskedError(t, err, node.ToolError, "bad [secret]")

	_, err = s.Call(t.Context(), node.Call{Tool: "crash", SendBy: time.Now()})
	if e := assertMaskedError(t, err, node.Timeout); !e.Unsent {
		t.Errorf("got %+v", e)
	}
	for i := range 2 {
		_, err = callTool(t, s, "crash")
		if e := assertMaskedError(t, err, node.ServerUnreachable, "exited", "panic with [secret]"); !e.SessionLost || e.Unsent != (i > 0) {
			t.Errorf("call %d: got %+v", i, e)
		}
	}
}

func TestClose_LeavesSharedLocalServerRunning(t *testing.T) {
	t.Parallel()
	block, a := mcptool.New(), localAttachment(t, "sdk")
	defer block.(io.Closer).Close()
	a.Server.Command.Shared = true
	proctest.WaitUntil(t, "the server runs", func() bool {
		states, err := block.(node.ProcessSupervisor).Keep(t.Context(), []node.Server{*a.Server})
		return err == nil && states[0].Phase == node.Running
	})
	var sessions [2]node.Session
	for i := range sessions {
		var err error
		if sessions[i], _, err = block.Attach(t.Context(), a); err != nil {
			t.Fatal(err)
		}
	}
	_ = sessions[0].Close(t.Context())
	_, err := callTool(t, sessions[0], "version")
	assertMaskedError(t, err, node.ServerUnreachable, "closed")
	if _, err := callTool(t, sessions[1], "version"); err != nil {
		t.Error(err)
	}
}
