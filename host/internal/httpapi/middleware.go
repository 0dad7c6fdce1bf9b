package httpapi

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/propagation"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
)

const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; font-src 'self'; " +
	"connect-src 'self'; manifest-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"

// requestState holds a request, its authenticated actor and its response status.
type requestState struct {
	http.ResponseWriter
	request *http.Request
	status  int
	actor   access.Actor
	// audited marks a mutating request, which is logged at level Info.
	audited bool
	// releaseIntake is set for a request that starts a run, and is called once the run is stored.
	releaseIntake func()
}

func (x *requestState) WriteHeader(status int) {
	x.status = status
	x.ResponseWriter.WriteHeader(status)
}

func (x *requestState) Unwrap() http.ResponseWriter { return x.ResponseWriter }

func (x *requestState) Flush() { _ = http.NewResponseController(x.ResponseWriter).Flush() }

// ServeHTTP applies the checks that need no authentication, and then routes the request.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// A run that the request starts joins its caller's trace.
	if r.Header["Traceparent"] != nil {
		r = r.WithContext(propagation.TraceContext{}.Extract(r.Context(), propagation.HeaderCarrier(r.Header)))
	}
	ctx, releaseReportBytes := runstore.WithReportBudget(r.Context())
	defer releaseReportBytes()
	r = r.WithContext(ctx)
	x := &requestState{ResponseWriter: w, request: r, status: http.StatusOK}
	defer s.recordRequest(x, time.Now())
	defer s.recoverPanic(x)

	h := w.Header()
	h.Set("Content-Security-Policy", contentSecurityPolicy)
	h.Set("X-Frame-Options", "DENY")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")

	switch {
	case s.draining.Load():
		h.Set("Connection", "close")
		newProblem(http.StatusServiceUnavailable, "this host is shutting down").write(x)
	case !s.isAllowedHost(r.Host) && r.URL.Path != healthPath:
		newProblem(http.StatusForbidden, "the Host header is not an allowed host name; to allow it, start serve with --public-url").write(x)
	case s.crossOriginProtection.Check(r) != nil:
		newProblem(http.StatusForbidden, "cross-origin requests are not allowed").write(x)
	case r.ContentLength > maxBodyBytes:
		newTooLargeError(maxBodyBytes).write(x)
	default:
		r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
		s.mux.ServeHTTP(x, r)
	}
}

// isAllowedHost reports whether hostPort, a Host header, names this server. Any other name could be a DNS rebinding
// attack.
func (s *Server) isAllowedHost(hostPort string) bool {
	name := strings.ToLower(strings.TrimSuffix((&url.URL{Host: hostPort}).Hostname(), "."))
	if _, err := netip.ParseAddr(name); err == nil {
		return true
	}
	return name == "localhost" || strings.HasSuffix(name, ".localhost") || name == s.URL.Hostname()
}

// getClientIP returns the address of the nearest hop that is not a trusted proxy.
func (s *Server) getClientIP(r *http.Request) string {
	clientIP := parseAddress(r.RemoteAddr)
	for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")) {
		hopIP := parseAddress(strings.TrimSpace(hop))
		if !hopIP.IsValid() || !slices.ContainsFunc(s.Proxies, func(p netip.Prefix) bool { return p.Contains(clientIP) }) {
			break
		}
		clientIP = hopIP
	}
	return clientIP.String()
}

func parseAddress(text string) netip.Addr {
	if withPort, err := netip.ParseAddrPort(text); err == nil {
		return withPort.Addr().Unmap()
	}
	address, _ := netip.ParseAddr(text)
	return address.Unmap()
}

// recoverPanic turns a handler's panic into an internal error.
func (s *Server) recoverPanic(x *requestState) {
	switch cause := recover(); cause {
	case nil:
	case http.ErrAbortHandler:
		panic(cause)
	default:
		s.logInternalError(x, fmt.Errorf("panic: %v\n%s", cause, debug.Stack())).write(x)
	}
}

// recordRequest records metrics and logs a request by its route. The path is logged only for a successful audited
// request; the query never is.
func (s *Server) recordRequest(x *requestState, startTime time.Time) {
	r, duration := x.request, time.Since(startTime)
	s.Metrics.ObserveRequest(r.Pattern, x.status, duration)
	level, succeeded := slog.LevelDebug, x.status < http.StatusMultipleChoices
	if succeeded && x.audited || x.status == http.StatusForbidden || x.status == http.StatusUnauthorized && r.Method != http.MethodGet {
		level = slog.LevelInfo
	}
	if !s.app.Log.Enabled(r.Context(), level) {
		return
	}
	attributes := []any{"route", r.Pattern, "status", x.status, "duration", duration, "user", x.actor.User, "source", s.getClientIP(r)}
	if succeeded && x.audited {
		attributes = append(attributes, "path", r.URL.EscapedPath())
	}
	s.app.Log.Log(r.Context(), level, "request", attributes...)
}
