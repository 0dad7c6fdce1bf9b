package httpapi_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/gateway"
	"github.com/mcpblock/mcpblock/host/internal/httpapi"
	"github.com/mcpblock/mcpblock/host/internal/telemetry"
	"github.com/mcpblock/mcpblock/internal/testing/check"
)

var update = flag.Bool("update", false, "rewrite openapi.json")

// newServerWithoutDatabase returns a server for requests that do not access the database.
func newServerWithoutDatabase(o httpapi.Options) *httpapi.Server {
	o.URL, o.Metrics = cmp.Or(o.URL, &url.URL{Scheme: "http", Host: "localhost"}), telemetry.NewMetrics(nil)
	return httpapi.New(&app.App{Gateway: &gateway.Gateway{}, Log: slog.New(slog.DiscardHandler)}, o)
}

// fetchOpenAPIDocument returns the indented OpenAPI document that the server generates.
func fetchOpenAPIDocument(t *testing.T) []byte {
	t.Helper()
	server := newServerWithoutDatabase(httpapi.Options{})
	recorder := httptest.NewRecorder()
	server.ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, "http://localhost/api/v1/openapi.json", nil))
	var indented bytes.Buffer
	if err := json.Indent(&indented, recorder.Body.Bytes(), "", "  "); err != nil || recorder.Code != http.StatusOK {
		t.Fatalf("status %d, %v: %s", recorder.Code, err, recorder.Body)
	}
	return indented.Bytes()
}

func TestOpenAPI_MatchesCommittedDocument(t *testing.T) {
	t.Parallel()
	expected := fetchOpenAPIDocument(t)
	if *update {
		if err := os.WriteFile("openapi.json", expected, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile("openapi.json"); err != nil || !bytes.Equal(got, expected) {
		t.Errorf("openapi.json is stale (%v); run: go test ./host/internal/httpapi -run OpenAPI -update", err)
	}
}

// listOperations returns every operation of the document by its id.
func listOperations(t *testing.T) map[string]operation {
	all := map[string]operation{}
	for path, methods := range gjson.GetBytes(fetchOpenAPIDocument(t), "paths").Map() {
		for method, o := range methods.Map() {
			all[o.Get("operationId").Str] = operation{strings.ToUpper(method), path, o}
		}
	}
	return all
}

type operation struct {
	method, path string
	gjson.Result
}

func TestRoutes_DeclareAccessRules(t *testing.T) {
	t.Parallel()
	var anonymousRoutes []string
	for id, o := range listOperations(t) {
		if len(o.Get("security").Array()) == 0 || !o.Get("x-permissions").IsArray() {
			t.Errorf("%s has no access rule", id)
		}
		if len(o.Get("security.0").Map()) == 0 {
			anonymousRoutes = append(anonymousRoutes, id)
		}
	}
	slices.Sort(anonymousRoutes)
	check.Equal(t, "routes that need no login", strings.Join(anonymousRoutes, " "), "finishSignIn getHealth getOpenAPI getSession login logout setup")
}

// Clients are generated from these names, which derive from Go identifiers. Each line has a schema and its properties.
func TestOpenAPI_KeepsReleasedSchemaNames(t *testing.T) {
	t.Parallel()
	schemas := gjson.GetBytes(fetchOpenAPIDocument(t), "components.schemas").Map()
	for line := range strings.Lines(string(check.Must(os.ReadFile("testdata/released-schemas.txt")))) {
		names := strings.Fields(line)
		schema, found := schemas[names[0]]
		if !found {
			t.Errorf("the schema %s is missing; pin its name in schemaNames", names[0])
			continue
		}
		for _, property := range names[1:] {
			if !schema.Get("properties." + gjson.Escape(property)).Exists() {
				t.Errorf("the schema %s is missing the property %s", names[0], property)
			}
		}
	}
}
