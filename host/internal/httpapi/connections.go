package httpapi

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"html"
	"net/http"

	"github.com/mcpblock/mcpblock/host/internal/access"
)

const callbackPath = "/oauth/callback"

type signIn struct {
	Link string `json:"link" doc:"Where the person signs in. Empty for client credentials, which are then signed in already."`
}

func (s *Server) registerConnectionRoutes() {
	connections, manage := s.app.Vault, requirePermission(access.ManageConnections)
	read := requirePermission(access.ManageConnections, access.EditWorkflows, access.CreateServers, access.UpdateServers)

	registerJSON(s, newAPIRoute("GET /connections", "listConnections", read, "List the connections, without their secrets"), adaptNoInput(connections.List))
	registerJSON(s, newAPIRoute("POST /connections", "addConnection", manage, "Store a connection").withCreatedStatus(), adaptBody(connections.Add))
	registerJSON(s, newAPIRoute("GET /connections/{name}", "getConnection", read, "Get a connection, without its secret"), adaptName(connections.Get))
	registerJSON(s, newAPIRoute("PATCH /connections/{name}", "updateConnection", manage, "Change a connection").
		withDescription("New origins or OAuth settings need the secret again."), adaptNameAndBody(connections.Update))
	registerNoContent(s, newAPIRoute("DELETE /connections/{name}", "deleteConnection", manage, "Delete a connection that nothing uses"), adaptNameNoContent(connections.Delete))

	registerJSON(s, newAPIRoute("POST /connections/{name}/sign-in", "beginSignIn", manage, "Begin signing in to an OAuth connection").
		withDescription("Open the link in a new tab, and get the connection until its needsSignIn is false."),
		func(ctx context.Context, a access.Actor, in *nameInput) (signIn, error) {
			link, err := connections.BeginSignIn(ctx, a, in.Name, s.URL.String()+callbackPath)
			return signIn{link}, err
		})
	registerRaw(s, newRootRoute("GET "+callbackPath, "finishSignIn", allowAnonymous, "Finish signing in; the OAuth provider sends the browser here").
		withDescription("It needs no login: the state in the query is the proof, and works once."), "text/html; charset=utf-8",
		func(x *requestState, _ *empty) error {
			connection, err := connections.FinishSignIn(x.request.Context(), x.request.URL.Query())
			if err != nil {
				p := s.toProblem(x, err)
				writeStatusPage(x, p.status, "Could not sign in", p.Message)
			} else {
				writeStatusPage(x, http.StatusOK, "Signed in", "The connection “"+connection.Name+"” is ready. You can close this tab.")
			}
			return nil
		})
}

const statusPageStyle = `:root{color-scheme:light dark}body{font:16px/1.5 system-ui,sans-serif;max-width:32rem;margin:20vh auto 0;padding:0 1.5rem}h1{font-size:1.4rem}`

// writeStatusPage writes a standalone HTML page, with a content security policy that allows only its stylesheet.
func writeStatusPage(w http.ResponseWriter, status int, title, text string) {
	sum := sha256.Sum256([]byte(statusPageStyle))
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'sha256-"+base64.StdEncoding.EncodeToString(sum[:])+"'; frame-ancestors 'none'")
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.WriteHeader(status)
	fmt.Fprintf(w, `<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">`+
		`<title>%s</title><style>%s</style><h1>%[1]s</h1><p>%[3]s</p><p><a href="/">Back to mcpblock</a></p></html>`,
		html.EscapeString(title), statusPageStyle, html.EscapeString(text))
}
