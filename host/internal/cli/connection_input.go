package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/vault"
	"github.com/mcpblock/mcpblock/host/internal/vault/oauth"
)

// connectionFlags are the flags that add and edit share.
type connectionFlags struct {
	cmd               *cobra.Command
	values            vault.Connection
	oauth             oauth.Settings
	clientCredentials bool
	privateKey        string
}

var (
	limitFlags  = []string{"env", "role"}
	secretFlags = []string{"origin", "header", "query", "user"}
	oauthFlags  = []string{"url", "authorization-url", "token-url", "client-id", "client-secret", "private-key", "client-metadata-url", "scope", "client-credentials"}
)

func newConnectionFlags(cmd *cobra.Command) *connectionFlags {
	f, flags := &connectionFlags{cmd: cmd}, cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&f.values.Origins, "origin", nil, "a `URL` whose scheme, host and port may be sent the secret; repeatable")
	flags.StringSliceVar(&f.values.Limits.Environments, "env", nil, "limit it to the environments with these `names`; empty for any")
	flags.StringSliceVar(&f.values.Limits.Roles, "role", nil, "limit it to the roles with these `names`; empty for any")
	flags.StringArrayVar(&f.values.Headers, "header", nil, "api-key: the `name` of a header that carries a key; repeatable, with one key per line of input")
	flags.StringArrayVar(&f.values.Query, "query", nil, "api-key: the `name` of a query parameter that carries a key")
	flags.StringVar(&f.values.User, "user", "", "basic: the user `name`")
	flags.StringVar(&f.oauth.URL, "url", "", "oauth: the MCP server's `URL`, from which the rest is discovered")
	flags.StringVar(&f.oauth.AuthorizationURL, "authorization-url", "", "oauth: the authorization endpoint's `URL`, instead of discovery")
	flags.StringVar(&f.oauth.TokenURL, "token-url", "", "oauth: the token endpoint's `URL`, instead of discovery")
	flags.StringVar(&f.oauth.ClientID, "client-id", "", "oauth: the `id` of a client that you registered")
	flags.BoolVar(&f.values.Confidential, "client-secret", false, "oauth: read that client's secret from standard input or a prompt")
	flags.StringVar(&f.privateKey, "private-key", "", "oauth: a PEM `file` with that client's key, instead of a secret")
	flags.StringVar(&f.oauth.ClientMetadataURL, "client-metadata-url", "", "oauth: the `URL` of a client ID metadata document that you publish")
	flags.StringArrayVar(&f.oauth.Scopes, "scope", nil, "oauth: `scopes` to request, instead of those that the server suggests")
	flags.BoolVar(&f.clientCredentials, "client-credentials", false, "oauth: use the client credentials grant, with no user sign-in")
	cmd.MarkFlagsMutuallyExclusive("client-secret", "private-key")
	return f
}

func (f *connectionFlags) hasChanged(names ...string) bool {
	return slices.ContainsFunc(names, f.cmd.Flags().Changed)
}

func (f *connectionFlags) onlyLimitsChanged() bool {
	return f.hasChanged(limitFlags...) && !f.hasChanged(secretFlags...) && !f.hasChanged(oauthFlags...)
}

// applyToConnection returns n with its settings overridden by the flags that were set.
func (f *connectionFlags) applyToConnection(n vault.Connection) vault.Connection {
	if f.hasChanged("origin") {
		n.Origins = f.values.Origins
	}
	if f.hasChanged("env") {
		n.Limits.Environments = f.values.Limits.Environments
	}
	if f.hasChanged("role") {
		n.Limits.Roles = f.values.Limits.Roles
	}
	if f.hasChanged("header", "query") {
		n.Headers, n.Query = f.values.Headers, f.values.Query
	}
	n.User = cmp.Or(f.values.User, n.User)
	if !f.hasChanged(oauthFlags...) {
		return n
	}
	s := *cmp.Or(n.OAuth, &oauth.Settings{})
	for flag, field := range map[string]*string{
		"url": &s.URL, "authorization-url": &s.AuthorizationURL, "token-url": &s.TokenURL,
		"client-id": &s.ClientID, "client-metadata-url": &s.ClientMetadataURL,
	} {
		if f.hasChanged(flag) {
			*field = f.cmd.Flag(flag).Value.String()
		}
	}
	if f.hasChanged("scope") {
		s.Scopes = f.oauth.Scopes
	}
	if f.hasChanged("client-credentials") {
		s.Grant = map[bool]oauth.Grant{true: oauth.ClientCredentials, false: oauth.AuthorizationCode}[f.clientCredentials]
	}
	n.OAuth = &s
	n.Confidential = f.values.Confidential || s.Grant == oauth.ClientCredentials || n.Confidential && !f.hasChanged("client-id")
	return n
}

// readConnectionSecret reads the secret that n's type and settings require.
func (c *cli) readConnectionSecret(ctx context.Context, n vault.Connection, privateKeyFile string) (s vault.Secret, err error) {
	s.User = n.User
	switch {
	case len(n.Headers)+len(n.Query) > 0:
		s.Headers, s.Query, err = c.readAPIKeys(ctx, n.Headers, n.Query)
	case n.Type == vault.APIKey:
		err = apperror.Invalid.Errorf("type api-key requires --header NAME or --query NAME")
	case n.Type == vault.Bearer:
		s.Token, err = c.readSecretText(ctx, "Token: ")
	case n.Type == vault.Basic && n.User == "":
		err = apperror.Invalid.Errorf("type basic requires --user NAME")
	case n.Type == vault.Basic:
		s.Password, err = c.readSecretText(ctx, "Password: ")
	case privateKeyFile != "":
		var pem []byte
		pem, err = c.readFile(privateKeyFile)
		s.PrivateKey = string(pem)
	case n.Confidential:
		if s.ClientSecret, err = c.readSecretText(ctx, "Client secret: "); err == nil && s.ClientSecret == "" {
			err = apperror.Invalid.Errorf("the client secret is empty; provide it on standard input, or set --private-key")
		}
	}
	return s, err
}

// readAPIKeys reads a key for each of headerNames, then queryNames: one per prompt, or one per line of standard input.
func (c *cli) readAPIKeys(ctx context.Context, headerNames, queryNames []string) (headers, query map[string]string, err error) {
	names := slices.Concat(headerNames, queryNames)
	var keys []string
	for _, name := range names {
		text, err := c.readSecretText(ctx, name+": ")
		if err != nil {
			return nil, nil, err
		}
		if keys = append(keys, text); !isTerminal(c.stdin) {
			keys = strings.Split(strings.TrimSpace(text), "\n")
			break
		}
	}
	if len(keys) != len(names) {
		return nil, nil, apperror.Invalid.Errorf("standard input must have one line for each --header and then each --query: %d, not %d", len(names), len(keys))
	}
	headers, query = map[string]string{}, map[string]string{}
	for i, name := range names {
		if i < len(headerNames) {
			headers[name] = keys[i]
		} else {
			query[name] = keys[i]
		}
	}
	return headers, query, nil
}

// readSecretText reads a secret, decodes it according to its byte-order mark, if any, and trims trailing newlines.
func (c *cli) readSecretText(ctx context.Context, prompt string) (string, error) {
	text, err := c.readSecret(ctx, prompt)
	if err == nil {
		text, _, err = transform.String(unicode.BOMOverride(transform.Nop), text)
	}
	return strings.TrimRight(text, "\r\n"), err
}
