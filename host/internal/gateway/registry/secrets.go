package registry

import (
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpblock/mcpblock/host/internal/vault"
	"github.com/mcpblock/mcpblock/internal/secretscan"
	"github.com/mcpblock/mcpblock/schema"
)

// Headers are stored in plaintext, and URLs are displayed to those who may edit the server, so secrets are extracted from
// both. A false positive only makes a value write-only.

const (
	// redactionMarker replaces a secret in a URL.
	redactionMarker = secretscan.RedactionMarker
	// fullURLKey is the key of the unredacted URL in a remote server's secrets.
	fullURLKey = "url"
	// minSecretLength is the minimum length at which an ambiguous value is treated as a secret.
	minSecretLength = 8
)

var (
	nonSecretHeaderPattern = compileLazily(`(?i)(?:agent|version|language|region|site|workspace|project|tenant|team|org|organization|tools|toolsets|readonly)(?:-id)?$`)
	queryParamPattern      = compileLazily(`[?&]([^=&]*)=([^&]*)`)
)

// redactURL returns the URL with likely secrets in its path and query redacted, and those secrets.
func redactURL(address string) (redacted string, secrets []string) {
	found := findURLKeys(address)
	for _, match := range queryParamPattern().FindAllStringSubmatchIndex(address, -1) {
		if secretscan.IsLikelySecretName(address[match[2]:match[3]]) {
			found = append(found, lastGroupSpan(match))
		}
	}
	redacted = replaceSpans(address, found, func(secret string) string {
		secrets = append(secrets, secret)
		if decoded, err := url.QueryUnescape(secret); err == nil && decoded != secret {
			secrets = append(secrets, decoded)
		}
		return redactionMarker
	})
	return redacted, secrets
}

// extractURLSecrets moves a new URL that contains a secret to the vault and keeps the redacted form for display. An
// OAuth URL is not redacted: sign-in needs all of it, and the OAuth token is the secret.
func (p *plan) extractURLSecrets(diagnostics *schema.Diagnostics) {
	s, usesOAuth := p.next, p.auth != nil && p.auth.Type == vault.OAuth
	if s.URL == p.old.URL && (!s.URLRedacted || !usesOAuth) {
		return
	}
	if strings.Contains(s.URL, redactionMarker) {
		diagnostics.Errorf("url", "has %s in place of a secret; give the whole URL again", redactionMarker)
	}
	redacted, secrets := redactURL(s.URL)
	if s.URLRedacted = len(secrets) > 0 && !usesOAuth; s.URLRedacted {
		p.variables, s.URL = map[string]string{fullURLKey: s.URL}, redacted
	}
}

// checkHeaders rejects headers that probably contain a secret. The mcp-tool block rejects the definite cases.
func (p *plan) checkHeaders(diagnostics *schema.Diagnostics) {
	for _, name := range slices.Sorted(maps.Keys(p.next.Headers)) {
		value := p.next.Headers[name]
		if len(value) >= minSecretLength && !nonSecretHeaderPattern().MatchString(name) && (secretscan.IsLikelySecretName(name) || secretscan.ContainsRandomToken(value)) {
			diagnostics.ErrorfWithRemedy("headers."+name, schema.NewRemedy(schema.UseAPIKey, "header", name), "looks like a secret, and headers are stored in plaintext")
		}
	}
}

// extractRemoteSecrets moves the secrets in a draft's URL and headers into its Auth.
// known are values that are certainly secrets.
func (d *Draft) extractRemoteSecrets(known []string) error {
	address, err := url.Parse(d.URL)
	if err != nil { // it quotes the URL
		return schema.Diagnostics{{Path: "url", Message: "is not a valid URL"}}
	}
	isKnown := func(text string) bool {
		return slices.ContainsFunc(known, func(secret string) bool { return strings.Contains(text, secret) })
	}
	if redacted, _ := redactURL("https://host" + address.Path); isKnown(redacted) {
		return schema.Diagnostics{{Path: "url", Message: "has a secret in its path that cannot be detected automatically, so it would be displayed in plaintext; " +
			"use the service's URL that accepts a token in a header"}}
	}
	secret := vault.Secret{Headers: map[string]string{}, Query: map[string]string{}}
	var public []string
	for pair := range strings.SplitSeq(address.RawQuery, "&") {
		name, value, _ := strings.Cut(pair, "=")
		if decoded, err := url.QueryUnescape(value); err == nil {
			value = decoded
		}
		if value != "" && (secretscan.IsLikelySecretName(name) || secretscan.ContainsRandomToken(value) || isKnown(value)) {
			secret.Query[name] = value
		} else {
			public = append(public, pair)
		}
	}
	maps.DeleteFunc(d.Headers, func(name, value string) bool {
		name = http.CanonicalHeaderKey(name)
		if name == "Accept" || name == "Content-Type" {
			return true // the protocol sets them
		}
		// An unrecognized header is treated as a secret.
		if secretscan.IsLikelySecretName(name) || isKnown(value) || len(value) >= minSecretLength && !nonSecretHeaderPattern().MatchString(name) {
			secret.Headers[name] = value
		}
		return secret.Headers[name] != ""
	})

	user, keys := address.User, len(secret.Headers)+len(secret.Query)
	password, _ := user.Password()
	scheme, token, _ := strings.Cut(secret.Headers["Authorization"], " ")
	switch {
	case user == nil && keys == 0:
		return nil
	case user == nil && keys == 1 && strings.EqualFold(scheme, "Bearer"):
		d.Auth = &Auth{Type: vault.Bearer, Secret: vault.Secret{Token: token}}
	case keys == 0:
		d.Auth = &Auth{Type: vault.Basic, Secret: vault.Secret{User: user.Username(), Password: password}}
	default:
		if user != nil && scheme == "" {
			secret.Headers["Authorization"] = "Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))
		}
		d.Auth = &Auth{Type: vault.APIKey, Secret: secret}
	}
	address.User, address.RawQuery = nil, strings.Join(public, "&")
	d.URL = address.String()
	return nil
}
