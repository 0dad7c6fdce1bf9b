package metatool_test

import (
	"encoding/json"
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/gateway/gatewaytest"
	"github.com/mcpblock/mcpblock/host/internal/gateway/policy"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/internal/testing/check"
)

func TestRouting_OffersToolsWhenPromptMentionsServer(t *testing.T) {
	r := gatewaytest.New(t)
	r.AddServer(registry.Settings{Name: "Production GitHub", Preset: "github"}, gatewaytest.NewBearerAuth(gatewaytest.Token))
	r.AddServer(registry.Settings{Name: "Team chat", URL: "https://mcp.slack.com/mcp"})
	for _, name := range []string{"3D Dépôt", "Staging API", "在庫", "HR"} {
		r.AddServer(registry.Settings{Name: name, URL: gatewaytest.ExampleURL})
	}
	r.AddServer(registry.Settings{Name: "Payroll", URL: gatewaytest.ExampleURL, Limits: access.Limits{Environments: []string{"development"}}})
	for prompt, expected := range map[string]bool{
		"Search GitHub for open issues labelled 'bug' in the acme/backend repo":                  true,
		"@mcp Search for open pull requests on acme/frontend":                                    true,
		"What MCP servers do I have connected?":                                                  true,
		"@mcp Find all open issues assigned to me on acme/backend":                               true,
		"@mcp Search my Notion workspace for pages about Q1 planning":                            true,
		"@mcp Post a message in #engineering saying the deploy is complete":                      true,
		"Find the Q1 report in my documents and post a summary to the #leadership Slack channel": true,

		"Any new pull\nrequests?":     true,
		"see github.com/acme":         true,
		"Is the DEPOT open?":          true,
		"ask the staging API":         true,
		"東京の在庫を調べて":                   true,
		"What does HR say?":           true,
		"Is production down?":         false,
		"Stage the API for the team":  false,
		"Summarise this report":       false,
		"He is slacking in the foyer": false,
		"Mail McPherson":              false,
		"Open my Notion workspace":    false,
		"Run the payroll":             false,
		"":                            false,
	} {
		check.Equal(t, prompt, check.Must(r.MetaTools.ShouldOfferTools(t.Context(), gatewaytest.InProduction, nil, prompt)), expected)
	}

	shouldOffer := func(c policy.Caller, params, prompt string) (bool, error) {
		return r.MetaTools.ShouldOfferTools(t.Context(), c, json.RawMessage(params), prompt)
	}
	check.Equal(t, "always", check.Must(shouldOffer(gatewaytest.InProduction, `{"offer":"always"}`, "Hello")), true)
	check.Equal(t, "a server that the block leaves out", check.Must(shouldOffer(gatewaytest.InProduction, `{"servers":["HR"]}`, "Search GitHub")), false)
	_, err := shouldOffer(gatewaytest.InProduction, `{"servers":["Payrol"]}`, "Hello")
	check.Contains(t, err, "invalid_params", `did you mean "Payroll"`)
	viewer := policy.Caller{User: "viewer", UserID: r.AddUser("viewer").UserID}
	check.Equal(t, "unauthorized caller, no mention", check.Must(shouldOffer(viewer, `{}`, "Hello")), false)
	_, err = shouldOffer(viewer, `{}`, "Search GitHub")
	check.Contains(t, err, "forbidden")
}
