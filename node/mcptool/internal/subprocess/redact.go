package subprocess

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpblock/mcpblock/internal/secretscan"
	"github.com/mcpblock/mcpblock/node"
)

// minRedactedLength is the length below which an argument is more likely to match unrelated output than to be a secret.
const minRedactedLength = 3

// redactCommandLine masks the variables of c in the program's output, and replaces each argument value by its position.
// The output becomes part of an error, which is stored and shown to users who may not see the command line.
func redactCommandLine(c *node.Command, output string) string {
	output = node.Mask{}.With(c.ListSecrets()...).Text(output)
	labels := map[string]string{} // by value
	for i, arg := range c.Args {
		value := arg
		if strings.HasPrefix(arg, "-") {
			_, value, _ = strings.Cut(arg, "=")
		}
		for _, part := range append(secretscan.ListPossibleKeys(arg), value) {
			if len(part) >= minRedactedLength {
				labels[strings.ToValidUTF8(part, "")] = fmt.Sprintf("[argument %d]", i+1)
			}
		}
	}
	if len(labels) == 0 {
		return output
	}
	var alternatives []string
	for _, value := range slices.SortedFunc(maps.Keys(labels), func(a, b string) int { return len(b) - len(a) }) {
		alternatives = append(alternatives, regexp.QuoteMeta(value))
	}
	// The last alternative consumes other words whole, and the longest match wins, so no part of a word is replaced.
	pattern, err := regexp.Compile(strings.Join(append(alternatives, `[[:alnum:]]+`), "|"))
	if err != nil {
		return "[output omitted: the arguments are too long to redact]"
	}
	pattern.Longest()
	return pattern.ReplaceAllStringFunc(output, func(match string) string {
		if label, isArgument := labels[match]; isArgument {
			return label
		}
		return match
	})
}
