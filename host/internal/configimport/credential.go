package configimport

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpblock/mcpblock/internal/secretscan"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// Connection is a connection that imported blocks refer to instead of an n8n credential.
type Connection struct {
	Name string `json:"name"`
	// Type is bearer, api-key, basic or oauth.
	Type    string   `json:"type"`
	Origins []string `json:"origins"`
	// Command adds it, and asks for the secret.
	Command string `json:"command"`

	source string // identifies the n8n credential, so that nodes that shared it share the connection
	flags  []string
}

// extractCredential removes any secret from the URL. Type is empty if the node needs no connection.
func (c *conversion) extractCredential() Connection {
	authentication := c.readEnum("authentication", "none", "bearerAuth", "headerAuth", "multipleHeadersAuth", "mcpOAuth2Api")
	parsedURL, err := url.Parse(c.params.URL)
	if err != nil || parsedURL.Hostname() == "" || parsedURL.Scheme != "http" && parsedURL.Scheme != "https" {
		if !c.rejected {
			c.rejectNode(c.node, "its URL does not start with http:// or https:// and a host")
		}
		return Connection{}
	}
	connection := Connection{Name: c.id, Origins: []string{node.Origin(c.params.URL)}, source: "node " + c.id}
	var kinds []string
	use := func(kind, key string) {
		kinds = append(kinds, kind)
		if reference := c.node.Get("credentials." + key); reference.Get("name").Str != "" {
			connection.Name = reference.Get("name").Str
			connection.source = key + " " + reference.Get("id").String() + " " + connection.Name
		}
	}
	switch authentication {
	case "bearerAuth":
		use("bearer", "httpBearerAuth")
	case "mcpOAuth2Api":
		use("oauth", "mcpOAuth2Api")
		connection.Origins = []string{c.params.URL} // OAuth discovery uses the full URL
	case "headerAuth", "multipleHeadersAuth":
		use("api-key", "http"+strings.ToUpper(authentication[:1])+authentication[1:])
		connection.flags = []string{"--header", "HEADER"}
		c.addDiagnostic(c.node, true, c.id, schema.NewRemedy(schema.NameHeaders), "an export does not name the credential's headers")
	}

	var query []string
	for pair := range strings.SplitSeq(parsedURL.RawQuery, "&") {
		if name, value, _ := strings.Cut(pair, "="); value != "" && secretscan.ContainsSecretName(name) {
			connection.flags, kinds = append(connection.flags, "--query", name), append(kinds, "api-key")
		} else {
			query = append(query, pair)
		}
	}
	if parsedURL.User != nil {
		user := "USER"
		if password, _ := parsedURL.User.Password(); password != "" { // a name on its own is a key
			user = parsedURL.User.Username()
		}
		connection.flags, kinds = append(connection.flags, "--user", user), append(kinds, "basic")
	}
	if clean := strings.Join(query, "&"); clean != parsedURL.RawQuery || parsedURL.User != nil {
		parsedURL.RawQuery, parsedURL.User = clean, nil
		c.params.URL, connection.source = parsedURL.String(), "node "+c.id
		c.addWarning(c.node, "the secret in its URL was removed; add it to the connection")
	}
	if secretscan.FindURLKeys(c.params.URL) != nil {
		c.rejected = true
		c.addDiagnostic(c.node, false, c.id, schema.NewRemedy(schema.RegisterServer), "was left out: its URL contains a key, and params are stored in plaintext")
	}
	if kinds = slices.Compact(kinds); len(kinds) > 1 {
		c.rejectNode(c.node, "it has credentials of two kinds, %s and %s, and a connection holds one", kinds[0], kinds[1])
	} else if len(kinds) == 1 {
		connection.Type = kinds[0]
	}
	return connection
}

var nonNamePattern = compileLazily(`[^\pL\pN]+`)

// addConnection returns the name of the connection for a credential, adding it if it is new.
func (e *export) addConnection(connection Connection) string {
	if connection.Type == "" {
		return ""
	}
	// An OAuth token is valid for one server only.
	i := slices.IndexFunc(e.Connections, func(c Connection) bool {
		return c.source == connection.source && (c.Type != "oauth" || c.Origins[0] == connection.Origins[0])
	})
	if i < 0 {
		name := []rune(nonNamePattern().ReplaceAllString(strings.ToLower(connection.Name), "-"))
		connection.Name = makeUniqueName(cmp.Or(strings.Trim(string(name[:min(len(name), 30)]), "-"), "n8n"), func(name string) bool {
			return slices.ContainsFunc(e.Connections, func(c Connection) bool { return c.Name == name })
		})
		i, e.Connections = len(e.Connections), append(e.Connections, connection)
	}
	c := &e.Connections[i]
	if !slices.Contains(c.Origins, connection.Origins[0]) {
		c.Origins = append(c.Origins, connection.Origins[0])
	}
	words := []string{"mcpblock", "connection", "add", c.Name, "--type", c.Type}
	for _, origin := range c.Origins {
		words = append(words, "--origin", origin)
	}
	c.Command = formatCommandLine(append(words, c.flags...))
	return c.Name
}

var shellSafePattern = compileLazily(`^[\pL\pN_./:-]+$`)

func formatCommandLine(words []string) string {
	for i, word := range words {
		if !shellSafePattern().MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(sanitizeText(word), "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}
