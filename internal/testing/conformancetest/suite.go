// Package conformancetest runs the official MCP conformance suite against a
// client. It needs Node 26, and `npm ci` in test/interop.
package conformancetest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/mcpblock/mcpblock/internal/testing/testbin"
)

// Revisions has one revision of each generation of the protocol.
var Revisions = []string{"2025-11-25", "2026-07-28"}

var (
	interopDirectory = filepath.Join(testbin.Root(), "test", "interop")
	suiteDirectory   = filepath.Join(interopDirectory, "node_modules", "@modelcontextprotocol", "conformance")
)

// ListRequiredScenarios returns the scenarios that a revision requires of a client: those
// for OAuth, and the others.
func ListRequiredScenarios(t *testing.T, revision string) (auth, others []string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(suiteDirectory, "requirements", revision+".yaml"))
	if err != nil {
		t.Fatalf("%v; run `npm ci` in %s", err, interopDirectory)
	}
	var required struct{ Client []string }
	if err := yaml.Unmarshal(text, &required); err != nil {
		t.Fatal(err)
	}
	for _, name := range required.Client {
		if strings.HasPrefix(name, "auth/") {
			auth = append(auth, name)
		} else {
			others = append(others, name)
		}
	}
	if len(auth) == 0 || len(others) == 0 {
		t.Fatalf("the suite lists too few client scenarios for %s", revision)
	}
	return auth, others
}

// Run runs scenario on loopback against command, which receives the server's URL as its last argument. flags are passed
// to the suite.
func Run(t *testing.T, command, revision, scenario string, flags ...string) {
	t.Helper()
	args := append([]string{
		"--no-deprecation", "--require", filepath.Join(interopDirectory, "loopback.cjs"), filepath.Join(suiteDirectory, "dist", "index.js"),
		"client", "--command", command, "--scenario", scenario, "--spec-version", revision,
	}, flags...)
	out, err := exec.CommandContext(t.Context(), "node", args...).CombinedOutput()
	_, summary, hasSummary := strings.Cut(string(out), "\nPassed:")
	if err != nil || !hasSummary {
		t.Fatalf("%v\n%s", err, out)
	}
	summary, _, _ = strings.Cut(summary, "\n")
	t.Log("Passed:" + summary)
}
