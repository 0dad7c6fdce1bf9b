package httpapi_test

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/httpapi"
)

// The callers, each under a letter. The scoped tokens are an administrator's.
var callers = map[string]struct{ role, scope string }{
	"A": {role: "admin"}, "B": {role: "builder"}, "P": {role: "approver"}, "V": {role: "viewer"},
	"0": {role: "powerless"},
	"s": {"admin", `,"server":"Desk"`}, "w": {"admin", `,"workflow":"close"`}, "e": {"admin", `,"environment":"production"`},
	"-": {}, // no login
}

const (
	allCallers           = "ABPV0swe-"
	authenticatedCallers = "ABPV0swe"
	unscopedCallers      = "ABPV0e"
	unrestrictedCallers  = "ABPV0"
	definition           = `"workflow":{"name":"draft","nodes":[{"id":"a","type":"set"}]}`
	serverBlock          = `"type":"mcp-tool","params":{"server":"Desk"}`
	snippet              = `{"text":"{\"mcpServers\":{\"Pasted\":{\"url\":\"$URL\"}}}"}`
)

// accessCases lists the allowed callers of each operation. The arguments fill its path parameters in order, and the
// rest form its query. An allowed caller gets status if it is set, and otherwise a 2xx status.
var accessCases = []struct {
	id, allowedCallers, arguments, body string
	status                              int
	// notFoundCallers lists the callers that get 404.
	notFoundCallers string
}{
	{id: "getHealth", allowedCallers: allCallers},
	{id: "getOpenAPI", allowedCallers: allCallers},
	{id: "getSession", allowedCallers: allCallers},
	{id: "logout", allowedCallers: allCallers},
	{id: "login", allowedCallers: allCallers, body: `{"user":"me"}`, status: 422},
	{id: "setup", body: `{"code":"guess","user":"me","password":"a long password"}`},
	{id: "finishSignIn", allowedCallers: allCallers, status: 404},
	{id: "fireWebhook", arguments: "close inbox"},
	{id: "getMe", allowedCallers: authenticatedCallers},
	{id: "changePassword", allowedCallers: unrestrictedCallers, body: `{"current":"not it","password":"a long password"}`, status: 422},
	{id: "getMetrics", allowedCallers: "ABPVe"},

	{id: "listUsers", allowedCallers: "A"},
	{id: "addUser", allowedCallers: "A", body: `{"name":"new","role":"viewer"}`},
	{id: "updateUser", allowedCallers: "A", arguments: "new", body: `{"disabled":true}`},
	{id: "deleteUser", allowedCallers: "A", arguments: "new"},
	{id: "listPermissions", allowedCallers: unscopedCallers},
	{id: "listRoles", allowedCallers: "A"},
	{id: "setRole", allowedCallers: "A", arguments: "new", body: `{"permissions":["approve"]}`},
	{id: "deleteRole", allowedCallers: "A", arguments: "new"},
	{id: "listTokens", allowedCallers: unrestrictedCallers},
	{id: "createToken", allowedCallers: unrestrictedCallers},
	{id: "createToken", allowedCallers: "A", body: `{"user":"root"}`},
	{id: "revokeToken", allowedCallers: unrestrictedCallers, arguments: "$TOKEN"},
	{id: "getSettings", allowedCallers: "A"},
	{id: "updateSettings", allowedCallers: "A", body: `{"retentionDays":3}`},
	{id: "prune", allowedCallers: "A"},
	{id: "listEnvironments", allowedCallers: unscopedCallers},
	{id: "setEnvironment", allowedCallers: "A", arguments: "staging", body: `{"protected":true}`},
	{id: "deleteEnvironment", allowedCallers: "A", arguments: "staging"},
	{id: "listOrigins", allowedCallers: "A"},
	{id: "allowOrigin", allowedCallers: "A", body: `{"origin":"$URL"}`},
	{id: "denyOrigin", allowedCallers: "A", arguments: "$URL"},

	{id: "listConnections", allowedCallers: "AB"},
	{id: "getConnection", allowedCallers: "AB", arguments: "key"},
	{id: "addConnection", allowedCallers: "A", body: `{"name":"new","type":"bearer","origins":["$URL"],"secret":{"token":"0123456789"}}`},
	{id: "updateConnection", allowedCallers: "A", arguments: "new", body: `{"limits":{"roles":["builder"]}}`},
	{id: "deleteConnection", allowedCallers: "A", arguments: "new"},
	{id: "beginSignIn", allowedCallers: "A", arguments: "none", status: 404},

	{id: "listPresets", allowedCallers: "ABPVe"},
	{id: "getPrefix", allowedCallers: unscopedCallers, arguments: "name=Desk"},
	{id: "listServers", allowedCallers: "ABPVe"},
	{id: "getServer", allowedCallers: "ABPVe", arguments: "Desk"},
	{id: "testServer", allowedCallers: "ABe", arguments: "Desk"},
	{id: "testServerDraft", allowedCallers: "A", body: `{"name":"New","url":"$URL"}`},
	{id: "addServer", allowedCallers: "A", body: `{"name":"New one","url":"$URL/new"}`},
	{id: "editServer", allowedCallers: "A", arguments: "Desk", body: `{"headers":{"X-Site":"north"}}`},
	{id: "testServerChange", allowedCallers: "A", arguments: "Desk", body: `{"headers":{}}`},
	{id: "disableServer", allowedCallers: "A", arguments: "Desk"},
	{id: "enableServer", allowedCallers: "A", arguments: "Desk"},
	{id: "pinServer", allowedCallers: "A", arguments: "Desk"},
	{id: "acceptServerChanges", allowedCallers: "A", arguments: "Desk"},
	{id: "unpinServer", allowedCallers: "A", arguments: "Desk"},
	{id: "markServerToolsRead", allowedCallers: "A", arguments: "Desk", body: `{"tools":["search"],"digest":"stale"}`, status: http.StatusConflict},
	{id: "unmarkServerToolsRead", allowedCallers: "A", arguments: "Desk", body: `{"tools":["search"]}`, status: http.StatusUnprocessableEntity},
	{id: "setEndpoint", allowedCallers: "A", body: `{"params":{"server":"Desk","maxCallsPerTool":5}}`},
	{id: "getEndpoint", allowedCallers: "A", arguments: "Desk"},
	{id: "previewSnippet", allowedCallers: "A", body: snippet},
	{id: "importSnippet", allowedCallers: "A", body: snippet},
	{id: "deleteServer", allowedCallers: "A", arguments: "Pasted"},

	{id: "getSpecs", allowedCallers: unscopedCallers},
	{id: "listPlugins", allowedCallers: "AB"},
	{id: "checkBlock", allowedCallers: unscopedCallers, body: `{` + serverBlock + `}`},
	{id: "surveyBlock", allowedCallers: "ABe", body: `{` + serverBlock + `}`},
	{id: "offerBlock", allowedCallers: "ABe", body: `{` + serverBlock + `}`},
	{id: "callTool", allowedCallers: "ABe", arguments: "wait=true", body: `{` + serverBlock + `,"tool":"search"}`},
	{id: "callTool", allowedCallers: "A", arguments: "wait=true", body: `{` + serverBlock + `,"tool":"search","env":"development"}`},

	{id: "listWorkflows", allowedCallers: unscopedCallers},
	{id: "getWorkflow", allowedCallers: unscopedCallers, arguments: "close"},
	{id: "listVersions", allowedCallers: unscopedCallers, arguments: "close"},
	{id: "listSchedules", allowedCallers: unscopedCallers, arguments: "close"},
	{id: "parseWorkflow", allowedCallers: unscopedCallers, body: `{"source":"name: x"}`},
	{id: "checkWorkflow", allowedCallers: unscopedCallers, body: `{` + definition + `}`},
	{id: "formatWorkflow", allowedCallers: unscopedCallers, body: `{` + definition + `}`},
	{id: "convertN8n", allowedCallers: "AB", body: `{"source":"{}"}`, status: 422},
	{id: "applyWorkflow", allowedCallers: "AB", body: `{` + definition + `}`},
	{id: "deleteWorkflow", allowedCallers: "AB", arguments: "draft"},
	{id: "rotateWebhookSecret", allowedCallers: "A", arguments: "close inbox"}, // root enabled it
	{id: "enableWorkflow", allowedCallers: "A", arguments: "close", body: `{"env":"development"}`},
	{id: "enableWorkflow", allowedCallers: "AB", arguments: "close"},
	{id: "rotateWebhookSecret", allowedCallers: "AB", arguments: "close inbox"},
	{id: "disableWorkflow", allowedCallers: "AB", arguments: "close"},

	{id: "runWorkflow", allowedCallers: "ABwe", arguments: "close wait=true"},
	{id: "runWorkflow", allowedCallers: "ABe", arguments: "echo wait=true"},
	{id: "runWorkflow", allowedCallers: "Aw", arguments: "close wait=true", body: `{"env":"development"}`},
	{id: "runDefinition", allowedCallers: "AB", arguments: "wait=true", body: `{` + definition + `}`},
	{id: "chat", allowedCallers: "AB", arguments: "wait=true", body: `{"message":"hello","model":{"provider":"script","turns":[{"say":"hello"}]}}`},
	{id: "listRuns", allowedCallers: "ABPVwe"},
	{id: "listQueueDepths", allowedCallers: "ABPVwe"},
	{id: "getRun", allowedCallers: "ABPV", notFoundCallers: "we", arguments: "$ENDED"},
	{id: "getTimeline", allowedCallers: "ABPV", notFoundCallers: "we", arguments: "$ENDED"},
	{id: "getFrozen", allowedCallers: "ABPV", notFoundCallers: "we", arguments: "$ENDED $FROZEN"},
	{id: "followRun", allowedCallers: "ABPV", notFoundCallers: "we", arguments: "$ENDED"},
	{id: "resumeRun", allowedCallers: "AB", notFoundCallers: "w", arguments: "$WAITING"},
	{id: "cancelRun", allowedCallers: "AB", notFoundCallers: "w", arguments: "$WAITING"},

	{id: "listApprovals", allowedCallers: "ABP"},
	{id: "getApproval", allowedCallers: "ABP", arguments: "$FIRST"},
	{id: "approve", allowedCallers: "AP", arguments: "$FIRST"},
	{id: "deny", allowedCallers: "AP", arguments: "$SECOND", body: `{"reason":"no"}`},
	{id: "acknowledgeRun", allowedCallers: "AP", arguments: "$ENDED", status: http.StatusConflict},
	{id: "listUnknownOutcomes", allowedCallers: "ABPV"},
	{id: "acknowledgeUnknownOutcome", allowedCallers: "AP", arguments: "missing", status: http.StatusNotFound},
	{id: "listCalls", allowedCallers: "ABPV"},
	{id: "exportCalls", allowedCallers: "ABPV"},
	{id: "getActivity", allowedCallers: "ABPV", arguments: "server=Desk"},
}

func TestOperations_EnforceRolePermissions(t *testing.T) {
	t.Parallel()
	routes, untested := listOperations(t), listOperations(t)
	for _, testCase := range accessCases {
		delete(untested, testCase.id)
	}
	for id := range untested {
		t.Errorf("%s is not in the table", id)
	}

	parameter := regexp.MustCompile(`\{\w+\}`)
	for letter, caller := range callers {
		t.Run(letter, func(t *testing.T) {
			t.Parallel()
			c, replacer := setUpFixture(t, caller.role, caller.scope)
			for _, testCase := range accessCases {
				route, arguments := routes[testCase.id], strings.Fields(replacer.Replace(testCase.arguments))
				line := route.method + " " + parameter.ReplaceAllStringFunc(route.path, func(string) (value string) {
					value, arguments = arguments[0], arguments[1:]
					return url.PathEscape(value)
				}) + "?" + strings.Join(arguments, "&")
				r := c.sendRequest(line, replacer.Replace(testCase.body))

				expected := []int{http.StatusForbidden}
				switch allowed := strings.Contains(testCase.allowedCallers, letter); {
				case allowed && testCase.status != 0:
					expected = []int{testCase.status}
				case allowed:
					expected = []int{200, 201, 202, 204}
				case strings.Contains(testCase.notFoundCallers, letter):
					expected = []int{http.StatusNotFound}
				case testCase.id == "fireWebhook" || letter == "-" && testCase.id != "setup":
					expected = []int{http.StatusUnauthorized}
				}
				if !slices.Contains(expected, r.status) {
					t.Errorf("%s (%s %s): status %d, expected %v: %.300s", testCase.id, line, testCase.body, r.status, expected, r.body)
				}
			}
		})
	}
}

// setUpFixture starts a server with one resource of each type, and returns a caller and a replacer for the table's
// variables.
func setUpFixture(t *testing.T, role, scope string) (client, *strings.Replacer) {
	root, _ := startServer(t, httpapi.Options{})
	serverURL := startMCPServer(t).URL
	root.expectStatus(200, "PUT roles/powerless", `{"permissions":[]}`)
	root.expectStatus(201, "POST users", `{"name":"me","role":"`+cmp.Or(role, "viewer")+`"}`)
	root.expectStatus(201, "POST servers", `{"name":"Desk","url":"`+serverURL+`"}`)
	root.expectStatus(201, "POST connections", `{"name":"key","type":"bearer","origins":["`+serverURL+`"],"secret":{"token":"0123456789"}}`)
	root.applyWorkflow(echoWorkflow)
	root.applyWorkflow(callWorkflow, "close", "close", "server: Desk")
	root.expectStatus(200, "POST workflows/close/enable", "")
	run := func(body string) httpResponse {
		return root.expectStatus(200, "POST workflows/close/runs?wait=true", body)
	}
	ended := run(`{"env":"development"}`).getField("id")
	replacer := strings.NewReplacer(
		"$URL", serverURL, "$ENDED", ended, "$FROZEN", root.sendRequest("GET runs/"+ended+"/timeline", "").getField("steps.0.frozen"),
		"$WAITING", run("").getField("id"), "$FIRST", run("").getField("approvals.0.id"), "$SECOND", run("").getField("approvals.0.id"),
		"$TOKEN", root.expectStatus(201, "POST tokens", `{"user":"me"}`).getField("id"),
	)
	if role == "" {
		return root.withCookieJar(), replacer
	}
	return root.withToken(root.expectStatus(201, "POST tokens", `{"user":"me"`+scope+`}`).getField("secret")), replacer
}
