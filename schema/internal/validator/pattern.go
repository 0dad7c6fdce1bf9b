package validator

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// These bound one match by the backtracking engine. Its default stack limit would reject an ordinary pattern on
// a string of about 30 KB.
const (
	maxMatchTime  = time.Second
	maxMatchStack = 1 << 24 // slots
)

// compilePattern compiles a schema's regular expression. Go's linear-time engine is used wherever it agrees
// with JavaScript. The backtracking engine handles the rest: lookaround, backreferences, \uXXXX, large repeat
// counts, and \s, which in Go excludes Unicode spaces.
func (m *validationBudget) compilePattern(source string) (jsonschema.Regexp, error) {
	linear := supportsLinearEngine(source)
	if !linear || strings.Contains(strings.ToLower(source), `\s`) {
		options := regexp2.ECMAScript
		if strings.Contains(source, `\u{`) || strings.Contains(strings.ToLower(source), `\p{`) {
			options |= regexp2.Unicode
		}
		if re, err := regexp2.Compile(source, options, regexp2.OptionMaxBacktrackingStackSize(maxMatchStack)); err == nil {
			re.MatchTimeout = maxMatchTime
			return backtrackingPattern{re, m}, nil
		} else if !linear {
			return nil, err
		}
	}
	re, err := regexp.Compile(source)
	return linearPattern{re, m}, err
}

// supportsLinearEngine reports whether Go's engine compiles source to a small program. It unrolls repeats, so a
// short pattern can need a huge one.
func supportsLinearEngine(source string) bool {
	tree, err := syntax.Parse(source, syntax.Perl)
	return err == nil && estimateProgramSize(tree) <= 600+4*len(source)
}

func estimateProgramSize(re *syntax.Regexp) int {
	size := 1
	if re.Op == syntax.OpLiteral {
		size = len(re.Rune)
	}
	for _, sub := range re.Sub {
		size += estimateProgramSize(sub) * max(1, re.Min, re.Max)
	}
	return size
}

type linearPattern struct {
	*regexp.Regexp
	budget *validationBudget
}

func (p linearPattern) MatchString(text string) bool {
	p.budget.consumeStep()
	if len(text) < 1024 {
		return p.Regexp.MatchString(text)
	}
	return p.MatchReader(budgetedReader{strings.NewReader(text), p.budget})
}

// budgetedReader lets the budget abort a match partway through a long string.
type budgetedReader struct {
	*strings.Reader
	budget *validationBudget
}

func (t budgetedReader) ReadRune() (rune, int, error) {
	if t.Len()%1024 < 4 {
		t.budget.checkLimits()
	}
	return t.Reader.ReadRune()
}

type backtrackingPattern struct {
	*regexp2.Regexp
	budget *validationBudget
}

func (p backtrackingPattern) MatchString(text string) bool {
	p.budget.checkLimits()
	matched, err := p.Regexp.MatchString(text)
	if err != nil {
		panic(validationAbort{errBudgetExceeded}) // returning false would make an enclosing "not" accept the value
	}
	return matched
}
