package vault

import (
	"encoding/base64"
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// maxSecretBytes is the size in bytes of the longest value that a connection holds.
const maxSecretBytes = 16 << 10

const byteOrderMark = '\uFEFF'

// Secret is the part of a connection that can be written but never read back.
// Each type of connection takes only its own fields.
type Secret struct {
	// Token is for [Bearer].
	Token string `json:"token,omitempty"`
	// Headers and Query are for [APIKey]: each maps a header or query parameter name to its value.
	Headers map[string]string `json:"headers,omitempty"`
	Query   map[string]string `json:"query,omitempty"`
	// User and Password are for [Basic].
	User     string `json:"user,omitempty"`
	Password string `json:"password,omitempty"`
	// ClientSecret, or a PrivateKey in PEM, is for an [OAuth] client that has one.
	ClientSecret string `json:"clientSecret,omitempty"`
	PrivateKey   string `json:"privateKey,omitempty"`
}

// String redacts the secret in case it is logged accidentally.
func (Secret) String() string { return "secret" }

// normalize strips the whitespace and byte order marks that editors and shells add to values. Its diagnostics never
// include a value.
func (s Secret) normalize(t Type, diagnostics *schema.Diagnostics) Secret {
	for _, field := range []struct {
		name           string
		connectionType Type
		isSet          bool
	}{
		{"token", Bearer, s.Token != ""}, {"headers", APIKey, len(s.Headers) > 0}, {"query", APIKey, len(s.Query) > 0},
		{"user", Basic, s.User != ""}, {"password", Basic, s.Password != ""},
		{"clientSecret", OAuth, s.ClientSecret != ""}, {"privateKey", OAuth, s.PrivateKey != ""},
	} {
		if field.isSet && field.connectionType != t {
			diagnostics.Errorf("secret."+field.name, "is for a connection of type %s, not %s", field.connectionType, t)
		}
	}
	switch t {
	case Bearer:
		if scheme, token, ok := strings.Cut(trimSpace(s.Token), " "); ok && strings.EqualFold(scheme, "Bearer") {
			s.Token = token
		}
		s.Token = normalizeValue(diagnostics, "secret.token", s.Token)
	case APIKey:
		if len(s.Headers)+len(s.Query) == 0 {
			diagnostics.Errorf("secret", "an API key requires a header name or a query parameter name")
		}
		s.Headers, s.Query = normalizeHeaders(diagnostics, s.Headers), normalizeQuery(diagnostics, s.Query)
	case Basic:
		// Spaces may be part of a password.
		if s.Password = strings.TrimRight(strings.TrimPrefix(s.Password, string(byteOrderMark)), "\r\n"); s.Password == "" {
			diagnostics.Errorf("secret.password", "is empty")
		}
		checkValue(diagnostics, "secret.password", s.Password)
		if s.User = normalizeValue(diagnostics, "secret.user", s.User); strings.Contains(s.User, ":") {
			diagnostics.Errorf("secret.user", "must not contain a colon")
		}
	case OAuth:
		s.ClientSecret, s.PrivateKey = trimSpace(s.ClientSecret), trimSpace(s.PrivateKey)
		checkValue(diagnostics, "secret.clientSecret", s.ClientSecret)
	}
	return s
}

func normalizeHeaders(diagnostics *schema.Diagnostics, input map[string]string) map[string]string {
	reserved := []string{"Accept", "Connection", "Content-Length", "Content-Type", "Host", "Transfer-Encoding", "Upgrade"}
	headers := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(input)) {
		canonical := http.CanonicalHeaderKey(name)
		switch {
		case !httpguts.ValidHeaderFieldName(name): // perhaps "Name: secret", so not quoted
			diagnostics.Errorf("secret.headers", "a header name must be a single token such as X-Api-Key, without its value")
		case slices.Contains(reserved, canonical), strings.HasPrefix(canonical, "Mcp-"):
			diagnostics.Errorf("secret.headers."+name, "is set by the protocol and cannot be used for an API key")
		case headers[canonical] != "":
			diagnostics.Errorf("secret.headers."+name, "is specified more than once")
		default:
			headers[canonical] = normalizeValue(diagnostics, "secret.headers."+name, input[name])
		}
	}
	return headers
}

func normalizeQuery(diagnostics *schema.Diagnostics, input map[string]string) map[string]string {
	query := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(input)) {
		if !httpguts.ValidHeaderFieldName(name) {
			diagnostics.Errorf("secret.query", "a query parameter name must be a single token such as api_key, without its value")
			continue
		}
		query[name] = normalizeValue(diagnostics, "secret.query."+name, input[name])
	}
	return query
}

func normalizeValue(diagnostics *schema.Diagnostics, path, value string) string {
	if value = trimSpace(value); value == "" {
		diagnostics.Errorf(path, "is empty")
	}
	checkValue(diagnostics, path, value)
	return value
}

func checkValue(diagnostics *schema.Diagnostics, path, value string) {
	switch {
	case len(value) > maxSecretBytes:
		diagnostics.Errorf(path, "is longer than %d bytes", maxSecretBytes)
	case !utf8.ValidString(value):
		diagnostics.Errorf(path, "is not valid UTF-8")
	case strings.ContainsFunc(value, unicode.IsControl):
		diagnostics.Errorf(path, "contains a line break or a control character, which is invalid in an HTTP request")
	}
}

func trimSpace(s string) string {
	return strings.TrimFunc(s, func(r rune) bool { return r == byteOrderMark || unicode.IsSpace(r) })
}

// toCredential converts s to a request credential, for any type except [OAuth].
func (s Secret) toCredential(t Type, origins []string) node.Credential {
	switch t {
	case Bearer:
		return newAuthorizationCredential(origins, "Bearer", s.Token)
	case Basic:
		c := newAuthorizationCredential(origins, "Basic", base64.StdEncoding.EncodeToString([]byte(s.User+":"+s.Password)))
		c.Secrets = append(c.Secrets, s.Password)
		return c
	}
	c := node.Credential{Origins: origins, Headers: s.Headers, Query: s.Query}
	c.Secrets = slices.AppendSeq(slices.Collect(maps.Values(s.Headers)), maps.Values(s.Query))
	for _, value := range s.Headers {
		// A server may echo "Token abc" as "abc", and the cookie "id=abc" likewise.
		if i := strings.IndexAny(value, " ="); i >= 0 && strings.Trim(value[i:], " =") != "" {
			c.Secrets = append(c.Secrets, value[i+1:])
		}
	}
	slices.Sort(c.Secrets)
	return c
}

func newAuthorizationCredential(origins []string, scheme, token string) node.Credential {
	return node.Credential{Origins: origins, Headers: map[string]string{"Authorization": scheme + " " + token}, Secrets: []string{token}}
}
