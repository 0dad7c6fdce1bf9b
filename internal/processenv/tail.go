package processenv

import (
	"slices"
	"strings"
	"sync"
)

const (
	maxBufferBytes = 32 << 10 // far above maxOutputBytes, so that a secret is complete when it is masked
	maxOutputBytes = 2 << 10
)

// Tail is a writer that retains only the last bytes written. It is safe for concurrent use.
type Tail struct {
	mu        sync.Mutex
	buffer    []byte
	truncated bool // the oldest bytes were discarded
}

// Write never fails or blocks, so a subprocess never stalls on its output.
func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.buffer = append(t.buffer, p...)
	if len(t.buffer) > 2*maxBufferBytes {
		t.buffer, t.truncated = slices.Clone(t.buffer[len(t.buffer)-maxBufferBytes:]), true
	}
	return len(p), nil
}

// FormatErrorSuffix returns the last lines as a suffix for an error message, or "" if there are none. mask is applied
// before truncation.
func (t *Tail) FormatErrorSuffix(mask func(string) string) string {
	t.mu.Lock()
	text, truncated := string(t.buffer), t.truncated
	t.mu.Unlock()
	skipBytes := 0
	if truncated { // text may begin with the suffix of a secret, which mask cannot match
		skipBytes = len(mask(text[:len(text)/2]))
	}
	text = mask(text)
	text = strings.TrimSpace(text[min(skipBytes, len(text)):])
	if text == "" {
		return ""
	}
	if len(text) > maxOutputBytes {
		text = "…" + text[len(text)-maxOutputBytes:]
	}
	return "; last output:\n" + strings.ToValidUTF8(text, "")
}
