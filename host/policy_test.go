package host

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpblock/mcpblock/internal/testing/filltest"
	"github.com/mcpblock/mcpblock/node"
)

func TestWithDefaults_CoversEveryField(t *testing.T) {
	complete := filltest.New[node.Policy]()
	if diff := cmp.Diff(complete, withDefaults(complete)); diff != "" {
		t.Errorf("a complete policy changed (-expected +actual):\n%s", diff)
	}
	if diff := cmp.Diff(node.DefaultPolicy(), withDefaults(node.Policy{})); diff != "" {
		t.Errorf("an empty policy lacks a default (-expected +actual):\n%s", diff)
	}
}
