package transport

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// convertHTTPError converts err, from an HTTP request without a complete response, to a [*node.Error].
func convertHTTPError(err error) *node.Error {
	if e, ok := errors.AsType[*node.Error](err); ok {
		copied := *e
		return &copied
	}
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err // drop the URL and its query string
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok || errors.Is(err, errTooLong) {
		return newResponseTooLargeError()
	}
	message := stripQueryStrings(err.Error())
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		message += "; to trust a private certificate authority, set SSL_CERT_FILE to its certificate file"
	} else if _, ok := errors.AsType[tls.RecordHeaderError](err); ok || errors.Is(err, http.ErrSchemeMismatch) {
		message = "the server does not support TLS; try an http:// URL"
	} else if isConnectionDropped(err) {
		message = "the connection dropped before the server responded (" + message + ")"
	} else if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		message += "; check the URL, and that the server is running"
	} else if ok && op.Op == "proxyconnect" {
		message += "; check HTTPS_PROXY and HTTP_PROXY, or add the server's host to NO_PROXY"
	}
	_, isCertificateError := errors.AsType[*tls.CertificateVerificationError](err)
	return &node.Error{Code: node.ServerUnreachable, Transient: !isCertificateError, Message: message}
}

const htmlPageHint = "an HTML page; the URL may be a login page instead of the MCP endpoint"

// parseErrorResponse converts a non-2xx response to an outcome. hint is appended for a status that suggests the wrong
// transport.
func parseErrorResponse(resp *response, hint string) Outcome {
	body, status := resp.readRemaining(), resp.StatusCode
	var out Outcome
	if rpcError := gjson.GetBytes(body, "error"); rpcError.Get("code").Type == gjson.Number && gjson.GetBytes(body, "jsonrpc").Exists() {
		out = parseRPCError([]byte(rpcError.Raw))
	}
	out.Status = status

	e := &node.Error{Code: node.ServerUnreachable, Message: strings.TrimSpace(fmt.Sprintf("the server returned HTTP %d %s", status, http.StatusText(status)))}
	retryAfter, hasRetryAfter := parseRetryAfter(resp.Response)
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		e.Code, e.Challenge = node.AuthFailed, strings.Join(resp.Header.Values("WWW-Authenticate"), ", ")
		// A 403 without a challenge may come from a filter that blocked the tool's result.
		e.Unsent = status == http.StatusUnauthorized || e.Challenge != ""
		e.Message += "; its credential is missing, expired or lacks permission"
		e.Remedy = schema.NewRemedy(schema.CheckCredential)
	case http.StatusRequestEntityTooLarge:
		e.Code, e.Unsent = node.InvalidArguments, true
	case http.StatusTooManyRequests:
		// An error that answers the request's id may come from the tool, unless the server asks for a retry.
		e.Unsent = hasRetryAfter || out.RPCError == nil || gjson.GetBytes(body, "id").Type == gjson.Null
		e.Transient = e.Unsent
	case http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotAcceptable, http.StatusUnsupportedMediaType:
		e.Unsent = out.RPCError == nil
		e.Transient = e.Unsent && status == http.StatusNotFound // a proxy has no route while the server restarts
		e.Message += hint
	case http.StatusProxyAuthRequired:
		e.Unsent = true
		e.Message += "; put the proxy's user name and password in HTTP_PROXY"
	case http.StatusMisdirectedRequest:
		e.Unsent = true
		e.Message += "; it rejects this host name, so add the name to its allowed hosts"
	case http.StatusRequestURITooLong, http.StatusRequestHeaderFieldsTooLarge:
		e.Unsent = true
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		// A proxy also returns 503 when it loses the connection in mid-request, so the status alone proves nothing.
		e.Unsent = status == http.StatusServiceUnavailable && out.RPCError == nil && (hasRetryAfter || isNoBackendMessage(body))
		e.Transient = true
		e.Message += "; it may be down, overloaded or too slow for a proxy in front of it"
	}
	if e.RetryAfter = retryAfter; hasRetryAfter {
		e.Message += fmt.Sprintf("; Retry-After is %.0f s", retryAfter.Seconds())
	}
	if out.RPCError != nil && status/100 == 4 && e.Code == node.ServerUnreachable && !e.Transient {
		e.Code = node.ToolError
	}

	switch bodyText := string(bytes.TrimSpace(body)); {
	case status/100 == 3:
		e.Message += "; a call does not follow a redirect"
		e.SessionLost = true
	case out.RPCError != nil && e.Code == node.ToolError && hint == "":
		e.Message = out.Err.Message
	case out.RPCError != nil:
		e.Message += "; error message: " + stripQueryStrings(out.RPCError.Message)
	case mediaType(resp.Response) == "text/html":
		if status/100 == 4 && status != http.StatusTooManyRequests { // else it is a proxy's page for the status
			e.Message += "; it sent " + htmlPageHint
		}
	case bodyText != "":
		e.Message += "; response body: " + stripQueryStrings(bodyText)
	}
	out.Err = e
	return out
}

// isNoBackendMessage reports whether body is the message of Envoy or Traefik for a request that it did not forward.
func isNoBackendMessage(body []byte) bool {
	message := string(bytes.TrimSpace(body))
	return message == "no healthy upstream" || message == "no available server"
}

// newNonMCPResponseError is the error for a 2xx response that contains no JSON-RPC response.
func newNonMCPResponseError(resp *response) *node.Error {
	switch media, encoding := mediaType(resp.Response), resp.Header.Get("Content-Encoding"); {
	case encoding != "" && encoding != "identity":
		return node.Errorf(node.ServerUnreachable, "the server's response is compressed with %q, but only gzip was requested", encoding)
	case media == "text/html":
		return node.Errorf(node.ServerUnreachable, "the server returned %s", htmlPageHint)
	case media == "":
		return node.Errorf(node.ServerUnreachable, "the server returned HTTP %d with no MCP response", resp.StatusCode)
	default:
		return node.Errorf(node.ServerUnreachable, "the server returned HTTP %d with %s that contains no MCP response to this request", resp.StatusCode, media)
	}
}

var queryStringPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\?[^\s"<>=?]+=[^\s"<>]*`) })

// stripQueryStrings removes URL query strings, which may contain secrets, from text.
func stripQueryStrings(message string) string {
	return queryStringPattern().ReplaceAllString(message, "")
}
