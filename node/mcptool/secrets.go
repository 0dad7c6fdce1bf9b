package mcptool

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/mcpblock/mcpblock/internal/secretscan"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// Params are stored and displayed in plaintext. These checks reject credentials in them, and never quote a value.

func (p *params) checkURL() (ds schema.Diagnostics) {
	serverURL, err := url.Parse(p.URL)
	if err != nil {
		return nil
	}
	if serverURL.User != nil {
		ds.ErrorfWithRemedy("url", p.newCredentialRemedy("basic"), "contains a user name or password, which belongs in a connection")
	}
	for pair := range strings.FieldsFuncSeq(serverURL.RawQuery, func(r rune) bool { return r == '&' || r == ';' }) {
		name, value, _ := strings.Cut(pair, "=")
		if name, _ = url.QueryUnescape(name); value != "" && secretscan.IsDefiniteSecretName(name) {
			ds.ErrorfWithRemedy("url", p.newCredentialRemedy("api-key", "query", name), "contains a credential in the query parameter %q, which belongs in a connection", name)
		}
	}
	return ds
}

func (p *params) checkHeaders() (ds schema.Diagnostics) {
	seen := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(p.Headers)) {
		path, canonical, value := "headers."+name, http.CanonicalHeaderKey(name), p.Headers[name]
		scheme, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(value)), " ")
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			ds.Errorf("headers", "has a name that is not a header name, which takes letters, digits and hyphens but no space or colon")
		case canonical == "Authorization" && scheme == "basic":
			ds.ErrorfWithRemedy(path, p.newCredentialRemedy("basic"), "is a credential, which belongs in a connection")
		case canonical == "Authorization" && (scheme == "bearer" || !strings.Contains(value, " ")):
			ds.ErrorfWithRemedy(path, p.newCredentialRemedy("bearer"), "is a credential, which belongs in a connection")
		case secretscan.IsDefiniteSecretName(name), strings.HasPrefix(strings.ToLower(value), "bearer "):
			ds.ErrorfWithRemedy(path, p.newCredentialRemedy("api-key", "header", name), "is a credential, which belongs in a connection")
		case isProtocolHeader(canonical):
			ds.Errorf(path, "is set by the protocol; remove it")
		case !httpguts.ValidHeaderFieldValue(value):
			ds.Errorf(path, "contains a line break or another control character")
		case seen[canonical]:
			ds.Errorf(path, "is given twice, in different case")
		}
		seen[canonical] = true
	}
	return ds
}

// quotesHeaderLine reports whether d.Path contains an invalid header name, which may be a whole header line with its
// secret. checkHeaders reports such a name without quoting it.
func quotesHeaderLine(d schema.Diagnostic) bool {
	name, isHeader := strings.CutPrefix(d.Path, "headers.")
	return isHeader && !httpguts.ValidHeaderFieldName(name)
}

// newCredentialRemedy returns the remedy that moves a credential to a connection of type connectionType.
func (p *params) newCredentialRemedy(connectionType string, extraParams ...string) *schema.Remedy {
	return schema.NewRemedy(schema.StoreCredential, append(extraParams, "type", connectionType, "origin", node.Origin(p.URL), "field", "connection")...)
}

func isProtocolHeader(header string) bool {
	switch header {
	case "Accept", "Accept-Encoding", "Connection", "Content-Encoding", "Content-Length", "Content-Type", "Expect", "Host",
		"Keep-Alive", "Last-Event-Id", "Proxy-Connection", "Te", "Trailer", "Transfer-Encoding", "Upgrade",
		"Mcp-Method", "Mcp-Name", "Mcp-Protocol-Version", "Mcp-Session-Id":
		return true
	}
	return strings.HasPrefix(header, "Mcp-Param-")
}
