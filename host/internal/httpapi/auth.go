package httpapi

import (
	"cmp"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
)

// maxConcurrentRequests limits concurrent requests and, separately, concurrent streams.
const maxConcurrentRequests = 1024

// authMethod is how a request is authenticated.
type authMethod string

const (
	authNone          authMethod = "none"
	authLoginOrToken  authMethod = "login"
	authWebhookSecret authMethod = "webhook"
)

// accessRule defines who may use a route. The zero value is invalid and cannot be registered.
type accessRule struct {
	auth  authMethod
	anyOf []access.Permission
	// unscoped rejects tokens that are scoped to one server or workflow.
	unscoped bool
}

var (
	allowAnonymous = accessRule{auth: authNone}
	// requireLogin is for routes whose operation needs no permission.
	requireLogin = accessRule{auth: authLoginOrToken, unscoped: true}
	// allowScopedToken is for routes about the caller, or about a run, for which the engine checks visibility.
	allowScopedToken = accessRule{auth: authLoginOrToken}
)

func requirePermission(anyOf ...access.Permission) accessRule {
	return accessRule{auth: authLoginOrToken, anyOf: anyOf}
}

// concurrencyLimiter counts in-flight requests.
type concurrencyLimiter struct{ inFlight atomic.Int32 }

// newAuthMiddleware returns the middleware that authorizes and limits requests to r before the body is read.
func (s *Server) newAuthMiddleware(r route) func(huma.Context, func(huma.Context)) {
	limiter, limit := &s.requestLimiter, int32(maxConcurrentRequests)
	if r.stream {
		limiter = &s.streamLimiter
	} else if r.startsRun {
		limiter, limit = &s.startLimiter, maxConcurrentStarts
	}
	return func(ctx huma.Context, next func(huma.Context)) {
		_, w := humago.Unwrap(ctx)
		x := w.(*requestState)
		x.audited = r.Method != http.MethodGet && !r.skipAudit
		// Check for overload before the token lookup, so that a 429 does not wait for the database.
		if r.auth != authNone && limiter.inFlight.Load() >= limit {
			newOverloadedError().write(x)
			return
		}
		if r.startsRun {
			if !s.reserveIntake(x) {
				return
			}
			defer x.releaseIntake()
		}
		if err := s.authorizeRequest(x, r.accessRule); err != nil {
			s.toProblem(x, err).write(x)
			return
		}
		// Anonymous requests are not counted, or slow clients could exhaust the limit.
		if r.auth != authNone {
			defer limiter.inFlight.Add(-1)
			if limiter.inFlight.Add(1) > limit {
				newOverloadedError().write(x)
				return
			}
		}
		x.request.Header.Del("Content-Type") // every body is parsed as JSON, whatever type "curl -d" sends
		next(huma.WithValue(ctx, requestStateKey{}, x))
	}
}

func newOverloadedError() *problem {
	return newProblem(http.StatusTooManyRequests, "this host has reached its limit of concurrent requests; retry after the Retry-After delay")
}

// authorizeActor returns an error if a does not satisfy the rule.
func (rule accessRule) authorizeActor(a access.Actor) error {
	switch {
	case len(rule.anyOf) > 0:
		return a.RequireAny(rule.anyOf[0], rule.anyOf[1:]...)
	case rule.unscoped && a.Server != "":
		return apperror.Forbidden.Errorf("this token is restricted to the server %q", a.Server)
	case rule.unscoped && a.Workflow != "":
		return apperror.Forbidden.Errorf("this token is restricted to running the workflow %q", a.Workflow)
	}
	return nil
}

func (s *Server) authorizeRequest(x *requestState, rule accessRule) (err error) {
	r := x.request
	switch rule.auth {
	case authWebhookSecret:
		_, err = s.app.Workflows.AuthenticateWebhook(r.Context(), r.PathValue("workflow"), r.PathValue("trigger"), getBearerToken(r))
	case authLoginOrToken:
		if x.actor, err = s.authenticateRequest(r); err == nil {
			err = rule.authorizeActor(x.actor)
		}
	}
	return err
}

// authenticateRequest returns the actor for the bearer token of r, or else for its login cookie.
func (s *Server) authenticateRequest(r *http.Request) (access.Actor, error) {
	secret := cmp.Or(getBearerToken(r), s.getLoginSecret(r))
	if secret == "" {
		return access.Actor{}, apperror.Unauthenticated.Errorf(`log in, or send a token as "Authorization: Bearer TOKEN"`)
	}
	return s.app.Access.Authenticate(r.Context(), secret)
}

func getBearerToken(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}
