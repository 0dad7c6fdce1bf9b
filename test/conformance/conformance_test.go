//go:build conformance

// Package conformance_test runs the official MCP conformance suite against the
// plugin. The scenarios for OAuth are in the vault package.
package conformance_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/mcpblock/mcpblock/internal/testing/conformancetest"
	"github.com/mcpblock/mcpblock/internal/testing/testbin"
)

func TestConformance_PassesRequiredScenarios(t *testing.T) {
	command := fmt.Sprintf("%q %q", testbin.BuildProgram(t, "./test/conformance/client"), filepath.Dir(testbin.BuildPlugin(t)))
	for _, revision := range conformancetest.Revisions {
		_, required := conformancetest.ListRequiredScenarios(t, revision)
		for _, scenario := range append(required, "json-schema-2020-12-preservation") {
			// One at a time: sse-retry measures a delay.
			t.Run(revision+"/"+scenario, func(t *testing.T) {
				conformancetest.Run(t, command, revision, scenario, "--expected-failures", "expected-failures.yml")
			})
		}
	}
}
