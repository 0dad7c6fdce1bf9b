package node

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// Images are not counted as text and have limits of their own.
const (
	MaxImageBytes = 5 << 20 // of base64, for one image
	MaxImages     = 8       // in one result
)

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// Fit returns the result as a model receives it: text and image parts only, in order, with structured content
// exactly once and a short placeholder for anything else. Its [Result.Text] is at most limit bytes, including
// the truncation notice. Fit is idempotent.
func (r Result) Fit(limit int) Result {
	truncated := Result{IsError: r.IsError, CutFrom: r.CutFrom, Content: make([]Part, 0, len(r.Content)+1)}
	images := 0
	for _, p := range r.Content {
		if kind := p.detectImageType(); images < MaxImages && kind != "" {
			images++
			truncated.Content = append(truncated.Content, Part{Type: ImagePart, Data: newlineRemover.Replace(p.Data), MIMEType: kind})
		} else if text := p.renderText(); text != "" {
			truncated.Content = append(truncated.Content, Part{Type: TextPart, Text: text})
		}
	}
	if len(r.Structured) > 0 && !r.textContainsStructured() {
		truncated.Content = append(truncated.Content, Part{Type: TextPart, Text: strings.ToValidUTF8(string(r.Structured), "\uFFFD")})
	}
	return truncated.truncateText(limit)
}

var newlineRemover = strings.NewReplacer("\r", "", "\n", "")

// detectImageType returns the sniffed MIME type of p.Data if every provider accepts it, or else "". An invalid
// or mislabelled image would fail the whole model request.
func (p Part) detectImageType() string {
	if !strings.HasPrefix(p.MIMEType, "image/") || len(p.Data) > MaxImageBytes {
		return ""
	}
	data, err := base64.StdEncoding.DecodeString(p.Data)
	if kind := http.DetectContentType(data); err == nil && slices.Contains(imageTypes, kind) {
		return kind
	}
	return ""
}

func (p Part) renderText() string {
	switch {
	case p.Type == TextPart:
		return p.Text
	case p.Type == LinkPart:
		return "[link: " + joinNonEmpty(" ", p.Name, p.URI, p.MIMEType, p.Text) + "]"
	case p.Type == ResourcePart && p.Data == "":
		return "[resource: " + p.URI + "]\n" + p.Text
	case p.Data == "":
		return "[" + joinNonEmpty(", ", string(p.Type), p.URI, p.MIMEType) + ": not shown]"
	default:
		size := fmt.Sprint(base64.StdEncoding.DecodedLen(len(p.Data)), " bytes")
		return "[" + joinNonEmpty(", ", string(p.Type), p.URI, p.MIMEType, size) + ": not shown]"
	}
}

func joinNonEmpty(sep string, words ...string) string {
	return strings.Join(slices.DeleteFunc(words, func(w string) bool { return w == "" }), sep)
}

// textContainsStructured reports whether the text parts already hold the structured content.
// Servers mirror it whole, or wrap a bare value in an object of one key and
// send that value as text, one part for each item if it is a list.
func (r Result) textContainsStructured() bool {
	var texts []string
	for _, p := range r.Content {
		if p.Type == TextPart {
			texts = append(texts, p.Text)
		}
	}
	if len(texts) == 0 {
		return false
	}
	// Each text and each candidate is made canonical at most once, since there may be thousands.
	canonical := sync.OnceValue(func() []string {
		all := make([]string, len(texts))
		for i, text := range texts {
			all[i] = string(CanonicalizeJSON([]byte(text)))
		}
		return all
	})
	inTexts := func(v gjson.Result) bool {
		if slices.Contains(texts, v.Raw) || v.Type == gjson.String && slices.Contains(texts, v.Str) {
			return true
		}
		return slices.Contains(canonical(), string(CanonicalizeJSON([]byte(v.Raw)))) ||
			v.IsArray() && slices.EqualFunc(v.Array(), canonical(), func(item gjson.Result, text string) bool {
				return string(CanonicalizeJSON([]byte(item.Raw))) == text || item.Type == gjson.String && string(CanonicalizeJSON([]byte(item.Str))) == text
			})
	}
	whole := gjson.ParseBytes(r.Structured)
	if inTexts(whole) {
		return true
	}
	values := whole.Get("@values").Array()
	return whole.IsObject() && len(values) == 1 && inTexts(values[0])
}

func (r Result) truncateText(limit int) Result {
	size := -1
	for _, p := range r.Content {
		if p.Type == TextPart {
			size += len(p.Text) + len("\n")
		}
	}
	if size <= limit {
		return r
	}
	r.CutFrom = max(r.CutFrom, size)
	notice := truncateUTF8(fmt.Sprintf("[result cut to %d bytes; the full size is %d bytes]", limit, r.CutFrom), limit)
	remainingBytes := limit - len(notice)
	kept := r.Content[:0]
	for _, p := range r.Content {
		if p.Type == TextPart {
			text := truncateUTF8(p.Text, remainingBytes-len("\n"))
			remainingBytes -= len(p.Text) + len("\n")
			if text == "" {
				continue
			}
			p.Text = strings.Clone(text) // releases the original string's memory
		}
		kept = append(kept, p)
	}
	kept = append(kept, Part{Type: TextPart, Text: notice})
	r.Content = slices.Clone(kept)
	return r
}

// truncateUTF8 returns at most n bytes of s, ending at a rune boundary.
func truncateUTF8(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for n > 0 && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:max(n, 0)]
}
