package httpapi

import (
	"reflect"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/approval"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/host/internal/history"
	"github.com/mcpblock/mcpblock/host/internal/model"
	"github.com/mcpblock/mcpblock/host/internal/trigger"
	"github.com/mcpblock/mcpblock/host/internal/vault"
	"github.com/mcpblock/mcpblock/host/internal/vault/oauth"
	"github.com/mcpblock/mcpblock/host/internal/workflow"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

const schemaPrefix = "#/components/schemas/"

func init() {
	huma.NewError, huma.DefaultArrayNullable = newInputError, false
}

func newAPIConfig() huma.Config {
	schemas := huma.NewMapRegistry(schemaPrefix, getSchemaName)
	registerEnum(schemas, access.Permissions...)
	registerEnum(schemas, runstore.Statuses...)
	registerEnum(schemas, workflow.OneBlock, workflow.ManyBlocks)
	registerEnum(schemas, runstore.FreezeStep, runstore.DiscoveryStep, runstore.TurnStep, runstore.OutputStep)
	registerEnum(schemas, approval.Statuses...)
	registerEnum(schemas, trigger.Reasons...)
	registerEnum(schemas, history.Statuses...)
	registerEnum(schemas, host.ProtectedWrite, host.AlwaysRequired, host.RepeatOfUnknownOutcome, host.PossibleRepeatAfterRestore)
	registerEnum(schemas, host.Runs, host.Asks, host.Refuses, host.NotListed)
	registerEnum(schemas, node.Auto, node.Read, node.Write)
	registerEnum(schemas, node.ByEnvironment, node.Always, node.Never)
	registerEnum(schemas, node.Starting, node.Running, node.Stopped, registry.Disabled)
	registerEnum(schemas, registry.Active, registry.Inactive, registry.Failing)
	registerEnum(schemas, registry.All, registry.None, registry.Selected, registry.Except)
	registerEnum(schemas, registry.Added, registry.Changed, registry.Removed, registry.EffectDowngraded)
	registerEnum(schemas, registry.NoAuth, vault.Bearer, vault.APIKey, vault.Basic, vault.OAuth)
	registerEnum(schemas, oauth.AuthorizationCode, oauth.ClientCredentials)
	registerEnum(schemas, schema.Actions...)
	registerEnum(schemas, schema.Text, schema.LongText, schema.URL, schema.Number, schema.Integer, schema.Boolean, schema.Choice,
		schema.List, schema.Tools, schema.Pairs, schema.Object, schema.JSON, schema.Connection, schema.Server)
	schemas.RegisterTypeAlias(reflect.TypeFor[time.Duration](), reflect.TypeFor[nanoseconds]())
	schemas.RegisterTypeAlias(reflect.TypeFor[model.Message](), reflect.TypeFor[string]()) // only in a hidden field

	return huma.Config{
		OpenAPI: &huma.OpenAPI{
			OpenAPI: "3.1.0",
			Info: &huma.Info{Title: "mcpblock", Version: "1", Description: "A route's x-permissions lists the permissions that open it; any one is enough. " +
				"The operation may ask for more, depending on what it is given."},
			Components: &huma.Components{Schemas: schemas, SecuritySchemes: map[string]*huma.SecurityScheme{
				"token":   {Type: "http", Scheme: "bearer", Description: "An API token."},
				"login":   {Type: "apiKey", In: "cookie", Name: cookieName, Description: "Set by logging in. The port, if the address has one, is added to its name."},
				"webhook": {Type: "http", Scheme: "bearer", Description: "A webhook trigger's secret."},
			}},
		},
		Formats:       map[string]huma.Format{"application/json": {Marshal: encodeJSON, Unmarshal: decodeJSON}},
		DefaultFormat: "application/json",
	}
}

// addOpenAPIMetadata adds the tag, security requirements, permissions and error response of r.
func (r *route) addOpenAPIMetadata(document *huma.OpenAPI) {
	group, _, _ := strings.Cut(strings.TrimPrefix(r.Path, "/api/v1")[1:], "/")
	r.Tags = []string{group}
	r.Security = map[authMethod][]map[string][]string{
		authNone: {{}}, authLoginOrToken: {{"token": {}}, {"login": {}}}, authWebhookSecret: {{"webhook": {}}},
	}[r.auth]
	if r.Extensions == nil {
		r.Extensions = map[string]any{}
	}
	r.Extensions["x-permissions"] = append([]access.Permission{}, r.anyOf...)
	if r.Responses == nil {
		r.Responses = map[string]*huma.Response{}
	}
	r.Responses["default"] = newJSONResponse[problem](document, "Error")
}

func newJSONResponse[T any](document *huma.OpenAPI, description string) *huma.Response {
	body := document.Components.Schemas.Schema(reflect.TypeFor[T](), true, "")
	return &huma.Response{Description: description, Content: map[string]*huma.MediaType{"application/json": {Schema: body}}}
}

// schemaNames renames the types whose Go names are clear only beside their package's.
var schemaNames = map[string]string{
	"approval.Status": "ApprovalStatus",
	"trigger.Reason":  "SkipReason",
	"runstore.Report": "RunReport", "runstore.Status": "RunStatus",
	"registry.Auth": "ServerAuth", "registry.Change": "ServerChange", "registry.Detail": "ServerDetail", "registry.Draft": "ServerDraft",
	"registry.Kind": "DifferenceKind", "health.Report": "ServerReport", "registry.Settings": "ServerSettings",
	"registry.Status": "ServerStatus", "registry.Summary": "ServerSummary", "registry.Tool": "ServerTool",
	"registry.Imported": "ImportedServer", "registry.Pasted": "PastedServer",
	"host.Status": "CallStatus", "host.Tool": "FrozenTool",
	"node.Approval": "ApprovalMode", "node.Error": "Failure",
	"oauth.Grant": "OAuthGrant", "oauth.Settings": "OAuthSettings",
	"configimport.Connection": "ImportedConnection", "configimport.Imported": "ImportedBlocks",
	"schema.Action": "RemedyAction", "schema.Kind": "FieldKind",
	"settings.Change": "SettingsChange",
	"vault.Change":    "ConnectionChange", "vault.Type": "AuthType",
	"workflow.Traits":  "NodeTraits",
	"repository.Draft": "WorkflowDraft", "repository.Parsed": "ParsedWorkflow",
	"repository.Stored": "StoredWorkflow", "repository.Summary": "WorkflowSummary",
}

func getSchemaName(t reflect.Type, hint string) string {
	if name, ok := schemaNames[strings.TrimPrefix(t.String(), "*")]; ok {
		return name
	}
	if strings.HasPrefix(t.Name(), "Page[") {
		return getSchemaName(t.Field(0).Type.Elem(), "") + "Page"
	}
	return huma.DefaultSchemaNamer(t, hint)
}

// registerEnum registers a named schema that lists the values of string type T.
func registerEnum[T ~string](schemas huma.Registry, values ...T) {
	enumSchema := &huma.Schema{Type: huma.TypeString}
	for _, value := range values {
		enumSchema.Enum = append(enumSchema.Enum, string(value))
	}
	enumSchema.PrecomputeMessages()
	schemas.Map()[getSchemaName(reflect.TypeFor[T](), "")] = enumSchema
	schemas.RegisterTypeAlias(reflect.TypeFor[T](), reflect.TypeFor[enum[T]]())
}

type enum[T any] string

func (enum[T]) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Ref: schemaPrefix + getSchemaName(reflect.TypeFor[T](), "")}
}

type nanoseconds int64

func (nanoseconds) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Type: huma.TypeInteger, Format: "nanoseconds"}
}
