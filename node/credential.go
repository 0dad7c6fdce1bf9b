package node

import (
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"
)

// Credential is a connection's secret in the form that a request carries it.
// It never holds a refresh token.
type Credential struct {
	// Origins is the allowlist of destinations, each in the format that [Origin] returns.
	Origins []string
	Headers map[string]string
	Query   map[string]string
	// Secrets are the values to mask wherever a server echoes them: the bare
	// token, key or password.
	Secrets []string
}

// String hides the secret from a log line that prints a credential by mistake.
func (Credential) String() string { return "credential" }

// Empty reports whether the credential adds nothing to a request.
func (c Credential) Empty() bool { return len(c.Headers) == 0 && len(c.Query) == 0 }

// Equal reports whether two credentials make the same request.
func (c Credential) Equal(d Credential) bool {
	return maps.Equal(c.Headers, d.Headers) && maps.Equal(c.Query, d.Query)
}

// Allows reports whether the credential may be sent to rawURL.
func (c Credential) Allows(rawURL string) bool {
	origin := Origin(rawURL)
	return c.Empty() || origin != "" && slices.Contains(c.Origins, origin)
}

// Origin returns the scheme, host and port of an http or https URL, in lower case and without a default port.
// It returns "" for any other rawURL.
func Origin(rawURL string) string {
	u, err := url.Parse(rawURL)
	if err != nil || u.Hostname() == "" {
		return ""
	}
	defaultPort, ok := map[string]string{"http": "80", "https": "443"}[u.Scheme]
	if !ok {
		return ""
	}
	host := net.JoinHostPort(strings.ToLower(u.Hostname()), u.Port())
	return u.Scheme + "://" + strings.TrimSuffix(strings.TrimSuffix(host, ":"), ":"+defaultPort)
}
