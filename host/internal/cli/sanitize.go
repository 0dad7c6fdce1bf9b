package cli

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"unicode"
	"unicode/utf16"
)

// sanitizingWriter escapes terminal control characters. Each write must contain whole UTF-8 sequences.
type sanitizingWriter struct {
	mu sync.Mutex
	w  io.Writer
}

func (h *sanitizingWriter) Write(p []byte) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	_, err := io.WriteString(h.w, escapeControlChars(strings.ReplaceAll(string(p), "\r\n", "\n"), false))
	return len(p), err
}

// escapeControlChars replaces control and bidirectional characters with JSON escapes. escapeInvisible also escapes
// format characters, such as joiners, which prose needs but which must be visible in an argument under review.
func escapeControlChars(text string, escapeInvisible bool) string {
	needsEscape := func(r rune) bool {
		if r < unicode.MaxASCII {
			return r < ' ' && r != '\n' && r != '\t'
		}
		return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || escapeInvisible && unicode.In(r, unicode.Cf, unicode.Zl, unicode.Zp)
	}
	text = strings.ToValidUTF8(text, "\uFFFD")
	if !strings.ContainsFunc(text, needsEscape) {
		return text
	}
	var escaped strings.Builder
	for _, r := range text {
		if !needsEscape(r) {
			escaped.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		}
	}
	return escaped.String()
}

// truncateLine collapses text to one line of at most width characters, so that it cannot spoof other output.
func truncateLine(text string, width int) string {
	line := []rune(strings.Join(strings.Fields(fmt.Sprintf("%.*s", 8*width, text)), " "))
	if len(line) > width {
		return string(line[:width-1]) + "…"
	}
	return string(line)
}
