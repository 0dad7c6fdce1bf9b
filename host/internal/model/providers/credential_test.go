package providers_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/model"
	"github.com/mcpblock/mcpblock/host/internal/model/providers"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/modeltest"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

func TestNew_KeepsEnvironmentKeyFromBaseURL(t *testing.T) {
	for _, name := range []string{"OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_PROFILE"} {
		t.Setenv(name, testKey)
	}
	t.Setenv("OPENAI_CUSTOM_HEADERS", "X-Extra: "+testKey)
	t.Setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Extra: "+testKey)
	for _, api := range modeltest.APIs {
		server := modeltest.Sequence(t, modeltest.Raw(http.StatusUnauthorized, ``)).Use(api, "")
		failure := openSession(t, newSetup(t, server)).expectFailure(model.Permanent, "never goes to a baseUrl")
		check.Contains(t, failure.Remedy, "store_credential", "field:model.connection", "origin:"+node.Origin(server.URL))
		check.Equal(t, "key in a header", strings.Contains(fmt.Sprint(server.Last().Header), testKey), false)
	}
}

func TestNew_SendsEnvironmentKeyToEnvironmentURL(t *testing.T) {
	for api, path := range map[modeltest.API]string{modeltest.Chat: "/v1/chat/completions", modeltest.Responses: "/v1/responses", modeltest.Messages: "/v1/messages"} {
		server := modeltest.Sequence(t).Use(api, "")
		setup := newSetup(t, server)
		prefix := strings.ToUpper(setup.Config.Provider)
		setup.Config.BaseURL = ""
		t.Setenv(prefix+"_BASE_URL", "")
		t.Setenv(prefix+"_API_KEY", "")
		_, err := providers.New(setup)
		check.Contains(t, err, "set "+prefix+"_API_KEY")
		check.Contains(t, schema.RemedyOf(err), "store_credential")

		t.Setenv(prefix+"_BASE_URL", server.URL+"/")
		t.Setenv(prefix+"_API_KEY", testKey+"\n")
		openSession(t, setup).runTurn()
		request := server.Last()
		check.Equal(t, "path", request.URL.Path, path)
		check.Equal(t, "Authorization", request.Header.Get("Authorization"), "Bearer "+testKey)
		check.Equal(t, "X-Api-Key", request.Header.Get("X-Api-Key") == testKey, api == modeltest.Messages)
		check.Equal(t, "resolved URL", providers.ResolveURL(setup.Config), server.URL)
	}
}

func TestNew_RejectsConnectionOfAnotherOrigin(t *testing.T) {
	setup := addConnection(newSetup(t, modeltest.Sequence(t)))
	setup.Config.BaseURL = modeltest.Sequence(t).URL
	_, err := providers.New(setup)
	check.Contains(t, err, `connection "mine" may not be sent`)

	setup.Credential = node.Credential{}
	_, err = providers.New(setup)
	check.Contains(t, err, "holds no key")
}

func TestGenerate_MasksKeyInErrors(t *testing.T) {
	modeltest.RunForEachAPI(t, func(t *testing.T, api modeltest.API) {
		body := `{"error":{"code":401,"message":"Wrong key ` + strings.ReplaceAll(testKey, "-", `\u002d`) + `"}}`
		server := modeltest.Sequence(t, modeltest.Raw(http.StatusUnauthorized, body), modeltest.Events(body), modeltest.Raw(http.StatusOK, "<p>"+testKey))
		setup := addConnection(newSetup(t, server.Use(api, "")))
		setup.Config.BaseURL += "?api-version=1"
		setup.Credential.Query = map[string]string{"key": testKey}
		s := openSession(t, setup)
		for range 3 {
			failure := s.expectFailure(model.Permanent, "[secret]")
			check.Equal(t, "key in the error", strings.Contains(fmt.Sprintf("%#v", failure), testKey), false)
		}
		check.Equal(t, "query", server.Last().URL.RawQuery, "api-version=1&key="+testKey)
		server.Stop()
		check.Equal(t, "key in a connection error", strings.Contains(s.expectFailure(model.Transient).Message, testKey), false)
	})
}

func TestGenerate_FollowsRedirectOnlyWithinOrigin(t *testing.T) {
	modeltest.RunForEachAPI(t, func(t *testing.T, api modeltest.API) {
		other, movedPath := modeltest.Sequence(t), "/moved/"+string(api)
		server := modeltest.Sequence(t, modeltest.Raw(http.StatusTemporaryRedirect, ``, "Location", other.URL), modeltest.Raw(http.StatusPermanentRedirect, ``, "Location", movedPath))
		s := openSession(t, addConnection(newSetup(t, server.Use(api, ""))))
		s.expectFailure(model.Permanent, "the redirect was not followed")
		s.runTurn()
		check.Equal(t, "requests to the other origin", len(other.Requests()), 0)
		check.Equal(t, "path", server.Last().URL.Path, movedPath)
	})
}

func TestGenerate_EnforcesNetworkPolicy(t *testing.T) {
	modeltest.RunForEachAPI(t, func(t *testing.T, api modeltest.API) {
		server := modeltest.Sequence(t).Use(api, "")
		setup := newSetup(t, server)
		setup.Network = node.Network{}
		check.Equal(t, "code", openSession(t, setup).expectFailure(model.Permanent).Code, node.Forbidden)
		check.Equal(t, "requests", len(server.Requests()), 0)
	})
}
