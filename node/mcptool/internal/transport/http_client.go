package transport

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mcpblock/mcpblock/node"
)

const maxRedirects = 5

// httpClient sends a session's HTTP requests. They all go to one origin, with the
// session's headers and credential.
type httpClient struct {
	transport http.RoundTripper
	origin    string
	headers   map[string]string
	legacySSE bool
	// endpoint is updated after a redirect, so that a call is not redirected.
	endpoint   atomic.Pointer[url.URL]
	credential atomic.Pointer[node.Credential]
	// cookies stores the cookies set before the session is open, which load balancers use for session affinity.
	cookies     http.CookieJar
	sessionOpen atomic.Bool
}

// sendRequest performs an HTTP request. If pending.AtMostOnce is set, body is sent at most once; any other request is retried
// and follows same-origin redirects.
func (w *httpClient) sendRequest(ctx context.Context, method string, header http.Header, body []byte, pending *PendingRequest) (*response, *node.Error) {
	// The request outlives ctx once its response is read, so that the connection can be reused.
	detached, cancel := context.WithCancel(context.WithoutCancel(ctx))
	detachContext := context.AfterFunc(ctx, cancel)
	if ctx.Err() != nil {
		cancel() // AfterFunc is asynchronous and might not block the call in time
	}
	deadline, _ := ctx.Deadline()
	resp, failure := w.sendWithRedirects(detached, method, header, body, pending, deadline) //nolint:bodyclose // finish closes it
	if failure != nil {
		detachContext()
		cancel()
		if ctx.Err() != nil {
			failure = NewContextError(ctx)
		}
		return nil, failure
	}
	return &response{Response: resp, detachContext: detachContext, cancel: cancel, drained: resp.Body == http.NoBody}, nil
}

func (w *httpClient) sendWithRedirects(ctx context.Context, method string, header http.Header, body []byte, pending *PendingRequest, deadline time.Time) (*http.Response, *node.Error) {
	targetURL := w.endpoint.Load()
	for redirectCount := 0; ; redirectCount++ {
		req := w.newRequest(ctx, method, targetURL, header)
		if pending != nil && pending.AtMostOnce {
			return sendOnce(w.transport, req, body, pending)
		}
		if pending != nil && method == http.MethodPost {
			pending.sent = true
		}
		// server/discover is not retried: legacy servers may respond to it with any status.
		resp, failure := sendWithRetries(w.transport, req, body, pending == nil || pending.method != MethodDiscover, deadline)
		if failure != nil {
			return nil, failure
		}
		if !w.sessionOpen.Load() {
			w.cookies.SetCookies(targetURL, resp.Cookies())
		}
		location := resp.Header.Get("Location")
		if resp.StatusCode/100 != 3 || location == "" {
			if redirectCount > 0 && resp.StatusCode/100 == 2 && mediaType(resp) != "text/html" {
				w.endpoint.Store(targetURL)
			}
			return resp, nil
		}
		_ = resp.Body.Close()
		if redirectCount == maxRedirects {
			return nil, node.Errorf(node.ServerUnreachable, "the server redirected more than %d times", maxRedirects)
		}
		if targetURL, failure = w.resolveSameOrigin(targetURL, location, "redirects to"); failure != nil {
			return nil, failure
		}
	}
}

// resolveSameOrigin resolves reference against base, and rejects a URL on another origin. action is used in errors.
func (w *httpClient) resolveSameOrigin(base *url.URL, reference, action string) (*url.URL, *node.Error) {
	targetURL, err := base.Parse(reference)
	if err != nil {
		return nil, node.Errorf(node.ServerUnreachable, "the server %s an invalid URL", action)
	}
	if targetURL.Host == base.Host && base.Scheme == "https" {
		targetURL.Scheme = "https" // a server behind a TLS-terminating proxy generates http URLs
	}
	if node.Origin(targetURL.String()) != w.origin {
		return nil, node.Errorf(node.ServerUnreachable,
			"the server %s another origin, %s, and nothing was sent there; if that is a login page, the block needs a connection; if it is the MCP server, use its URL", action, redactURL(targetURL))
	}
	targetURL.User = nil
	return targetURL, nil
}

// newRequest takes ownership of header.
func (w *httpClient) newRequest(ctx context.Context, method string, targetURL *url.URL, header http.Header) *http.Request {
	credential := w.credential.Load()
	req := http.Request{Method: method, URL: withQuery(targetURL, credential.Query), Header: header}
	header.Set("User-Agent", "mcpblock")
	header.Del("Cookie") // set for the previous redirect
	for _, cookie := range w.cookies.Cookies(targetURL) {
		req.AddCookie(cookie)
	}
	for _, extra := range []map[string]string{w.headers, credential.Headers} {
		for name, value := range extra {
			header.Set(name, value)
		}
	}
	if trace, ok := TraceFromContext(ctx); ok {
		header.Set("Traceparent", trace)
	}
	return req.WithContext(ctx)
}

// withQuery returns targetURL with parameters set. The encoding of other query parameters is preserved.
func withQuery(targetURL *url.URL, parameters map[string]string) *url.URL {
	if len(parameters) == 0 {
		return targetURL
	}
	pairs := slices.DeleteFunc(strings.Split(targetURL.RawQuery, "&"), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		name, _ = url.QueryUnescape(name)
		_, replaced := parameters[name]
		return pair == "" || replaced
	})
	for name, value := range parameters {
		pairs = append(pairs, url.QueryEscape(name)+"="+url.QueryEscape(value))
	}
	updated := *targetURL
	updated.RawQuery = strings.Join(pairs, "&")
	return &updated
}

// sendAndDiscard sends a request and ignores its response.
func (w *httpClient) sendAndDiscard(ctx context.Context, method string, header http.Header, body []byte) {
	if resp, failure := w.sendRequest(ctx, method, header, body, nil); failure == nil {
		resp.releaseBody()
	}
}

// redactURL formats targetURL without the user info, query and fragment, which may contain secrets.
func redactURL(targetURL *url.URL) string {
	return (&url.URL{Scheme: targetURL.Scheme, Host: targetURL.Host, Path: targetURL.Path}).String()
}
