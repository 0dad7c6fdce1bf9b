package agent

import (
	"context"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/model"
	"github.com/mcpblock/mcpblock/host/internal/model/providers"
	"github.com/mcpblock/mcpblock/host/internal/nodetype"
	"github.com/mcpblock/mcpblock/node"
)

// openConversation prepares the model, with the current permissions of the run's user.
func (a *agent) openConversation(ctx context.Context, tools []host.Tool) error {
	config := a.params.Model
	setup := model.Setup{
		Config: config, System: a.params.System, AnswerSchema: a.params.AnswerSchema,
		Network: node.Network{Private: true}, Secrets: a.task.Tools.ListSecrets(ctx),
	}
	baseURL := providers.ResolveURL(config)
	err := a.task.Authorizer.CheckUser(ctx)
	// A URL from the environment is the operator's choice, and needs no permission.
	if err == nil && baseURL != "" && config.BaseURL != "" {
		setup.Network, err = a.task.Authorizer.AuthorizeURL(ctx, baseURL)
	}
	if err == nil && baseURL != "" && config.Connection != "" {
		setup.Credential, err = a.task.Authorizer.LoadCredential(ctx, config.Connection, baseURL)
	}
	if err != nil {
		return a.task.WrapDenial(err)
	}
	setup.Tools = make([]model.Tool, len(tools))
	for i, tool := range tools {
		setup.Tools[i] = model.Tool{Name: tool.ExposedName, Description: tool.Description, InputSchema: tool.InputSchema}
	}
	priorMessages, err := a.task.Transcripts.LoadPrevious(ctx)
	if err != nil {
		return err
	}
	provider, err := providers.New(setup)
	if err != nil {
		return a.task.NewFailure(nodetype.ModelFailed, err)
	}
	a.conversation = model.NewConversation(provider, config)
	a.conversation.Append(priorMessages...)
	a.task.Tools.MaskSecrets(provider.Secrets())
	return nil
}

// closeConversation releases the model during a wait, after which the user's permissions are checked again.
func (a *agent) closeConversation() { a.conversation, a.appendedCount = nil, 0 }

// reopenConversation prepares the model after a replay or a wait. A key that
// this process lacks does not fail the run, since another process may have it.
func (a *agent) reopenConversation(ctx context.Context) error {
	if a.conversation != nil {
		return nil
	}
	err := a.openConversation(ctx, a.offeredTools)
	if failure := nodetype.FindRunFailure(err); failure != nil && failure.Code == nodetype.ModelFailed {
		return &nodetype.Error{Cause: failure, Retryable: true}
	}
	return err
}
