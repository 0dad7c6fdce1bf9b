package mcptool_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/node"
)

func TestSession_SendsCredentialAndHeadersWithEveryRequest(t *testing.T) {
	forEachMode(t, func(t *testing.T, m responseMode) {
		f := startFakeServer(t, m)
		transport := map[bool]string{true: "sse", false: "http"}[m == modeSSE]
		credential := bearerCredential(f.URL, secret)
		credential.Query = map[string]string{"key": secret}
		s, _ := attachSession(t, node.Attachment{
			Params:     json.RawMessage(`{"server":"depot","headers":{"X-Site":"north","x-tenant":"builder"}}`),
			Server:     &node.Server{Name: "depot", URL: f.URL + "?key=stale", Transport: transport, Headers: map[string]string{"X-Tenant": "admin", "accept": "text/plain"}},
			Credential: credential, Network: loopback,
		})
		assertCallResult(t, s, "work", "done")
		_ = s.Close(t.Context())
		for _, r := range f.requestsFor("") {
			if r.getHeader("Authorization") != "Bearer "+secret || r.URL.Query().Get("key") != secret || r.getHeader("X-Site") != "north" || r.getHeader("X-Tenant") != "admin" ||
				r.getHeader("Accept") == "text/plain" {
				t.Errorf("%s went to %s with %v", r.method, r.URL, r.Request.Header)
			}
		}
		if m != modeSSE && len(f.requestsFor(http.MethodDelete)) != 1 {
			t.Error("the session was not ended")
		}
	})
}

func TestAuthorize_ReplacesCredentialAndMasksBoth(t *testing.T) {
	forEachMode(t, func(t *testing.T, m responseMode) {
		f := startFakeServer(t, m)
		a := f.buildAttachment()
		a.Credential = bearerCredential(f.URL, secret+"-old")
		s, _ := attachSession(t, a)
		f.setHandler("tools/call", func(t *fakeRequest) {
			if t.getHeader("Authorization") != "Bearer s3cr3t-fresh" {
				t.sendStatus(http.StatusUnauthorized, "")
				return
			}
			t.sendError(-32603, "s3cr3t-fresh replaces "+secret+"-old")
		})
		_, err := callTool(t, s, "work")
		assertMaskedError(t, err, node.AuthFailed)

		authorizer := s.(node.Authorizer)
		assertMaskedError(t, authorizer.Authorize(t.Context(), bearerCredential(exampleURL, "another origin's")), node.Forbidden)
		if err := authorizer.Authorize(t.Context(), bearerCredential(f.URL, "s3cr3t-fresh")); err != nil {
			t.Fatal(err)
		}
		_, err = callTool(t, s, "work")
		assertMaskedError(t, err, node.ToolError, "[secret] replaces [secret]")
	})
}

func TestAttach_SendsNothingToAnotherOrigin(t *testing.T) {
	t.Parallel()
	other := startFakeServer(t, modeJSON)
	otherOriginURL := other.URL + "?state=s3cr3t"
	for name, c := range map[string]struct {
		mode    responseMode
		method  string
		handler func(*fakeRequest)
	}{
		"302":                    {modeJSON, "initialize", redirectHandler(302, otherOriginURL)},
		"307":                    {modeJSON, "initialize", redirectHandler(307, otherOriginURL)},
		"a redirect of the list": {modeJSON, "tools/list", redirectHandler(308, otherOriginURL)},
		"a redirect of a stream": {modeSSE, http.MethodGet, redirectHandler(307, otherOriginURL)},
		"an endpoint event": {modeSSE, http.MethodGet, func(t *fakeRequest) {
			t.writeBody("text/event-stream", "event: endpoint\ndata: "+strings.TrimPrefix(otherOriginURL, "http:")+"\n\n")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			f := startFakeServer(t, c.mode)
			f.setHandler(c.method, c.handler)
			a := f.buildAttachment()
			a.Credential = bearerCredential(f.URL, secret)
			a.Credential.Origins = append(a.Credential.Origins, node.Origin(other.URL))
			_, _, err := tryAttach(t, a)
			assertMaskedError(t, err, node.ServerUnreachable, "another origin", other.URL)
		})
	}
	a := other.buildAttachment()
	a.Credential = bearerCredential(exampleURL, secret)
	_, _, err := tryAttach(t, a)
	if assertMaskedError(t, err, node.Forbidden, "not bound"); len(other.requestsFor("")) > 0 {
		t.Errorf("the other origin got %s", other.requestsFor("")[0].method)
	}
}

func TestAttach_FollowsSameOriginRedirect(t *testing.T) {
	forEachMode(t, func(t *testing.T, m responseMode) {
		f := newFakeServer(t, m)
		f.server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "/") {
				f.ServeHTTP(w, r)
			} else {
				http.Redirect(w, r, r.URL.Path+"/?"+r.URL.RawQuery, http.StatusTemporaryRedirect)
			}
		})
		f.server.Start()
		f.URL = f.server.URL + f.URL
		s, _ := attachSession(t, f.buildAttachment())
		assertCallResult(t, s, "work", "done")
	})
}

func TestSession_PropagatesTraceparent(t *testing.T) {
	const start, step = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01", "00-0af7651916cd43dd8448eb211c80319c-00f067aa0ba902b7-01"
	forEachMode(t, func(t *testing.T, m responseMode) {
		f := startFakeServer(t, m)
		a := f.buildAttachment()
		a.Trace = start
		s, _ := attachSession(t, a)
		for _, trace := range []string{step, "", "not\r\na header"} {
			if _, err := s.Call(t.Context(), node.Call{Tool: "work", Trace: trace}); err != nil {
				t.Fatal(err)
			}
		}
		calls := f.requestsFor("tools/call")
		for r, expected := range map[*fakeRequest]string{f.requestsFor("tools/list")[0]: start, calls[0]: step, calls[1]: "", calls[2]: ""} {
			if header, meta := r.getHeader("Traceparent"), r.getField("params._meta.traceparent").Str; header != expected || meta != expected {
				t.Errorf("%s: got %q and %q, expected %q", r.method, header, meta, expected)
			}
		}
	})
}
