// Package secretscan detects secret names and values heuristically.
package secretscan

import (
	"slices"
	"strings"
	"unicode"
)

var (
	// secretSuffixes are long enough not to match the end of a name by accident.
	secretSuffixes = []string{
		"authorization", "authentication", "token", "secret", "password", "passwd", "passphrase", "credential", "credentials", "jwt", "bearer",
		"apikey", "appkey", "applicationkey", "accesskey", "authkey", "adminkey", "secretkey", "privatekey", "licensekey", "subscriptionkey", "functionskey",
	}
	// secretWords must match a whole word, or "compat" and "bypass" would match.
	secretWords = []string{"key", "xkey", "cookie", "sig", "pat", "pwd", "pass"}
)

// IsDefiniteSecretName reports whether a header, parameter, flag or variable with this name carries a secret with enough
// confidence to reject it.
func IsDefiniteSecretName(name string) bool {
	letters := strings.Join(splitWords(name), "")
	return slices.Contains(secretWords, letters) || strings.HasSuffix(letters, "auth") ||
		slices.ContainsFunc(secretSuffixes, func(suffix string) bool { return strings.HasSuffix(letters, suffix) })
}

// IsLikelySecretName is a broader [IsDefiniteSecretName], for callers where a false positive only redacts a value: X-Site-Key matches
// too.
func IsLikelySecretName(name string) bool {
	parts := splitWords(name)
	if len(parts) == 0 {
		return false
	}
	last := parts[len(parts)-1]
	return IsDefiniteSecretName(name) || slices.Contains(secretWords, last) || strings.HasSuffix(last, "key") || strings.HasSuffix(last, "cookie")
}

// ContainsSecretName reports whether text contains a secret name.
func ContainsSecretName(text string) bool {
	return slices.ContainsFunc(splitWords(text), func(word string) bool {
		return IsLikelySecretName(word) || slices.ContainsFunc(secretSuffixes, func(suffix string) bool { return strings.Contains(word, suffix) })
	})
}

func splitWords(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) })
}

// ContainsRandomToken reports whether text has a long run of letters and digits, as a key
// does. Words joined by dashes do not count, and so neither does a UUID.
func ContainsRandomToken(text string) bool {
	runs := strings.FieldsFunc(text, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("+=_-", r)
	})
	return slices.ContainsFunc(runs, func(run string) bool {
		return len(run) >= 24 && strings.ContainsAny(run, "0123456789") && strings.Count(run, "-")+strings.Count(run, "_") < len(run)/8
	})
}
