package oauth

import (
	"cmp"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

// maxScopes limits the number of server-requested scopes that a connection stores.
const maxScopes = 200

// Challenge holds the parameters of a server's Bearer challenge.
type Challenge struct {
	// Metadata is the URL of the server's protected resource metadata.
	Metadata string   `json:"metadata,omitempty"`
	Scopes   []string `json:"scopes,omitempty"`
	// Error is the server's reason, such as "invalid_token" or "insufficient_scope".
	Error string `json:"-"`
}

// ParseChallenge parses WWW-Authenticate headers. Invalid input yields the zero Challenge.
func ParseChallenge(headers ...string) Challenge {
	challenges, _ := oauthex.ParseWWWAuthenticate(headers)
	for _, c := range challenges {
		if c.Scheme == "bearer" {
			return Challenge{Metadata: c.Params["resource_metadata"], Scopes: strings.Fields(c.Params["scope"]), Error: c.Params["error"]}
		}
	}
	return Challenge{}
}

// Merge returns the union of the scopes of c and later, with the most recent metadata URL.
func (c Challenge) Merge(later Challenge) Challenge {
	scopes := mergeScopes(c.Scopes, later.Scopes)
	return Challenge{Metadata: cmp.Or(later.Metadata, c.Metadata), Scopes: scopes[:min(len(scopes), maxScopes)]}
}

func mergeScopes(lists ...[]string) []string {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}
