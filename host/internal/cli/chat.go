package cli

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/engine"
	"github.com/mcpblock/mcpblock/host/internal/gateway/metatool"
	"github.com/mcpblock/mcpblock/host/internal/model"
	"github.com/mcpblock/mcpblock/host/internal/workflow"
	"github.com/mcpblock/mcpblock/host/internal/workflow/yamlfile"
)

func (c *cli) newChatCommand() *cobra.Command {
	var request engine.Request
	var config model.Config
	var input string
	cmd := &cobra.Command{
		Use:   "chat [FILE]",
		Short: "Chat with a workflow's agent, or with an assistant that can use every registered server",
		Long: "Chat with a workflow's agent, one message per line. Each message is a run, with its\n" +
			"tools frozen and its limits reset, and is passed in the input field that the prompt references.\n" +
			"Without a file, --model creates an assistant that can use every registered server.",
		Example: "  mcpblock chat triage.yaml\n  mcpblock chat --model openai/MODEL_NAME",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			ctx := cmd.Context()
			switch {
			case (len(args) == 1) == (config.Name != ""):
				return apperror.Invalid.Errorf("specify either a workflow file or --model PROVIDER/NAME")
			case len(args) == 1:
				request.Definition, err = c.readWorkflow(ctx, args[0])
			default:
				request.Definition, err = c.buildAssistantWorkflow(ctx, config)
			}
			if err != nil {
				return err
			}
			if request.Input, err = c.readJSONArg(input); err != nil {
				return err
			} else if !gjson.ValidBytes(request.Input) || !gjson.ParseBytes(request.Input).IsObject() {
				return apperror.Invalid.Errorf("--input must be a JSON object")
			}
			return c.runChat(ctx, request)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&config.Name, "model", "", "the assistant's model, as `PROVIDER/NAME`")
	flags.StringVar(&config.BaseURL, "base-url", "", "the `URL` of a compatible model server")
	flags.StringVar(&config.Connection, "connection", "", "the connection that stores the model's API key")
	flags.StringVar(&input, "input", "{}", "additional input for every message, as `JSON`")
	flags.StringVar(&request.Conversation, "conversation", "", "continue an earlier conversation, by its `id`")
	addEnvironmentFlag(cmd, &request.Environment)
	return cmd
}

func (c *cli) buildAssistantWorkflow(ctx context.Context, config model.Config) (*workflow.Workflow, error) {
	config.Provider, config.Name, _ = strings.Cut(config.Name, "/")
	if config.Name == "" {
		return nil, apperror.Invalid.Errorf("--model takes a provider and a name, such as openai/%s or anthropic/%[1]s", config.Provider)
	}
	params, err := json.Marshal(config)
	if err != nil {
		return nil, err
	}
	document, err := yamlfile.Read("--model", metatool.NewAssistantWorkflow(params))
	if err != nil {
		return nil, err
	}
	definition, diagnostics := document.Workflow(ctx, c.getNodeTypes())
	return definition, c.checkDiagnostics(diagnostics)
}

func (c *cli) runChat(ctx context.Context, request engine.Request) error {
	if request.Conversation == "" {
		request.Conversation = strings.ToLower(rand.Text()[:12])
	}
	prompt, base, field := "", request.Input, findMessageField(c.getNodeTypes(), request.Definition, request.Input)
	c.printStatus("Conversation %s", request.Conversation)
	if c.isInteractive() {
		prompt = "\n> "
		c.printStatus("End it with Ctrl-D.")
	}
	for {
		message, err := c.promptLine(ctx, prompt)
		if errors.Is(err, io.EOF) || ctx.Err() != nil {
			return nil
		} else if message == "" {
			continue
		}
		if request.Input, err = sjson.SetBytes(base, field, message); err != nil {
			return err
		}
		err = c.printRun(c.followRun(ctx, func(a *app.App, runOptions engine.RunOptions) (engine.RunHandle, error) {
			request.RunOptions = runOptions
			return a.Engine.StartRun(ctx, c.admin, request)
		}))
		// An interactive session continues after a failed run; a script gets the exit status.
		if err != nil && (!c.isInteractive() || !errors.Is(err, exitFailed) || ctx.Err() != nil) {
			return err
		}
	}
}

var inputFieldPattern = regexp.MustCompile(`\binput\.(\w+)`)

// findMessageField returns the first input field that an agent's prompt references and input does not set.
func findMessageField(catalog workflow.Catalog, w *workflow.Workflow, input json.RawMessage) string {
	for _, n := range w.Nodes {
		for _, read := range inputFieldPattern.FindAllStringSubmatch(n.GetParam("prompt").Str, -1) {
			if nodeType := workflow.FindMainType(catalog, n.Type); nodeType != nil && nodeType.Traits.Conversational && !gjson.GetBytes(input, read[1]).Exists() {
				return read[1]
			}
		}
	}
	return "message"
}
