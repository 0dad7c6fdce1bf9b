package httpapi

import (
	"context"
	"errors"
	"net/http"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
)

const cookieName = "mcpblock"

type session struct {
	NeedsSetup bool          `json:"needsSetup" doc:"No administrator can log in yet."`
	Actor      *access.Actor `json:"actor,omitempty" doc:"Who is asking, if anyone is logged in."`
}

type loginRequest struct {
	User     string `json:"user"`
	Password string `json:"password"`
}

type setupRequest struct {
	Code     string `json:"code" doc:"What follows the # in the link that serve printed."`
	User     string `json:"user"`
	Password string `json:"password"`
}

type passwordChange struct {
	Current  string `json:"current"`
	Password string `json:"password"`
}

func (s *Server) registerSessionRoutes() {
	accounts := s.app.Access

	registerJSON(s, newAPIRoute("GET /session", "getSession", allowAnonymous, "Say who is logged in, or that setup is needed"),
		func(ctx context.Context, _ access.Actor, _ *empty) (session, error) {
			a, err := s.authenticateRequest(getRequestState(ctx).request)
			if !errors.Is(err, apperror.Unauthenticated) {
				return session{Actor: &a}, err
			}
			needed, err := accounts.NeedsSetup(ctx)
			return session{NeedsSetup: needed}, err
		})
	registerJSON(s, newAPIRoute("POST /session/setup", "setup", allowAnonymous, "Create the first administrator and log in"),
		func(ctx context.Context, _ access.Actor, in *bodyEnvelope[setupRequest]) (access.Login, error) {
			login, err := accounts.Setup(ctx, in.Body.Code, in.Body.User, in.Body.Password)
			return s.setLoginCookie(ctx, login, err)
		})
	registerJSON(s, newAPIRoute("POST /session", "login", allowAnonymous, "Log in"),
		func(ctx context.Context, _ access.Actor, in *bodyEnvelope[loginRequest]) (access.Login, error) {
			login, err := accounts.Login(ctx, in.Body.User, in.Body.Password, s.getClientIP(getRequestState(ctx).request))
			if errors.Is(err, apperror.Busy) {
				throttled := s.toProblem(getRequestState(ctx), err)
				throttled.retryAfterSeconds = 60
				return login, throttled
			}
			return s.setLoginCookie(ctx, login, err)
		})
	registerNoContent(s, newAPIRoute("DELETE /session", "logout", allowAnonymous, "Log out").withoutAudit(),
		func(ctx context.Context, _ access.Actor, _ *empty) error {
			x, expiredCookie := getRequestState(ctx), s.newLoginCookie()
			expiredCookie.MaxAge = -1
			http.SetCookie(x, expiredCookie)
			if secret := s.getLoginSecret(x.request); secret != "" {
				return accounts.Logout(ctx, secret)
			}
			return nil
		})
	registerJSON(s, newAPIRoute("GET /me", "getMe", allowScopedToken, "Say who is asking and what they may do"),
		func(_ context.Context, a access.Actor, _ *empty) (access.Actor, error) { return a, nil })
	registerNoContent(s, newAPIRoute("PUT /me/password", "changePassword", requireLogin, "Change one's own password").
		withDescription("Ends the user's logins. The browser that asked gets a new one."),
		func(ctx context.Context, a access.Actor, in *bodyEnvelope[passwordChange]) error {
			r := getRequestState(ctx).request
			if err := accounts.ChangePassword(ctx, a, in.Body.Current, in.Body.Password); err != nil || getBearerToken(r) != "" {
				return err
			}
			// The password change succeeds even if this login is throttled.
			login, err := accounts.Login(ctx, a.User, in.Body.Password, s.getClientIP(r))
			_, _ = s.setLoginCookie(ctx, login, err)
			return nil
		})
}

// setLoginCookie sets the session cookie for login if err is nil.
func (s *Server) setLoginCookie(ctx context.Context, login access.Login, err error) (access.Login, error) {
	if err == nil {
		x, cookie := getRequestState(ctx), s.newLoginCookie()
		cookie.Value, cookie.Expires, x.actor = login.Secret, login.Expires, login.Actor
		http.SetCookie(x, cookie)
	}
	return login, err
}

// newLoginCookie returns a cookie whose name includes the port, since browsers share cookies among the ports of a host.
func (s *Server) newLoginCookie() *http.Cookie {
	cookie := &http.Cookie{Name: cookieName + s.URL.Port(), Path: "/", HttpOnly: true, SameSite: http.SameSiteStrictMode}
	if s.URL.Scheme == "https" {
		// The prefix prevents other hosts of the domain from setting the cookie.
		cookie.Name, cookie.Secure = "__Host-"+cookie.Name, true
	}
	return cookie
}

func (s *Server) getLoginSecret(r *http.Request) string {
	if cookie, err := r.Cookie(s.newLoginCookie().Name); err == nil {
		return cookie.Value
	}
	return ""
}
