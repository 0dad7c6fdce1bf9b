package metatool_test

import (
	"encoding/json"
	"testing"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/gateway/gatewaytest"
	"github.com/mcpblock/mcpblock/host/internal/gateway/metatool"
	"github.com/mcpblock/mcpblock/host/internal/workflow"
	"github.com/mcpblock/mcpblock/host/internal/workflow/yamlfile"
	"github.com/mcpblock/mcpblock/internal/testing/check"
)

func TestAssistant_IsValidWorkflow(t *testing.T) {
	r := gatewaytest.New(t)
	const model = `{"provider":"openai","name":"some-model"}`
	var w workflow.Workflow
	check.NoError(t, json.Unmarshal(metatool.NewAssistantWorkflow(json.RawMessage(model)), &w))
	plugins := host.New(host.Options{})
	defer plugins.Close()
	gatewaytest.AssertDeepEqual(t, "diagnostics", yamlfile.CheckValue(t.Context(), app.NewNodeTypes(plugins), &w), nil)
	check.Contains(t, string(w.Nodes[0].Params), model, "{{ input.message }}")
	check.Equal(t, "tools offered", check.Must(r.MetaTools.ShouldOfferTools(t.Context(), gatewaytest.InProduction, w.Nodes[1].Params, "Hello")), true)
}
