package transport

import (
	"context"
	"net/http/cookiejar"
	"net/url"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpblock/mcpblock/node"
)

// Remote is a server that is reached over HTTP.
type Remote struct {
	URL string
	// SSE selects the HTTP+SSE transport of 2024-11-05 in place of streamable HTTP.
	SSE        bool
	Headers    map[string]string
	Credential node.Credential
	Network    node.Network
}

// HTTP is the transport to a [Remote]: streamable HTTP or SSE.
type HTTP struct {
	http       httpClient
	dispatcher dispatcher
	serverURL  *url.URL // as configured, before any redirect
}

// NewHTTP returns a transport to r. It sends nothing.
func NewHTTP(r Remote) (*HTTP, error) {
	serverURL, err := url.Parse(r.URL)
	origin := node.Origin(r.URL)
	if err != nil || origin == "" {
		return nil, node.Errorf(node.InvalidParams, "the server URL must start with http:// or https://")
	}
	serverURL.User = nil
	t := &HTTP{serverURL: serverURL, http: httpClient{transport: r.Network.Transport(), origin: origin, headers: r.Headers, legacySSE: r.SSE}}
	t.http.cookies, _ = cookiejar.New(nil) // never fails
	t.http.endpoint.Store(serverURL)
	if err := t.Authorize(r.Credential); err != nil {
		return nil, err
	}
	return t, nil
}

// Kind returns [KindSSE] or [KindStreamable].
func (t *HTTP) Kind() Kind {
	if t.http.legacySSE {
		return KindSSE
	}
	return KindStreamable
}

// Authorize sets the credential for subsequent requests. It rejects one that is bound to another origin.
func (t *HTTP) Authorize(credential node.Credential) error {
	if !credential.Allows(t.http.origin) {
		return &node.Error{Code: node.Forbidden, Unsent: true, Message: "the connection is not bound to " + t.http.origin + ", so its secret was not sent there"}
	}
	t.http.credential.Store(&credential)
	return nil
}

// Connect implements [mcp.Transport].
func (t *HTTP) Connect(ctx context.Context) (mcp.Connection, error) {
	if t.http.legacySSE {
		return sseTransport{t}.Connect(ctx)
	}
	return newStreamableTransport(t).Connect(ctx)
}

// MarkSessionOpen records that the handshake is complete. Cookies that the server sets afterwards are ignored.
func (t *HTTP) MarkSessionOpen() { t.http.sessionOpen.Store(true) }

// RedactedURL returns the server's URL without the parts that may contain secrets.
func (t *HTTP) RedactedURL() string { return redactURL(t.serverURL) }
