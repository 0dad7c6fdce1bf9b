package node_test

import (
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/mcpblock/mcpblock/node"
)

var png = base64.StdEncoding.EncodeToString([]byte("\x89PNG\r\n\x1a\n and so on"))

func newTextParts(all ...string) (parts []node.Part) {
	for _, text := range all {
		parts = append(parts, node.Part{Type: node.TextPart, Text: text})
	}
	return parts
}

func TestFit_IncludesStructuredContentOnce(t *testing.T) {
	for _, c := range []struct {
		structured string
		content    []node.Part
		expected   string
	}{
		{`{"n":1}`, nil, `{"n":1}`},
		{`[1,2]`, nil, `[1,2]`},
		{`{"b":1,"a":2}`, newTextParts("{\n \"a\": 2.0, \"b\": 1}"), "{\n \"a\": 2.0, \"b\": 1}"},
		{`{"result":"hello"}`, newTextParts("hello"), "hello"},
		{`{"result":[1,"x"]}`, newTextParts("1", "x"), "1\nx"},
		{`{"n":1,"m":2}`, newTextParts("Found two."), "Found two.\n" + `{"n":1,"m":2}`},
		{`{"n":4611686018427387905}`, newTextParts(`{"n":4611686018427387904}`), `{"n":4611686018427387904}` + "\n" + `{"n":4611686018427387905}`},
	} {
		if got := (node.Result{Content: c.content, Structured: json.RawMessage(c.structured)}).Fit(1024).Text(); got != c.expected {
			t.Errorf("%s: got %q, expected %q", c.structured, got, c.expected)
		}
	}
}

// It would take minutes if each item were compared with the whole.
func TestFit_DeduplicatesLongArray(t *testing.T) {
	items := slices.Repeat([]string{`{"id": 1, "name": "bolt"}`}, 20000)
	result := node.Result{Content: newTextParts(items...), Structured: json.RawMessage(`{"result":[` + strings.ReplaceAll(strings.Join(items, ","), " ", "") + `]}`)}
	if got := result.Fit(1 << 20); len(got.Content) != len(items) {
		t.Errorf("%d parts", len(got.Content))
	}
}

func TestFit_PreservesOrderAndOmitsBase64FromText(t *testing.T) {
	truncated := node.Result{Content: []node.Part{
		{Type: node.TextPart, Text: "first"},
		{Type: node.ImagePart, MIMEType: "image/png", Data: png},
		{Type: node.AudioPart, MIMEType: "audio/wav", Data: png},
		{Type: node.LinkPart, URI: "file:///a.txt", Name: "a"},
		{Type: node.ResourcePart, URI: "file:///b.txt", Text: "inside"},
		{Type: node.ImagePart, MIMEType: "image/png", Data: "not base64!"},
		{Type: node.ImagePart, MIMEType: "image/png", Data: strings.Repeat("A", node.MaxImageBytes+4)},
		{Type: "hologram"},
		{Type: node.ImagePart, MIMEType: "image/png", Data: "aGVsbG8="},
		{Type: node.ImagePart, MIMEType: "image/jpeg", Data: png[:8] + "\n" + png[8:]},
	}}.Fit(1024)
	for i, expected := range []string{"first", "", "[audio, audio/wav", "file:///a.txt", "inside", "not shown", "not shown", "[hologram", "not shown", ""} {
		part := truncated.Content[i]
		if !strings.Contains(part.Text, expected) || strings.Contains(part.Text, png) || (part.Type == node.ImagePart) != (expected == "") ||
			expected == "" && (part.MIMEType != "image/png" || part.Data != png) {
			t.Errorf("part %d is %.100v", i, part)
		}
	}
}

func TestFit_RespectsLimit(t *testing.T) {
	_ = flag.Set("rapid.seed", "1")
	text := rapid.Custom(func(t *rapid.T) string {
		return strings.Repeat(rapid.StringN(1, 5, -1).Draw(t, "unit"), rapid.IntRange(1, 400).Draw(t, "times"))
	})
	rapid.Check(t, func(t *rapid.T) {
		whole, limit := node.Result{Content: newTextParts(rapid.SliceOfN(text, 0, 20).Draw(t, "texts")...)}, rapid.IntRange(100, 5000).Draw(t, "limit")
		before := whole.Text()
		truncated := whole.Fit(limit)
		got := truncated.Text()
		switch kept, notice, _ := strings.Cut(got, "\n[result cut"); {
		case len(got) > limit || !utf8.ValidString(got) || whole.Text() != before:
			t.Fatalf("%d bytes: %q", len(got), got)
		case len(before) <= limit && got != before:
			t.Fatalf("truncated within the limit to %q", got)
		case len(before) > limit && (!strings.HasPrefix(before, kept) || !strings.Contains(notice, fmt.Sprint(len(before))) || len(got) < limit-8):
			t.Fatalf("truncated to %q", got)
		case !reflect.DeepEqual(truncated.Fit(limit), truncated):
			t.Fatalf("Fit is not idempotent for %q", got)
		}
	})
}
