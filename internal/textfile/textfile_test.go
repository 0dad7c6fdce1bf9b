package textfile_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/textfile"
	"github.com/mcpblock/mcpblock/schema"
)

const sizeLimit = 1 << 20

// assertRejected checks that a call returned no text and one error at line, which contains message and no secret.
func assertRejected(t *testing.T, text []byte, diagnostics schema.Diagnostics, line int, message string) {
	t.Helper()
	if text != nil || len(diagnostics) != 1 || diagnostics.Err() == nil {
		t.Fatalf("got the text %.100q and the diagnostics %q, expected only one error", text, diagnostics)
	}
	check.Equal(t, "line", diagnostics[0].Line, line)
	check.Contains(t, diagnostics[0].Message, message)
	check.NotContains(t, diagnostics[0].Message, "s3cr3t")
}

func TestDecode_NormalizesEncodingAndLineEndings(t *testing.T) {
	for name, c := range map[string]struct{ data, expected string }{
		"empty":             {"", ""},
		"UTF-8":             {"é\n世界", "é\n世界"},
		"UTF-8 with a BOM":  {"\ufeffé\n", "é\n"},
		"UTF-16LE":          {"\xff\xfe\xe9\x00\r\x00\n\x00", "é\n"},
		"UTF-16BE":          {"\xfe\xff\x00\xe9\x00\n", "é\n"},
		"CRLF":              {"a\r\nb\r\n", "a\nb\n"},
		"CR without LF":     {"a\rb", "a\rb"},
		"size at the limit": {strings.Repeat("a", sizeLimit), strings.Repeat("a", sizeLimit)},
	} {
		t.Run(name, func(t *testing.T) {
			text, diagnostics := textfile.Decode([]byte(c.data), sizeLimit)
			check.NoError(t, diagnostics.Err())
			if string(text) != c.expected {
				t.Errorf("got %.100q, expected %.100q", text, c.expected)
			}
		})
	}
}

func TestDecode_RejectsInvalidInput(t *testing.T) {
	for name, c := range map[string]struct {
		data    string
		line    int
		message string
	}{
		"size above the limit": {strings.Repeat("a", sizeLimit+1), 0, "limit of 1 MiB"},
		"Latin-1":              {"a\r\nb\ns3cr3t \xe9\n", 3, "not UTF-8"},
		"NUL byte":             {"a\ns3cr3t\x00", 2, "not UTF-8"},
		"UTF-16 without a BOM": {"a\x00b\x00", 1, "not UTF-8"},
	} {
		t.Run(name, func(t *testing.T) {
			text, diagnostics := textfile.Decode([]byte(c.data), sizeLimit)
			assertRejected(t, text, diagnostics, c.line, c.message)
		})
	}
}

func TestStandardizeJSON_PreservesValuesAndLineNumbers(t *testing.T) {
	for name, c := range map[string]struct{ text, expected string }{
		"standard JSON":              {"{\n \"b\": 4611686018427387905,\n \"last\": 1.0}", `{"b":4611686018427387905,"last":1.0}`},
		"line comments":              {"// a\n{\n\"last\": 1} // b", `{"last":1}`},
		"block comment":              {"{/* a\nb */\n\"last\": 1}", `{"last":1}`},
		"trailing commas":            {"{\n\"last\": [1,],\n}", `{"last":[1]}`},
		"comment syntax in a string": {`{"last": "a//b/*c*/",}`, `{"last":"a//b/*c*/"}`},
		"no-break space indentation": {"{\n\u00a0 \u00a0\"last\": \"a\u00a0b\"}", "{\"last\":\"a\u00a0b\"}"},
	} {
		t.Run(name, func(t *testing.T) {
			standard, diagnostics := textfile.StandardizeJSON([]byte(c.text))
			check.NoError(t, diagnostics.Err())
			var compact bytes.Buffer
			check.NoError(t, json.Compact(&compact, standard))
			check.Equal(t, "JSON", compact.String(), c.expected)
			check.Equal(t, `line of the key "last"`, findLineNumber(string(standard), `"last"`), findLineNumber(c.text, `"last"`))
		})
	}
}

func findLineNumber(text, substring string) int {
	before, _, _ := strings.Cut(text, substring)
	return strings.Count(before, "\n") + 1
}

func TestStandardizeJSON_ReportsSyntaxErrors(t *testing.T) {
	for name, c := range map[string]struct {
		text    string
		line    int
		message string
	}{
		"empty":                  {"", 1, "not valid JSON"},
		"missing comma":          {"{\n\"a\": \"s3cr3t\"\n  \"b\": 1}", 3, "at column 3"},
		"unclosed object":        {"{\n\"a\": \"s3cr3t\"\n\n", 2, "unexpected EOF"},
		"curly quotes":           {"{\n“a”: “s3cr3t”}", 2, "curly quotes"},
		"no-break space":         {"{\n\"a\":\u00a0\"s3cr3t\"}", 2, textfile.NoBreakSpaceHint},
		"unescaped backslash":    {`{"a": "C:\s3cr3t"}`, 1, "unescaped backslash"},
		"unquoted string":        {`{"a": s3cr3t}`, 1, "must be in double quotes"},
		"line break in a string": {"{\"a\": \"s3cr3t\nb\"}", 1, "on one line"},
		"too many brackets":      {strings.Repeat("[", 100_001), 0, "too many arrays and objects"},
		"excessive nesting":      {strings.Repeat("[", 10_001) + strings.Repeat("]", 10_001), 0, "nested too deeply"},
	} {
		t.Run(name, func(t *testing.T) {
			text, diagnostics := textfile.StandardizeJSON([]byte(c.text))
			assertRejected(t, text, diagnostics, c.line, c.message)
		})
	}
}

func TestErrorAtLine_FormatsLocation(t *testing.T) {
	for line, expected := range map[int]string{0: "found 2 documents", 7: "line 7: found 2 documents"} {
		check.Equal(t, "error message", textfile.ErrorAtLine(line, "found %d documents", 2).Error(), expected)
	}
}
