package transport

import (
	"net/url"
	"testing"
)

func TestResolveSameOrigin_RejectsOtherOrigins(t *testing.T) {
	base := &url.URL{Scheme: "https", Host: "mcp.example.com", Path: "/mcp"}
	w := &httpClient{origin: "https://mcp.example.com"}
	for reference, expected := range map[string]string{
		"/mcp/":                            "https://mcp.example.com/mcp/",
		"http://mcp.example.com/mcp/":      "https://mcp.example.com/mcp/",
		"http://mcp.example.com:8000/mcp/": "",
		"https://login.example.com/":       "",
	} {
		got := ""
		if targetURL, failure := w.resolveSameOrigin(base, reference, "redirects to"); failure == nil {
			got = targetURL.String()
		}
		if got != expected {
			t.Errorf("%s resolves to %q, expected %q", reference, got, expected)
		}
	}
}
