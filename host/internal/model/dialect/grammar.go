package dialect

import (
	"math"
	"strings"
)

// maxGrammarRepetitions is the largest length or item count that llama.cpp compiles.
const maxGrammarRepetitions = 1999

// describeUncompilableRules moves into the description the rules that llama.cpp cannot compile
// to a grammar. One such rule fails the whole request, or turns off the grammar for every tool.
func (s *shape) describeUncompilableRules() {
	if s.hasKey("pattern") && !isCompilablePattern(s.getLeaf("pattern").Str) {
		s.describeKeywords("pattern")
	}
	for _, key := range []string{"minLength", "maxLength", "minItems", "maxItems"} {
		if s.getLeaf(key).Num > maxGrammarRepetitions {
			s.describeKeywords(key)
		}
	}
	for _, key := range []string{"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"} {
		if math.Abs(s.getLeaf(key).Num) >= math.MaxInt64 {
			s.describeKeywords(key)
		}
	}
}

// isCompilablePattern requires both anchors, and no escape sequence.
func isCompilablePattern(pattern string) bool {
	return strings.HasPrefix(pattern, "^") && strings.HasSuffix(pattern, "$") && !strings.Contains(pattern, `\`)
}
