package node_test

import (
	"encoding/base64"
	"encoding/json"
	"flag"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

func TestMask_RedactsEveryEncoding(t *testing.T) {
	const secret = `key/"1+2"<3>`
	mask := node.Mask{}.With("short", secret, secret+"-longer", "123456789")
	htmlSafe, _ := json.Marshal(secret)
	for _, encoding := range []string{secret, secret + "-longer", url.QueryEscape(secret), strings.Trim(string(htmlSafe), `"`), base64.StdEncoding.EncodeToString([]byte(secret))} {
		if got := mask.Text("a " + encoding + " short"); got != "a [secret] short" {
			t.Errorf("%s: got %q", encoding, got)
		}
	}
	for raw, expected := range map[string]string{
		`{"z": 4611686018427387905, "a": "\n"}`:            `{"z": 4611686018427387905, "a": "\n"}`,
		`{"a": ["\u006bey\/\"1+2\"<3>!", 123456789, 1.0]}`: `{"a": ["[secret]!", "[secret]", 1.0]}`,
		`{"123456789": 1}`:                                 `{"[secret]": 1}`,
	} {
		if got := mask.JSON(json.RawMessage(raw)); string(got) != expected {
			t.Errorf("%s: got %s", raw, got)
		}
	}
}

func TestMaskError_RedactsRemedyParams(t *testing.T) {
	const secret = "planted-secret"
	original := node.Errorf(node.AuthFailed, "rejected").WithRemedy(schema.NewRemedy(schema.UseAPIKey, "header", secret))
	masked := node.Mask{}.With(secret).Error(original)
	if masked.Remedy.Action != schema.UseAPIKey || masked.Remedy.Params["header"] != "[secret]" || original.Remedy.Params["header"] != secret {
		t.Errorf("got %v from %v, expected a masked copy", masked.Remedy, original.Remedy)
	}
}

func TestMask_RemovesTruncatedSecret(t *testing.T) {
	const secret = "sk-0123456789abcdefghijklmnopqrstuvwxyz"
	for limit := 200; limit < 200+len(secret); limit++ {
		got := node.Mask{}.With(secret).Result(node.TextResult(strings.Repeat(secret+" ", 20)).Fit(limit)).Text()
		if strings.Contains(got, "sk-0") {
			t.Fatalf("got %q", got)
		}
	}
}

func FuzzMaskJSON(f *testing.F) {
	f.Add(`{"a":["top\u002dsecret",1e5,null]}`)
	f.Fuzz(func(t *testing.T, raw string) {
		got := node.Mask{}.With("top-secret").JSON(json.RawMessage(raw))
		if json.Valid([]byte(raw)) && (!json.Valid(got) || strings.Contains(string(node.CanonicalizeJSON(got)), "top-secret")) {
			t.Errorf("%s became %s", raw, got)
		}
	})
}

func TestCanonical_EqualOnlyForEqualValues(t *testing.T) {
	for _, c := range []struct {
		a, b  string
		equal bool
	}{
		{`{"a":1,"b":[1.50,"é"]}`, `{ "b": [15e-1, "\u00e9"], "a": 1.0 }`, true},
		{`[0, 100]`, `[-0.0, 1E+2]`, true},
		{`4611686018427387905`, `4611686018427387904`, false},
		{`[1]`, `[-1]`, false},
		{`[1,2]`, `[2,1]`, false},
		{`"1"`, `1`, false},
	} {
		if equal := string(node.CanonicalizeJSON([]byte(c.a))) == string(node.CanonicalizeJSON([]byte(c.b))); equal != c.equal {
			t.Errorf("%s and %s: equal is %v", c.a, c.b, equal)
		}
	}
}

func TestCredential_AllowsOnlyListedOrigins(t *testing.T) {
	c := node.Credential{Origins: []string{node.Origin("HTTPS://Api.Example.com:443/mcp")}, Headers: map[string]string{"X-Key": "k"}}
	for rawURL, expected := range map[string]bool{
		"https://api.example.com/other?x=1":      true,
		"http://api.example.com/mcp":             false,
		"https://api.example.com:8443/mcp":       false,
		"https://api.example.com.example.net/":   false,
		"https://api.example.com@example.net/":   false,
		"https://example.net/#@api.example.com/": false,
		"":                                       false,
	} {
		if c.Allows(rawURL) != expected {
			t.Errorf("%q: expected %v", rawURL, expected)
		}
	}
}

func TestMaskPrefix_MatchesTextForAnyFragments(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	// One secret starts another, and one ends with its own first letter.
	secrets := []string{"sk-short-key", "sk-short-key-and-more", "secret/keys"}
	mask := node.Mask{}.With(secrets...)
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom(append(secrets, "s", "sk-sh", " é ", "secret%2Fkeys", "-and"))).Draw(t, "parts"), "")
		var streamed, pending string
		for rest := text; rest != ""; {
			size := rapid.IntRange(1, min(len(rest), 15)).Draw(t, "fragment size")
			var prefix string
			prefix, pending = mask.Prefix(pending + rest[:size])
			streamed, rest = streamed+prefix, rest[size:]
		}
		if actual, expected := streamed+mask.Text(pending), mask.Text(text); actual != expected || len(pending) > 2*len(secrets[1]) {
			t.Fatalf("got %q with %q pending, expected %q", actual, pending, expected)
		}
	})
}
