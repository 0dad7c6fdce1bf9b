package secretscan

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// RedactionMarker replaces a key in a URL.
const RedactionMarker = "***"

var (
	urlPathPattern    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)https?://[^/?\s]+([^\s"']*)`) })
	urlSegmentPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[?&][^=&]*=([^&]*)|([^/?&]+)`) })
)

// FindURLKeys returns the start and end index of each path segment and query value that contains a random token, in the
// URLs within text.
func FindURLKeys(text string) (spans [][2]int) {
	if !ContainsRandomToken(text) { // avoids the patterns for an ordinary URL
		return nil
	}
	for _, urlMatch := range urlPathPattern().FindAllStringSubmatchIndex(text, -1) {
		offset := urlMatch[2]
		for _, match := range urlSegmentPattern().FindAllStringSubmatchIndex(text[offset:urlMatch[3]], -1) {
			// Exactly one group participates, and the other's indexes are -1.
			if start, end := offset+max(match[2], match[4]), offset+max(match[3], match[5]); ContainsRandomToken(text[start:end]) {
				spans = append(spans, [2]int{start, end})
			}
		}
	}
	return spans
}

// RedactURLKeys returns rawURL with [RedactionMarker] for each key that [FindURLKeys] finds, and those keys, both
// escaped and unescaped. A digest is appended as a fragment, so that URLs with different keys stay different; a key is
// too long to be guessed from it. A URL without a key is returned unchanged.
func RedactURLKeys(rawURL string) (redacted string, keys []string) {
	copied := 0
	for _, span := range FindURLKeys(rawURL) {
		key := rawURL[span[0]:span[1]]
		redacted, copied, keys = redacted+rawURL[copied:span[0]]+RedactionMarker, span[1], append(keys, key)
		if unescaped, err := url.PathUnescape(key); err == nil && unescaped != key {
			keys = append(keys, unescaped)
		}
	}
	if keys == nil {
		return rawURL, nil
	}
	digest := sha256.Sum256([]byte(rawURL))
	return fmt.Sprintf("%s%s#%x", redacted, rawURL[copied:], digest[:8]), keys
}

// ListPossibleKeys returns the words of a URL or an argument that have 6 or more characters, including a digit. Unlike
// [ContainsRandomToken] it accepts UUIDs and ordinary ids, so use it only where a false positive is harmless.
func ListPossibleKeys(text string) []string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`/\?&=#:;,@"'(){}`, r) })
	return slices.DeleteFunc(words, func(word string) bool { return len(word) < 6 || !strings.ContainsAny(word, "0123456789") })
}
