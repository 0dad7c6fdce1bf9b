package registry

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpblock/mcpblock/internal/secretscan"
)

// Arguments are displayed to those who may edit the server, so their secrets are extracted into variables.

// argSecretPrefix starts the name of a variable that exists only for an argument.
const argSecretPrefix = "ARG_SECRET_"

func compileLazily(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

var (
	// labelPattern finds the name in --token=x, API_KEY=x, "Authorization: Bearer x" and {"apiKey":"x"}.
	labelPattern = compileLazily(`([\w-]+)(?:":\s*"|=|:\s*)(?i:bearer |basic |token )?`)
	// userinfoPattern finds the secret in db://user:x@host and https://x@host.
	userinfoPattern = compileLazily(`://[^/@:\s]*:([^/\s]+)@|https?://([^/@:\s]+)@`)
	// bareValuePattern matches a value without a secret name: a whole argument, flag value or header value.
	bareValuePattern = compileLazily(`^(?:[\w-]+(?:=|: ?))?([\w+=-]+|eyJ[\w.-]+)$`)
)

// extractArgumentSecrets replaces the secrets in args by references to new variables, which it returns.
func extractArgumentSecrets(args, taken []string) map[string]string {
	extracted := map[string]string{}
	n := 0
	addReference := func(value string) string {
		for {
			n++
			if name := fmt.Sprint(argSecretPrefix, n); !slices.Contains(taken, name) {
				extracted[name] = value
				return formatReference(name)
			}
		}
	}
	previous := ""
	for i, arg := range args {
		args[i] = replaceSpans(arg, findArgumentSecrets(previous, arg), addReference)
		previous = arg
	}
	return extracted
}

func formatReference(variable string) string { return "${" + variable + "}" }

// refersTo reports whether an argument refers to a variable.
func (c *Command) refersTo(variable string) bool {
	return slices.ContainsFunc(c.Args, func(arg string) bool { return strings.Contains(arg, formatReference(variable)) })
}

// span is a byte range in a string.
type span struct{ start, end int }

// lastGroupSpan returns the span of the last capture group that participated in match.
func lastGroupSpan(match []int) span {
	for len(match) > 2 && match[len(match)-1] < 0 {
		match = match[:len(match)-2]
	}
	return span{match[len(match)-2], match[len(match)-1]}
}

// replaceSpans skips spans that are empty, overlap an earlier span entirely or already refer to a variable.
func replaceSpans(text string, spans []span, with func(string) string) string {
	slices.SortStableFunc(spans, func(a, b span) int { return a.start - b.start })
	var out strings.Builder
	end := 0
	for _, s := range spans {
		if s.start = max(s.start, end); s.start < s.end && !strings.Contains(text[s.start:s.end], "${") {
			out.WriteString(text[end:s.start] + with(text[s.start:s.end]))
			end = s.end
		}
	}
	return out.String() + text[end:]
}

func findArgumentSecrets(previous, arg string) (found []span) {
	takesSecret := strings.HasPrefix(previous, "-") && !strings.HasPrefix(previous, "--no-") && !strings.Contains(previous, "=") && secretscan.IsLikelySecretName(previous)
	isFlag := strings.HasPrefix(arg, "--") || strings.HasPrefix(arg, "-") && len(arg) < minSecretLength
	if takesSecret && !isFlag {
		return []span{{0, len(arg)}}
	}
	for _, match := range labelPattern().FindAllStringSubmatchIndex(arg, -1) {
		if name := lastGroupSpan(match); secretscan.IsLikelySecretName(arg[name.start:name.end]) {
			found = append(found, span{match[1], match[1] + valueLength(arg[:match[0]], arg[match[0]:match[1]], arg[match[1]:])})
		}
	}
	for _, match := range userinfoPattern().FindAllStringSubmatchIndex(arg, -1) {
		found = append(found, lastGroupSpan(match))
	}
	found = append(found, findURLKeys(arg)...)
	// An extracted value is hidden from editors, so skip single-case values such as digests and directory names.
	if match := bareValuePattern().FindStringSubmatchIndex(arg); match != nil {
		if value := arg[match[2]:]; secretscan.ContainsRandomToken(value) && value != strings.ToLower(value) && value != strings.ToUpper(value) {
			found = append(found, lastGroupSpan(match))
		}
	}
	return found
}

// valueLength returns the length of label's value at the start of rest. It takes the shortest possible value, so that
// the remainder of a pasted command stays visible for review.
func valueLength(before, label, rest string) int {
	delimiters := "&; \t\n"
	switch {
	case strings.HasSuffix(label, `"`):
		delimiters = `"`
	case before == "" && strings.HasPrefix(label, "-"):
		delimiters = ""
	case before == "":
		delimiters = " \t\n"
	case strings.HasSuffix(before, ";"):
		delimiters = ";"
	}
	if end := strings.IndexAny(rest, delimiters); end >= 0 {
		return end
	}
	return len(rest)
}

// findURLKeys finds the path segments and query values that look like keys, in the URLs within text.
func findURLKeys(text string) (found []span) {
	for _, key := range secretscan.FindURLKeys(text) {
		found = append(found, span{key[0], key[1]})
	}
	return found
}
