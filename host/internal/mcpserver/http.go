package mcpserver

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
)

// sessionTimeout is how long an idle session is retained. Many clients cannot recover from an expired session.
const sessionTimeout = 24 * time.Hour

type requestInfoKey struct{}

// newHTTPHandlers returns the SDK's stateful and stateless handlers. TokenInfo is the only value that they pass from an
// HTTP request to its method handler, so it carries the requestInfo.
func (e *Endpoint) newHTTPHandlers() (sessionHandler, sessionlessHandler http.Handler) {
	server := e.newServer(func(req mcp.Request) *requestInfo {
		return req.GetExtra().TokenInfo.Extra["requestInfo"].(*requestInfo)
	})
	withRequestInfo := auth.RequireBearerToken(func(ctx context.Context, _ string, _ *http.Request) (*auth.TokenInfo, error) {
		info := ctx.Value(requestInfoKey{}).(*requestInfo)
		return &auth.TokenInfo{UserID: info.runID, Expiration: time.Now().Add(time.Minute), Extra: map[string]any{"requestInfo": info}}, nil
	}, nil)
	newHandler := func(stateless bool) http.Handler {
		return withRequestInfo(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{
			Stateless: stateless, SessionTimeout: sessionTimeout, MaxRequestBodyBytes: maxMessageBytes,
			// A DNS rebinding attack has no token, and the check would reject a reverse proxy on localhost.
			DisableLocalhostProtection: true,
		}))
	}
	return newHandler(false), newHandler(true)
}

var statusByErrorKind = map[apperror.Kind]int{
	apperror.Invalid: http.StatusBadRequest, apperror.Unauthenticated: http.StatusUnauthorized, apperror.Forbidden: http.StatusForbidden,
	apperror.NotFound: http.StatusNotFound, apperror.Busy: http.StatusServiceUnavailable,
}

// ServeHTTP serves the registered server in the {server} path value to requests with a token authorized for it.
func (e *Endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	err := e.routeRequest(w, r)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, err.Error(), http.StatusRequestEntityTooLarge)
	} else if err != nil {
		if errors.Is(err, apperror.Unauthenticated) {
			w.Header().Set("WWW-Authenticate", `Bearer realm="mcpblock"`)
		}
		http.Error(w, e.formatClientError(err), cmp.Or(statusByErrorKind[apperror.KindOf(err)], http.StatusInternalServerError))
	}
}

func (e *Endpoint) routeRequest(w http.ResponseWriter, r *http.Request) error {
	requester, err := e.authenticate(r)
	if err != nil {
		return err
	}
	key := clientKey{r.PathValue("server"), r.Header.Get("Mcp-Session-Id")}
	info := &requestInfo{caller: requester, responseCtx: r.Context(), inputCtx: r.Context()}
	r = r.WithContext(context.WithValue(r.Context(), requestInfoKey{}, info))
	if key.session == "" {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxMessageBytes))
		if err != nil {
			return apperror.Invalid.Errorf("reading a request of at most %d bytes: %w", maxMessageBytes, err)
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		if info.sessionless = gjson.GetBytes(body, "method").Str != "initialize"; !info.sessionless {
			e.sessionHandler.ServeHTTP(w, r)
			return nil
		}
	}

	// Sessions are keyed by token, so a token cannot use another token's session ID.
	c, err := e.acquireClient(requester.runID, key, info.sessionless)
	if c == nil {
		return cmp.Or(err, apperror.NotFound.Errorf("this token has no such session; start a new one"))
	}
	info.client = c
	switch {
	case info.sessionless:
		defer c.release()
		e.sessionlessHandler.ServeHTTP(w, r)
	case r.Method == http.MethodGet:
		// No message is sent on this stream, but closing it is how most clients disconnect.
		c.release()
		defer c.resetIdleTimer(e.timing.disconnectTimeout)
		ctx, cancel := mergeCancel(r.Context(), e.drainCtx)
		defer cancel()
		e.sessionHandler.ServeHTTP(w, r.WithContext(ctx))
	case r.Method == http.MethodDelete:
		c.release()
		c.close()
		w.WriteHeader(http.StatusNoContent)
	default:
		defer c.release()
		responseCtx, cancel := mergeCancel(info.responseCtx, c.sessionCtx)
		defer cancel()
		info.responseCtx = responseCtx
		e.sessionHandler.ServeHTTP(w, r)
	}
	return nil
}

// authenticate returns the caller if the request's bearer token is currently authorized for the server.
func (e *Endpoint) authenticate(r *http.Request) (caller, error) {
	ctx, server := r.Context(), r.PathValue("server")
	credentials := strings.Fields(r.Header.Get("Authorization"))
	if len(credentials) != 2 || !strings.EqualFold(credentials[0], "Bearer") {
		return caller{}, apperror.Unauthenticated.Errorf(`send "Authorization: Bearer TOKEN"; create a token with: mcpblock token create USER --server NAME`)
	}
	a, err := e.app.Access.Authenticate(ctx, credentials[1])
	switch {
	case err != nil:
		return caller{}, err
	case a.Token == "":
		return caller{}, apperror.Unauthenticated.Errorf("a browser login is not accepted here; use a token")
	case a.Workflow != "":
		return caller{}, apperror.Forbidden.Errorf("this token is restricted to workflow %q", a.Workflow)
	case a.Server != "" && a.Server != server:
		return caller{}, apperror.Forbidden.Errorf("this token is restricted to server %q", a.Server)
	}
	if err := a.Require(access.ExecuteTools); err != nil {
		return caller{}, err
	}
	block, err := loadServerBlock(ctx, e.app.DB, server)
	return caller{runID: "mcp:" + a.Token, user: a.User, environment: cmp.Or(a.Environment, access.Production), actor: a, block: block, isEndpoint: true}, err
}

// openSession registers a client for session. Closing either one closes the other.
func (e *Endpoint) openSession(info *requestInfo, session *mcp.ServerSession) error {
	c, err := e.acquireClient(info.runID, clientKey{info.block.ID, session.ID()}, true)
	if err != nil {
		return err
	}
	defer c.release()
	context.AfterFunc(c.sessionCtx, func() { _ = session.Close() })
	go func() {
		_ = session.Wait()
		c.close()
	}()
	return nil
}
