package node

import "strings"

// isWholeToken reads at most this many bytes before and after an occurrence.
const (
	maxLookbehind = len(`\u0020`)
	maxLookahead  = len(".0")
)

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// isAlphanumeric is false outside ASCII, because some scripts put no space between words.
func isAlphanumeric(c byte) bool { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z' }

func isLowercaseWord(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r < 'a' || r > 'z' })
}

// maskToken replaces each occurrence of token in s that is a whole token.
func maskToken(s, token string) string {
	var out strings.Builder
	copied := 0
	for offset := 0; ; {
		index := strings.Index(s[offset:], token)
		if index < 0 {
			break
		}
		start := offset + index
		end := start + len(token)
		if offset = start + 1; isWholeToken(s[:start], token, s[end:]) {
			out.WriteString(s[copied:start])
			out.WriteString(maskPlaceholder)
			copied, offset = end, end
		}
	}
	if copied == 0 {
		return s
	}
	out.WriteString(s[copied:])
	return out.String()
}

// isWholeToken reports whether token, between before and after, is not part of a longer word, a decimal number or
// maskPlaceholder.
func isWholeToken(before, token, after string) bool {
	first, last, n := token[0], token[len(token)-1], len(before)
	switch {
	case after != "" && isAlphanumeric(last) && isAlphanumeric(after[0]),
		n > 0 && isAlphanumeric(first) && isAlphanumeric(before[n-1]) && !endsWithEscape(before),
		len(after) > 1 && isDigit(first) && isDigit(last) && after[0] == '.' && isDigit(after[1]),
		n > 1 && isDigit(first) && isDigit(last) && before[n-1] == '.' && isDigit(before[n-2]):
		return false
	}
	return n == 0 || after == "" || before[n-1:]+token+after[:1] != maskPlaceholder
}

// endsWithEscape reports whether s ends with an escape sequence such as \n, \u0020 or %20, which separates tokens.
func endsWithEscape(s string) bool {
	n := len(s)
	return n >= 2 && s[n-2] == '\\' || n >= 3 && s[n-3] == '%' || n >= maxLookbehind && s[n-maxLookbehind:][:2] == `\u`
}

// findContextStart returns the index of the first byte that isWholeToken needs for an occurrence at start.
func findContextStart(s string, start int) int {
	index := start
	for index > max(0, start-maxLookbehind) && (isAlphanumeric(s[index-1]) || strings.IndexByte(`\%.[`, s[index-1]) >= 0) {
		index--
	}
	return index
}

// findTokenCut returns end, or a lower index if cutting s at end would separate an occurrence of token, complete or
// not, from its context.
func findTokenCut(s, token string, end int) int {
	for start := max(0, end-len(token)-maxLookahead+1); start < min(len(s), end+maxLookbehind); start++ {
		if tail := s[start:]; strings.HasPrefix(tail, token) || strings.HasPrefix(token, tail) {
			return min(end, findContextStart(s, start))
		}
	}
	return end
}
