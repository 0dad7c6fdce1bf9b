package httpapi_test

import (
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/httpapi"
)

func TestWebhook_ReportsNeedsAttention(t *testing.T) {
	t.Parallel()
	root, _ := startServer(t, httpapi.Options{})
	server := startMCPServer(t)
	server.RejectCalls(1, "3600")
	root.applyWorkflow(callWorkflow, "close", "close", "url: "+quoteJSON(server.URL))
	enabled := root.expectStatus(200, "POST workflows/close/enable", `{"env":"development"}`)
	hook := root.withToken(enabled.getField("webhooks.0.secret"))
	run := hook.expectStatus(200, "POST "+enabled.getField("webhooks.0.path")+"?wait=true", `{}`, `"needsAttention":true`).getField("id")
	root.expectStatus(200, "POST runs/"+run+"/acknowledge", `{"note":"seen"}`, `"needsAttention":false`, `"by":"root"`, `"note":"seen"`)
	root.expectStatus(200, "GET unknown-outcomes", "", "[]")
}
