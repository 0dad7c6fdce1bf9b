package mcptool_test

import (
	"context"
	"encoding/json"
	"flag"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/node/mcptool"
)

func TestMain(m *testing.M) {
	if mode := os.Getenv(localServerVariable); mode != "" {
		serveStdio(mode)
		return
	}
	_ = flag.Set("test.parallel", "16") // overridden by the command line; these tests mostly wait
	goleak.VerifyTestMain(idleClosingRunner{m})
}

type idleClosingRunner struct{ *testing.M }

func (m idleClosingRunner) Run() int {
	defer closeIdleConnections()
	return m.M.Run()
}

func closeIdleConnections() { (&http.Client{Transport: loopback.Transport()}).CloseIdleConnections() }

var loopback = node.Network{Private: true}

const secret = "s3cr3t/value+0123"

// newAttachment returns an attachment for serverURL. more contains additional JSON members, such as
// `"include":"except"`.
func newAttachment(serverURL string, more ...string) node.Attachment {
	quoted, _ := json.Marshal(serverURL)
	members := append([]string{`"url":` + string(quoted)}, more...)
	return node.Attachment{Params: json.RawMessage("{" + strings.Join(members, ",") + "}"), Network: loopback}
}

func bearerCredential(serverURL, token string) node.Credential {
	return node.Credential{Origins: []string{node.Origin(serverURL)}, Headers: map[string]string{"Authorization": "Bearer " + token}, Secrets: []string{token}}
}

func tryAttach(tb testing.TB, a node.Attachment) (node.Session, node.Listing, error) {
	tb.Helper()
	block := mcptool.New()
	tb.Cleanup(func() { _ = block.(io.Closer).Close() })
	ctx, cancel := context.WithCancel(tb.Context())
	defer cancel() // the session must outlive it
	s, listing, err := block.Attach(ctx, a)
	if err == nil {
		tb.Cleanup(func() { _ = s.Close(context.WithoutCancel(ctx)) })
	}
	return s, listing, err
}

func attachSession(tb testing.TB, a node.Attachment) (node.Session, node.Listing) {
	tb.Helper()
	s, listing, err := tryAttach(tb, a)
	if err != nil {
		tb.Fatal(err)
	}
	return s, listing
}

func callTool(tb testing.TB, s node.Session, tool string) (node.Result, error) {
	return s.Call(tb.Context(), node.Call{Tool: tool, Arguments: json.RawMessage(`{}`)})
}

func assertCallResult(tb testing.TB, s node.Session, tool, expected string) {
	tb.Helper()
	if result, err := callTool(tb, s, tool); err != nil || result.Text() != expected {
		tb.Fatalf("calling %s: got %.200q, %v; expected %q", tool, result.Text(), err, expected)
	}
}

// assertMaskedError checks that err has code, and that its message contains substrings and no secret.
func assertMaskedError(tb testing.TB, err error, code node.Code, substrings ...string) node.Error {
	tb.Helper()
	e := check.NodeError(tb, err, code, substrings...)
	check.NotContains(tb, e.Message+e.Challenge, "s3cr3t")
	return e
}

func joinToolNames(tools []node.Tool) string {
	var all []string
	for _, t := range tools {
		all = append(all, t.Name)
	}
	return strings.Join(all, " ")
}
