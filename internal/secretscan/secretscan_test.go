package secretscan_test

import (
	"testing"

	"github.com/mcpblock/mcpblock/internal/secretscan"
)

func TestSecretNames_MatchByConfidenceLevel(t *testing.T) {
	// Each level is also every level below it.
	const nonSecret, mentioned, likely, definite = 0, 1, 2, 3
	for name, level := range map[string]int{
		"Authorization": definite, "X-Api-Key": definite, "access_token": definite, "--pass": definite, "x-auth": definite, "clientSecret2": definite,
		"X-Site-Key": likely, "GITHUB_PAT": likely, "exaKey": likely, "--db-pwd": likely,
		"--token-file": mentioned, "secretValue": mentioned, "your key here": mentioned,
		"": nonSecret, "--": nonSecret, "compat": nonSecret, "bypass": nonSecret, "author": nonSecret, "keyboard": nonSecret, "PATH": nonSecret,
	} {
		got := [...]bool{secretscan.ContainsSecretName(name), secretscan.IsLikelySecretName(name), secretscan.IsDefiniteSecretName(name)}
		if expected := [...]bool{level >= mentioned, level >= likely, level >= definite}; got != expected {
			t.Errorf("%q: got %v, expected %v", name, got, expected)
		}
	}
}

func TestRandomToken_MatchesKeysOnly(t *testing.T) {
	for text, expected := range map[string]bool{
		"/s/MzY4YjQ0ZTEtOWI3Yy00ZDFmLWE2/mcp":  true,
		"sk-0123456789abcdef0123456789abcdef":  true,
		"550e8400-e29b-41d4-a716-446655440000": false,
		"my-team-2026-knowledge-base":          false,
		"modelcontextprotocolservers":          false,
	} {
		if got := secretscan.ContainsRandomToken(text); got != expected {
			t.Errorf("%q: got %v", text, got)
		}
	}
}
