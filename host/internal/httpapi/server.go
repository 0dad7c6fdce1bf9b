// Package httpapi serves the HTTP API, webhooks, the MCP endpoint and the editor.
//
// The API is a thin layer over the app's operations. Each route declares who may
// use it, and a request is authorized before its body is read; the operation then checks the rest.
package httpapi

import (
	"context"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"golang.org/x/sync/semaphore"

	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/engine"
	"github.com/mcpblock/mcpblock/host/internal/mcpserver"
	"github.com/mcpblock/mcpblock/host/internal/telemetry"
)

const (
	// maxBodyBytes is the maximum run input plus 1 MiB for the rest of the body.
	maxBodyBytes = engine.MaxInputBytes + 1<<20
	// maxAnonymousBodyBytes is for the routes that need no login.
	maxAnonymousBodyBytes = 16 << 10
	maxHeaderBytes        = 64 << 10

	headerTimeout = 10 * time.Second
	bodyTimeout   = time.Minute
	idleTimeout   = 2 * time.Minute

	// drainTimeout is the time that runs have to finish after shutdown begins.
	drainTimeout = 20 * time.Second
	// shutdownGracePeriod is the minimum time that open requests have to respond after the drain.
	shutdownGracePeriod = 2 * time.Second
)

// Options configures a [Server]'s public URL and what it serves besides the API.
type Options struct {
	// URL is the server's public origin: a scheme, a host and an optional port.
	URL *url.URL
	// Proxies are the addresses whose X-Forwarded-For header is trusted.
	Proxies []netip.Prefix
	// Editor is the built editor, with index.html at its root.
	Editor fs.FS
	// Metrics counts the requests, and is served at /metrics.
	Metrics *telemetry.Metrics
	// MCP is served at /mcp/{server}, and checks tokens itself.
	MCP *mcpserver.Endpoint
}

// Server handles every HTTP request of "mcpblock serve".
type Server struct {
	Options
	app                   *app.App
	mux                   *http.ServeMux
	api                   huma.API
	crossOriginProtection *http.CrossOriginProtection

	requestLimiter, streamLimiter, startLimiter concurrencyLimiter
	// intakeBytes bounds the bodies of the requests whose runs are being stored.
	intakeBytes       *semaphore.Weighted
	intakeWaiterCount atomic.Int32
	keepAliveInterval time.Duration
	draining          atomic.Bool
	// shutdownCtx is cancelled once the runs have drained, which unblocks requests that still wait for a run.
	shutdownCtx       context.Context
	cancelShutdownCtx context.CancelFunc
}

// New returns a server for a. It does not access the database until a request needs it.
func New(a *app.App, o Options) *Server {
	s := &Server{Options: o, app: a, mux: http.NewServeMux(), crossOriginProtection: http.NewCrossOriginProtection(), keepAliveInterval: keepAliveInterval}
	s.intakeBytes = semaphore.NewWeighted(maxIntakeBytes)
	s.shutdownCtx, s.cancelShutdownCtx = context.WithCancel(context.Background())
	_ = s.crossOriginProtection.AddTrustedOrigin(o.URL.String()) // fails only for an invalid origin
	s.api = humago.New(s.mux, newAPIConfig())

	s.registerSessionRoutes()
	s.registerAccountRoutes()
	s.registerBlockRoutes()
	s.registerWorkflowRoutes()
	s.registerRunRoutes()
	s.registerApprovalRoutes()
	s.registerHistoryRoutes()
	s.registerServerRoutes()
	s.registerPrefixRoutes()
	s.registerConnectionRoutes()
	s.registerSettingsRoutes()
	s.registerHookRoutes()
	s.registerOperatorRoutes()
	s.mux.Handle("/mcp/{server}", o.MCP)
	s.mux.Handle("/", s.newFallbackHandler(newEditorHandler(o.Editor)))
	return s
}

// Serve handles requests until ctx is cancelled. Then it rejects new requests, drains this process's runs so that
// waiting clients get their responses, and closes the streams.
func (s *Server) Serve(ctx context.Context, l net.Listener) error {
	server := &http.Server{
		Handler: s, MaxHeaderBytes: maxHeaderBytes, ReadHeaderTimeout: headerTimeout, ReadTimeout: bodyTimeout, IdleTimeout: idleTimeout,
		ErrorLog: slog.NewLogLogger(s.app.Log.Handler(), slog.LevelDebug),
	}
	defer server.Close()
	defer s.cancelShutdownCtx()
	serveErr := make(chan error, 1)
	go func() { serveErr <- server.Serve(l) }()
	select {
	case err := <-serveErr:
		return err
	case <-ctx.Done():
	}

	s.draining.Store(true)
	s.MCP.Drain()
	s.app.Log.Info("stopping", "runs", s.app.Engine.GetLoad().Active)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout+shutdownGracePeriod)
	defer cancel()
	drainCtx, cancel := context.WithTimeout(ctx, drainTimeout)
	defer cancel()
	s.app.Engine.Drain(drainCtx)
	s.cancelShutdownCtx()
	if server.Shutdown(ctx) != nil {
		s.app.Log.Warn("aborted requests that exceeded the shutdown timeout")
	}
	return nil
}

// withShutdownCancel returns a child of ctx that is also cancelled when the server has drained.
func (s *Server) withShutdownCancel(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(s.shutdownCtx, cancel)
	return ctx, func() { stop(); cancel() }
}

// newFallbackHandler handles unmatched requests: it serves pages for GET and HEAD outside the API paths, and otherwise
// responds with 404 or 405.
func (s *Server) newFallbackHandler(pages http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		section, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		if (r.Method == http.MethodGet || r.Method == http.MethodHead) && !slices.Contains([]string{"api", "hooks", "mcp", ".well-known"}, section) {
			pages.ServeHTTP(w, r)
			return
		}
		var allowed []string
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
			if _, pattern := s.mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "/" {
				allowed = append(allowed, method)
			}
		}
		if allowed == nil {
			newProblem(http.StatusNotFound, "there is no such route; /api/v1/openapi.json lists them").write(w)
			return
		}
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		newProblem(http.StatusMethodNotAllowed, "method not allowed; this route accepts "+strings.Join(allowed, " or ")).write(w)
	}
}
