package metatool_test

import (
	"encoding/json"
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/gateway/metatool"
	"github.com/mcpblock/mcpblock/internal/testing/check"
)

func TestConfigure_ValidatesParams(t *testing.T) {
	t.Parallel()
	diagnostics := func(params json.RawMessage) error {
		return metatool.Configure(params).Diagnostics.Err()
	}
	for _, example := range metatool.Spec().Examples {
		check.Equal(t, example.Title, diagnostics(example.Params), nil)
	}
	for params, expected := range map[string]string{
		`{"servers":[]}`:         "names no server",
		`{"servers":" "}`:        "names no server",
		`{"server":["a"]}`:       `did you mean "servers"`,
		`{"kits":[]}`:            "names no kit",
		`{"kits":["exec"]}`:      "kits",
		`{"timeoutSeconds":301}`: "timeoutSeconds",
	} {
		check.Contains(t, diagnostics(json.RawMessage(params)), expected)
	}
}
