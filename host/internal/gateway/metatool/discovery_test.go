package metatool

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/internal/testing/filltest"
	"github.com/mcpblock/mcpblock/node"
)

func TestRestrictToSiblings_KeepsEveryFieldOfStricterPolicy(t *testing.T) {
	strict := filltest.New[node.Policy]() // its limits are far below the defaults
	frozen := restrictToSiblings(host.FrozenBlock{Policy: node.DefaultPolicy()}, []host.FrozenBlock{{Policy: strict}})
	if diff := cmp.Diff(strict, frozen.Blocks[1].Policy); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}

	expected := strict
	expected.Effect, expected.Approval, expected.Optional = node.Auto, node.ByEnvironment, false
	frozen = restrictToSiblings(host.FrozenBlock{Policy: strict}, []host.FrozenBlock{{Policy: node.DefaultPolicy()}})
	if diff := cmp.Diff(expected, frozen.Blocks[1].Policy); diff != "" {
		t.Errorf("the gateway's own limits (-expected +actual):\n%s", diff)
	}
}
