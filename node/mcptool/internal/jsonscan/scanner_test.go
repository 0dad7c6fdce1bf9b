package jsonscan

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzUnquote compares string decoding with encoding/json.
func FuzzUnquote(f *testing.F) {
	for _, seed := range []string{
		``, `plain`, `eight by eight bytes, \"and\" a tail\\`, `\/\b\f\n\r\t`, `caf\u00e9 café \ud83d\ude00 \uD83D`, `\ud800\u0041\udc00\ud800\n`,
		"\xff\xc3(\xa2\xdc\xa0 and more", "a raw\ttab in a long text", `\x`, `\u12`, `\u+123`, `\`, `\u0000`, `#!][ ~` + "\x7f",
	} {
		f.Add(seed)
	}
	replacements := regexp.MustCompile("\uFFFD+") // one for a run of bad bytes, or one for each
	f.Fuzz(func(t *testing.T, body string) {
		input := `"` + body + `"`
		var expected string
		dec := json.NewDecoder(strings.NewReader(input))
		err := dec.Decode(&expected)
		got, rest, ok := unquoteString([]byte(input[1:]), make([]byte, len(input)-1))
		if ok != (err == nil) || ok && (len(rest) != len(input)-int(dec.InputOffset()) ||
			!utf8.ValidString(got) || replacements.ReplaceAllString(got, "\uFFFD") != replacements.ReplaceAllString(expected, "\uFFFD")) {
			t.Errorf("%q: got %q, %q, %v; expected %q, %v", input, got, rest, ok, expected, err)
		}
	})
}

var seedMessages = []string{
	`{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"a\n"},{"resource":{"uri":"u","blob":"AA"}},7],"structuredContent":{"a":[1e9]}}}`,
	`{"result":{"tools":[{"name":"a","inputSchema":{"type":"object"},"annotations":null},{}],"nextCursor":"x"},"id":1}`,
	`[{"id":1,"error":{"code":-1,"message":"no","data":[]}},{"jsonrpc":"2.0","id":"a","method":"ping"}]`,
	` { "id" : 1 , "result" : { "content" : [ ] , "isError" : true } } `,
	`{"id":1,"result":{"content":[1,]}}`, `{"id":1,"result":{"a":1,}}`, `{"id":1,"result":{"a" 1}}`, `{"id":1,"result":{1:1}}`, `{"id":1,"result":{"a":01}}`,
}

// FuzzScanner compares syntax validation with encoding/json.
func FuzzScanner(f *testing.F) {
	for _, seed := range seedMessages {
		f.Add([]byte(seed))
	}
	var walk func(*Scanner)
	walk = func(s *Scanner) {
		switch s.Peek() {
		case '{':
			for key := range s.Members() {
				if key != "id" { // which is left to be skipped
					walk(s)
				}
			}
		case '[':
			for range s.Items {
				walk(s)
			}
		default:
			s.ReadString()
		}
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		if len(message) > 5000 { // encoding/json has a limit on depth
			t.Skip()
		}
		s := New(message)
		defer s.Release()
		walk(s)
		if s.Peek(); (!s.invalid && len(s.rest) == 0) != json.Valid(message) {
			t.Errorf("%q: invalid = %v with %q left", message, s.invalid, s.rest)
		}
	})
}
