package e2e_test

import (
	"flag"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/clitest"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/modeltest"
)

var newModelsDirectory = flag.String("store-models", "", "write a data directory with model conversations, of this name, to testdata")

const storedModelAddress, storedModelServerAddress = "127.0.0.1:18474", "127.0.0.1:18475"

var storedProviders = []string{"openai", "anthropic"}

// startStoredModel serves a model that makes one call for each message, at the addresses that the stored runs name.
func startStoredModel(t *testing.T) (*modeltest.Model, *mcptest.Server) {
	server := mcptest.Start(t, findTool, saveTool)
	model := modeltest.Start(t, func(r modeltest.Request) modeltest.Reply {
		if r.Turn > 1 {
			return modeltest.Reply{Text: "done"}
		}
		return modeltest.Calls(modeltest.Call{"desk__" + r.Prompt, `{"id":4611686018427387905}`})
	})
	startProxy(t, storedModelAddress, model.URL)
	startProxy(t, storedModelServerAddress, server.URL)
	return model, server
}

func writeStoredModelWorkflow(u *clitest.User, provider string) string {
	model := modeltest.Model{Params: fmt.Sprintf(`{provider: %s, name: stand-in, baseUrl: "http://%s/v1", connection: model}`, provider, storedModelAddress)}
	return u.WriteFile(provider+".yaml", model.Workflow("http://"+storedModelServerAddress+"/mcp", ""))
}

// Each directory has, for each provider, a conversation with one finished message and one whose write is approved.
func TestStoredConversations_Continue(t *testing.T) {
	t.Parallel()
	if *newModelsDirectory != "" {
		t.Run("writing", storeConversations)
	}
	directories, _ := filepath.Glob("testdata/models-*")
	check.Equal(t, "data directories exist", len(directories) > 0, true)
	for _, directory := range directories {
		t.Run(filepath.Base(directory), func(t *testing.T) {
			u := clitest.New(t)
			model, server := startStoredModel(t)
			loadDataDirectory(t, u, directory)
			runs := u.Run(0, "runs", "list", "--status", "waiting", "--json")
			for _, provider := range storedProviders {
				done := u.Run(0, "resume", runs.Get(fmt.Sprintf(`items.#(conversation==%q).id`, provider)).Str, "--json")
				check.Equal(t, "[output,usage.inputTokens]", done.Get("[output,usage.inputTokens]").Raw, `["done",20]`)
				u.Start("find", "chat", writeStoredModelWorkflow(u, provider), "--conversation", provider).RequireExitCode(0)
				check.Equal(t, "tool result count", len(model.Last().Results), 3)
				check.Equal(t, "Authorization header", model.Last().Header.Get("Authorization"), "Bearer "+storedSecret)
			}
			check.Equal(t, "matching received calls", strings.Count(formatReceivedCalls(server), `save{"id":4611686018427387905}`), len(storedProviders))
			check.Equal(t, "reasoning item count", model.Requests()[0].ReasoningCount, 3)
		})
	}
}

func storeConversations(t *testing.T) {
	u := clitest.New(t)
	startStoredModel(t)
	u.Start(storedSecret, "connection", "add", "model", "--type", "bearer", "--origin", "http://"+storedModelAddress).RequireExitCode(0)
	for _, provider := range storedProviders {
		u.Start("find\nsave", "chat", writeStoredModelWorkflow(u, provider), "--conversation", provider).RequireExitCode(3)
		u.Run(0, "approval", "approve", u.Run(0, "approval", "list", "--json").Get("0.id").Str) // or it would expire
	}
	saveDataDirectory(t, u, filepath.Join("testdata", *newModelsDirectory))
}
