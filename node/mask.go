package node

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"io"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpblock/mcpblock/schema"
)

const (
	// minSecretLength is the length below which masking a substring would corrupt ordinary text.
	minSecretLength = 8
	// minTokenLength is the length below which even a whole token is more likely ordinary text than the secret.
	minTokenLength  = 6
	maskPlaceholder = "[secret]"
)

// Mask hides secrets in what a server sends back, also where it has escaped them or encoded them in base64. A secret of
// 8 bytes or more is hidden anywhere, and one of 6 or 7 bytes where it is a whole token. The zero value hides nothing.
type Mask struct {
	// Each list is sorted longest first, so that a secret that contains another is fully masked.
	encodings []string // masked anywhere
	tokens    []string // masked as whole tokens
	base64    []string // the encodings that are also masked across the line breaks of a base64 text
}

// With returns a mask that hides these secrets too.
func (m Mask) With(secrets ...string) Mask {
	m = Mask{slices.Clone(m.encodings), slices.Clone(m.tokens), slices.Clone(m.base64)}
	for _, secret := range secrets {
		if len(secret) < minTokenLength {
			continue
		}
		minimal, _ := jsontext.AppendQuote(nil, secret)
		htmlSafe, _ := json.Marshal(secret)
		escaped := string(minimal[1 : len(minimal)-1])
		forms := []string{
			secret, escaped, strings.ReplaceAll(escaped, "/", `\/`), string(htmlSafe[1 : len(htmlSafe)-1]),
			url.QueryEscape(secret), url.QueryEscape(url.QueryEscape(secret)), url.PathEscape(secret),
		}
		if len(secret) < minSecretLength {
			m.tokens = append(m.tokens, forms...)
		} else {
			m.encodings = append(m.encodings, forms...)
		}
		for _, form := range listBase64Forms(secret) {
			m.base64 = append(m.base64, form)
			m.encodings = append(m.encodings, form, strings.ReplaceAll(form, "/", `\/`), url.QueryEscape(form))
		}
	}
	return Mask{sortLongestFirst(m.encodings), sortLongestFirst(m.tokens), sortLongestFirst(m.base64)}
}

func sortLongestFirst(values []string) []string {
	slices.SortFunc(values, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(values)
}

// Text returns s with its secrets hidden.
func (m Mask) Text(s string) string {
	if len(m.encodings) == 0 || len(s) < minTokenLength {
		return s
	}
	s = m.maskWrappedBase64(s)
	for _, encoding := range m.encodings {
		if strings.Contains(s, encoding) {
			s = strings.ReplaceAll(s, encoding, maskPlaceholder)
		}
	}
	for _, token := range m.tokens {
		s = maskToken(s, token)
	}
	return s
}

// Prefix masks text that arrives in fragments. It returns the start of s with its
// secrets hidden, and the rest, which may be the start of a secret. Prepend rest to the next fragment.
func (m Mask) Prefix(s string) (prefix, rest string) {
	end := len(s)
	if len(m.tokens) > 0 {
		end = findContextStart(s, end) // the next fragment may start with a token
	}
	for moved := true; moved; {
		moved = false
		for _, token := range m.tokens {
			if start := findTokenCut(s, token, end); start < end {
				end, moved = start, true
			}
		}
		for _, encoding := range m.encodings {
			// Move end before any occurrence, complete or not, that crosses it.
			for start := max(0, end-len(encoding)+1); start < end; start++ {
				if tail := s[start:]; strings.HasPrefix(tail, encoding) || strings.HasPrefix(encoding, tail) {
					end, moved = start, true
				}
			}
		}
	}
	return m.Text(s[:end]), s[end:]
}

// JSON returns raw with the secrets in its keys, strings and numbers hidden,
// however they are escaped. JSON that holds none is returned as it is.
func (m Mask) JSON(raw json.RawMessage) json.RawMessage {
	contains := func(encoding string) bool { return bytes.Contains(raw, []byte(encoding)) }
	if len(m.encodings) == 0 || !contains(`\`) && !slices.ContainsFunc(m.encodings, contains) && !slices.ContainsFunc(m.tokens, contains) {
		return raw
	}
	var out []byte
	copied := 0
	dec := jsontext.NewDecoder(bytes.NewBuffer(raw), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for {
		start := int(dec.InputOffset())
		token, err := dec.ReadToken()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return json.RawMessage(strconv.Quote(maskPlaceholder)) // unparsable JSON may contain a secret
		}
		text := token.String()
		if redacted := m.Text(text); redacted != text {
			start = len(raw) - len(bytes.TrimLeft(raw[start:], " \t\r\n,:"))
			out, _ = jsontext.AppendQuote(append(out, raw[copied:start]...), redacted)
			copied = int(dec.InputOffset())
		}
	}
	if out == nil {
		return raw
	}
	return append(out, raw[copied:]...)
}

// Result returns r with its secrets hidden.
func (m Mask) Result(r Result) Result {
	if len(m.encodings) == 0 {
		return r
	}
	r.Content = slices.Clone(r.Content)
	for i, p := range r.Content {
		r.Content[i] = Part{
			Type: PartType(m.Text(string(p.Type))), Text: m.Text(p.Text), Data: m.Text(p.Data),
			MIMEType: m.Text(p.MIMEType), URI: m.Text(p.URI), Name: m.Text(p.Name),
		}
	}
	r.Structured = m.JSON(r.Structured)
	if r.CutFrom > 0 {
		for i := range r.Content {
			r.Content[i].Text = m.trimPartialSecret(r.Content[i].Text)
		}
	}
	return r
}

// trimPartialSecret removes a secret's prefix from the end of text, which can remain if text was truncated
// before masking.
func (m Mask) trimPartialSecret(text string) string {
	const maxSafePrefixLength = 3
	end := len(text)
	for _, encoding := range slices.Concat(m.encodings, m.tokens) {
		for n := min(len(encoding), len(text)); n > maxSafePrefixLength; n-- {
			if strings.HasSuffix(text, encoding[:n]) {
				end = min(end, len(text)-n)
				break
			}
		}
	}
	return text[:end]
}

// Resource returns r with its secrets hidden.
func (m Mask) Resource(r Resource) Resource {
	r.URI, r.Name, r.Description, r.MIMEType = m.Text(r.URI), m.Text(r.Name), m.Text(r.Description), m.Text(r.MIMEType)
	return r
}

// Tool returns t with its secrets hidden.
func (m Mask) Tool(t Tool) Tool {
	// A short password such as "string" or "search" must not break a schema or rename a tool.
	structural := m
	structural.tokens = slices.DeleteFunc(slices.Clone(m.tokens), isLowercaseWord)
	return Tool{
		Name: structural.Text(t.Name), Title: m.Text(t.Title), Description: m.Text(t.Description),
		InputSchema: structural.JSON(t.InputSchema), OutputSchema: structural.JSON(t.OutputSchema), Annotations: structural.JSON(t.Annotations),
	}
}

// Error returns a copy of e with its secrets hidden.
func (m Mask) Error(e *Error) *Error {
	redacted := *e
	redacted.Message, redacted.Challenge = m.Text(e.Message), m.Text(e.Challenge)
	if e.Remedy != nil {
		redacted.Remedy = &schema.Remedy{Action: e.Remedy.Action, Params: maps.Clone(e.Remedy.Params)}
		for key, value := range e.Remedy.Params {
			redacted.Remedy.Params[key] = m.Text(value)
		}
	}
	return &redacted
}
