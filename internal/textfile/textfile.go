// Package textfile decodes user-written text files. Its errors are [schema.Diagnostics] with a line number, and
// never quote the file, which may hold secrets.
package textfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mcpblock/mcpblock/schema"
)

// Decode returns data, of at most limit bytes, as UTF-8 with no byte-order mark and LF line endings.
func Decode(data []byte, limit int) ([]byte, schema.Diagnostics) {
	if len(data) > limit {
		return nil, ErrorAtLine(0, "the file is larger than the limit of %d MiB", limit>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, ErrorAtLine(0, "%v", err)
	}
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	lineNumber := 0
	for line := range bytes.Lines(text) {
		if lineNumber++; !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, ErrorAtLine(lineNumber, "this is not UTF-8 text; save the file as UTF-8")
		}
	}
	return text, nil
}

// NoBreakSpaceHint is the error message for U+00A0, which is indistinguishable from a space.
const NoBreakSpaceHint = "the line has a no-break space, as in text copied from a web page; replace it with an ordinary space"

// maxBrackets prevents a stack overflow in hujson, which has no recursion limit.
const maxBrackets = 100_000

// StandardizeJSON replaces comments and trailing commas in text with spaces, preserving line numbers.
func StandardizeJSON(text []byte) ([]byte, schema.Diagnostics) {
	if json.Valid(text) {
		return text, nil
	}
	if bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > maxBrackets {
		return nil, ErrorAtLine(0, "not valid JSON, or too many arrays and objects for JSON with comments")
	}
	// A web page indents with no-break spaces.
	var normalized []byte
	for line := range bytes.Lines(text) {
		indent := len(line) - len(bytes.TrimLeft(line, " \t\u00a0"))
		normalized = append(append(normalized, bytes.ReplaceAll(line[:indent], []byte("\u00a0"), []byte(" "))...), line[indent:]...)
	}
	standard, err := hujson.Standardize(append(normalized, '\n'))
	if err != nil {
		return nil, diagnoseSyntaxError(text, err)
	}
	if !json.Valid(standard) {
		return nil, ErrorAtLine(0, "the JSON is nested too deeply")
	}
	return standard, nil
}

func diagnoseSyntaxError(text []byte, err error) schema.Diagnostics {
	var line, column int
	_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d:", &line, &column)
	lines := bytes.Split(bytes.TrimRight(text, "\n"), []byte("\n"))
	line = min(max(line, 1), len(lines))
	cause := errors.Unwrap(err).Error()
	switch literal, isLiteral := strings.CutPrefix(cause, "invalid literal: "); {
	case bytes.ContainsAny(lines[line-1], "“”"):
		cause = `replace the curly quotes with straight ones (")`
	case strings.Contains(cause, `'\u00a0'`):
		cause = NoBreakSpaceHint
	case isLiteral && strings.HasPrefix(literal, `"`) && strings.Contains(literal, `\`):
		cause = `a string has an unescaped backslash; in a Windows path write each one twice, as in "C:\\Work"`
	case isLiteral:
		cause = "a value is malformed; a string must be in double quotes, on one line"
	}
	return ErrorAtLine(line, "not valid JSON at column %d: %s", column, cause)
}

// ErrorAtLine returns one diagnostic at line, or for the whole file if line is 0.
func ErrorAtLine(line int, format string, args ...any) schema.Diagnostics {
	return schema.Diagnostics{{Line: line, Message: fmt.Sprintf(format, args...)}}
}
