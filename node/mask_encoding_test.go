package node_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/node"
)

func TestMask_RedactsShortSecretOnlyAsWholeToken(t *testing.T) {
	mask := node.Mask{}.With("hunter", "482913", "p@ss!1", "secret")
	for text, expected := range map[string]string{
		"hunter":                            "[secret]",
		"bad password hunter.":              "bad password [secret].",
		"db://ops:hunter@host hunter":       "db://ops:[secret]@host [secret]",
		`a\nhunter p%3Dhunter \u003dhunter`: `a\n[secret] p%3D[secret] \u003d[secret]`,
		"密码是hunter了":                        "密码是[secret]了",
		"pin=482913, p%40ss%211":            "pin=[secret], [secret]",
		"secret [secret]":                   "[secret] [secret]",
		"hunters headhunter hunter2":        "",
		"14829130 0.482913 482913.5":        "",
	} {
		if expected == "" {
			expected = text
		}
		check.Equal(t, text, mask.Text(text), expected)
	}
	check.Equal(t, "JSON", string(mask.JSON(json.RawMessage(`{"p":"hunter","n":0.482913}`))), `{"p":"[secret]","n":0.482913}`)

	tool := node.Mask{}.With("search", "string").Tool(node.Tool{Name: "search", Description: "Log in with search", InputSchema: []byte(`{"type":"string"}`)})
	check.Equal(t, "tool", tool.Name+"|"+tool.Description+"|"+string(tool.InputSchema), `search|Log in with [secret]|{"type":"string"}`)
}

func TestCommand_ListsShortValuesOnlyOfSecretVariables(t *testing.T) {
	command := node.Command{Env: map[string]string{"DB_PASSWORD": "hunter", "REGION": "europe", "OTHER": "long-value"}}
	check.Equal(t, "secrets", fmt.Sprint(slices.Sorted(slices.Values(command.ListSecrets()))), "[hunter long-value]")
}

func TestMask_RedactsSecretInsideBase64(t *testing.T) {
	for _, secret := range []string{"hunter", "k???>>>~~~-0123456789"} {
		mask := node.Mask{}.With(secret)
		for _, alphabet := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
			for offset := range 100 {
				encoded := alphabet.EncodeToString([]byte(strings.Repeat("x", offset) + secret + strings.Repeat("y", 50+offset%4)))
				for _, lineBreak := range []string{"", "\n", "\r\n", `\n`} {
					var lines []string
					for line := range slices.Chunk([]byte(encoded), 60) {
						lines = append(lines, string(line))
					}
					masked := mask.Text(strings.Join(lines, lineBreak))
					before, after, found := strings.Cut(strings.ReplaceAll(masked, lineBreak, ""), "[secret]")
					hiddenBytes := (len(encoded) - len(before) - len(after)) * 6 / 8
					if !found || !strings.HasPrefix(encoded, before) || !strings.HasSuffix(encoded, after) || hiddenBytes < len(secret)-1 || hiddenBytes > len(secret) {
						t.Fatalf("offset %d: %q became %q", offset, encoded, masked)
					}
				}
			}
		}
		unrelated := strings.Repeat(strings.Repeat("eHh4", 19)+"\r\n", 5)
		check.Equal(t, "base64 without the secret", mask.Text(unrelated), unrelated)
	}
}

func TestMaskPrefix_MatchesTextForShortSecrets(t *testing.T) {
	mask := node.Mask{}.With("hunter", "482913", "secret")
	parts := []string{"hunter", "482913", "secret", "hunt", "aHVudGVy", "x", "0", ".", " ", "é", `\n`, "%20", `\u0020`, "[", "]"}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom(parts)).Draw(t, "parts"), "")
		var streamed, pending string
		for rest := text; rest != ""; {
			size := rapid.IntRange(1, min(len(rest), 9)).Draw(t, "fragment size")
			var prefix string
			prefix, pending = mask.Prefix(pending + rest[:size])
			streamed, rest = streamed+prefix, rest[size:]
		}
		if actual, expected := streamed+mask.Text(pending), mask.Text(text); actual != expected {
			t.Fatalf("got %q, expected %q", actual, expected)
		}
	})
}

func BenchmarkMask(b *testing.B) {
	mask := node.Mask{}.With("ghp_16C7e42F292c6912E7710c838347Ae178B4a", "hunter")
	line := `{"id":48213,"title":"The printer on the third floor has run out of paper again","state":"open"},` + "\n"
	text := strings.Repeat(line, 10<<20/len(line))
	b.Run("10MB", func(b *testing.B) {
		b.SetBytes(int64(len(text)))
		for b.Loop() {
			mask.Text(text)
		}
	})
	b.Run("fragment", func(b *testing.B) {
		for b.Loop() {
			mask.Prefix("paper again")
		}
	})
}
