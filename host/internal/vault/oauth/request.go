package oauth

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"time"

	"github.com/mcpblock/mcpblock/node"
)

const (
	requestTimeout   = 20 * time.Second
	maxResponseBytes = 1 << 20
	maxRedirects     = 5
)

func (f Flow) newHTTPClient() *http.Client {
	return &http.Client{Transport: policyTransport(f.Network), Timeout: requestTimeout, CheckRedirect: checkRedirect}
}

// checkRedirect allows a cross-origin redirect only for a GET, which contains no secret.
func checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0]
	sameOrigin := node.Origin(next.URL.String()) == node.Origin(first.URL.String())
	if len(via) <= maxRedirects && next.Method == first.Method && (sameOrigin || first.Method == http.MethodGet && isSecureURL(next.URL.String())) {
		return nil
	}
	return http.ErrUseLastResponse
}

// policyTransport sends each request, including redirects, under the network policy for its URL.
type policyTransport func(ctx context.Context, rawURL string) (node.Network, error)

func (p policyTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	network, err := p(req.Context(), req.URL.String())
	if err != nil {
		return nil, err
	}
	return network.Transport().RoundTrip(req)
}

func (f Flow) sendRequest(ctx context.Context, method, rawURL string, body []byte, header http.Header) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, rawURL, bytes.NewReader(body))
	if err != nil {
		return nil, newUnreachableError(rawURL, err)
	}
	req.Header.Set("Accept", "application/json")
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	maps.Copy(req.Header, header)
	res, err := f.newHTTPClient().Do(req)
	if err != nil {
		return nil, newUnreachableError(rawURL, err)
	}
	return res, nil
}

// requestJSON sends a request and decodes the response into v. ok is true for a 2xx status with a valid JSON body.
// Only transport errors and transient statuses return an error.
func (f Flow) requestJSON(ctx context.Context, method, rawURL string, body []byte, v any) (status int, ok bool, err error) {
	res, err := f.sendRequest(ctx, method, rawURL, body, nil)
	if err != nil {
		return 0, false, err
	}
	defer res.Body.Close()
	if isTransientStatus(res.StatusCode) {
		return 0, false, node.Errorf(node.ServerUnreachable, "%s returned HTTP %d", quoteTruncated(stripQueryAndFragment(rawURL)), res.StatusCode)
	}
	err = json.NewDecoder(io.LimitReader(res.Body, maxResponseBytes)).Decode(v)
	return res.StatusCode, err == nil && res.StatusCode/100 == 2, nil
}

// fetchFirstDocument decodes into v the first JSON document found at metadataURLs. Many sites respond to an unknown
// path with their home page.
func (f Flow) fetchFirstDocument(ctx context.Context, v any, metadataURLs []string) (found bool, err error) {
	for _, metadataURL := range metadataURLs {
		var document json.RawMessage
		if _, ok, err := f.requestJSON(ctx, http.MethodGet, metadataURL, nil, &document); err != nil {
			return false, err
		} else if !ok {
			continue
		}
		if err := json.Unmarshal(document, v); err != nil {
			return false, newAuthError("%s is not OAuth metadata: %v", quoteTruncated(stripQueryAndFragment(metadataURL)), err)
		}
		return true, nil
	}
	return false, nil
}

func isTransientStatus(status int) bool {
	return status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
}

func newAuthError(format string, args ...any) error {
	return node.Errorf(node.AuthFailed, format, args...)
}

func newUnreachableError(rawURL string, err error) *node.Error {
	if nodeErr, ok := errors.AsType[*node.Error](err); ok {
		return node.Errorf(nodeErr.Code, "%s: %s", node.Origin(rawURL), nodeErr.Message)
	}
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err // the URL may have a query
	}
	return node.Errorf(node.ServerUnreachable, "no valid response from %s: %v", node.Origin(rawURL), err)
}

// quoteTruncated truncates and escapes untrusted text from a provider.
func quoteTruncated(text string) string { return fmt.Sprintf("%.200q", text) }

func formatOAuthError(code, description string) string {
	if description != "" {
		code += ": " + description
	}
	return quoteTruncated(code)
}
