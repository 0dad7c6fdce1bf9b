// Package providers maps each value of an agent's model.provider to its implementation.
package providers

import (
	"fmt"
	"maps"
	"net/url"
	"slices"

	"github.com/mcpblock/mcpblock/host/internal/model"
	"github.com/mcpblock/mcpblock/host/internal/model/anthropic"
	"github.com/mcpblock/mcpblock/host/internal/model/endpoint"
	"github.com/mcpblock/mcpblock/host/internal/model/openai"
	"github.com/mcpblock/mcpblock/host/internal/model/script"
	"github.com/mcpblock/mcpblock/internal/secretscan"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

type registration struct {
	check       func(model.Config) schema.Diagnostics
	newProvider func(model.Setup) (model.Provider, error)
	// service is nil for a provider that sends no request.
	service *endpoint.Service
}

var registry = map[string]registration{
	model.OpenAI:    {openai.Check, openai.New, &openai.Service},
	model.Anthropic: {anthropic.Check, anthropic.New, &anthropic.Service},
	model.Script:    {script.Check, script.New, nil},
}

// Check returns the problems in config that [model.Fields] cannot express. Paths are relative to the model's object.
func Check(config model.Config) (diagnostics schema.Diagnostics) {
	entry, known := registry[config.Provider]
	if !known {
		return nil
	}
	if u, err := url.Parse(config.BaseURL); err == nil && (u.User != nil || slices.ContainsFunc(slices.Collect(maps.Keys(u.Query())), secretscan.ContainsSecretName)) {
		remedy := schema.NewRemedy(schema.StoreCredential, "type", "bearer", "origin", node.Origin(config.BaseURL), "field", "connection")
		diagnostics.ErrorfWithRemedy("baseUrl", remedy, "must not hold a credential")
	}
	return append(diagnostics, entry.check(config)...)
}

// ResolveURL returns the base URL of the requests for config. It is empty if the provider sends none, or if [New] will reject it.
func ResolveURL(config model.Config) string {
	if service := registry[config.Provider].service; service != nil {
		if baseURL, err := service.ResolveBaseURL(config); err == nil {
			return baseURL.String()
		}
	}
	return ""
}

// New returns the provider for one conversation. It opens no connection.
func New(setup model.Setup) (model.Provider, error) {
	config := setup.Config
	entry, known := registry[config.Provider]
	if !known {
		return nil, fmt.Errorf("model: %q is not a provider; use one of %q", config.Provider, slices.Sorted(maps.Keys(registry)))
	}
	provider, err := entry.newProvider(setup)
	if err != nil {
		return nil, fmt.Errorf("model %s %s: %w", config.Provider, config.Name, err)
	}
	return provider, nil
}
