package access

import (
	"context"
	"regexp"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/schema"
)

// Service manages the accounts. It caches nothing, so a change by any process applies from the next request.
type Service struct {
	db            *database.DB
	throttle      loginThrottle
	hashSemaphore chan struct{}
}

// New returns the accounts in db.
func New(db *database.DB) *Service {
	return &Service{db: db, hashSemaphore: make(chan struct{}, maxConcurrentHashes)}
}

// principal is a user with their role and, optionally, one of their tokens.
type principal struct {
	userID   string
	role     Role
	token    Token
	login    bool
	disabled bool
}

const (
	selectPrincipalByUser = `SELECT u.id, u.name, u.disabled, r.name, r.permissions, '', FALSE, '', '', '', 0
		FROM users u JOIN roles r ON r.name = u.role WHERE u.name = $1`
	selectPrincipalByToken = `SELECT u.id, u.name, u.disabled, r.name, r.permissions, t.id, t.login, t.server, t.workflow, t.environment, t.expires
		FROM tokens t JOIN users u ON u.name = t.owner JOIN roles r ON r.name = u.role WHERE `
)

func (h *principal) scanTargets() []any {
	t := &h.token
	return []any{
		&h.userID, &t.User, &h.disabled, &h.role.Name, database.JSON(&h.role.Permissions),
		&t.ID, &h.login, &t.Server, &t.Workflow, &t.Environment, database.Time(&t.Expires),
	}
}

func (h *principal) toActor() Actor {
	t := h.token
	a := Actor{
		User: t.User, UserID: h.userID, Role: h.role.Name, Permissions: t.restrictPermissions(h.role.effectivePermissions()),
		Server: t.Server, Workflow: t.Workflow, Environment: t.Environment,
	}
	if !h.login { // so that a run continues after its user logs out
		a.Token = t.ID
	}
	return a
}

// Actor returns the current permissions of user, restricted by the token tokenID if that is not empty. It fails with
// [apperror.Forbidden] if the user or the token is no longer valid.
func (s *Service) Actor(ctx context.Context, user, tokenID string) (Actor, error) {
	if user == LocalUser {
		return Local(), nil
	}
	query, args := selectPrincipalByUser, []any{user}
	if tokenID != "" {
		query, args = selectPrincipalByToken+`u.name = $1 AND t.id = $2`, append(args, tokenID)
	}
	h, found, err := database.QueryOne(ctx, s.db, (*principal).scanTargets, query, args...)
	switch {
	case err != nil:
		return Actor{}, err
	case !found && tokenID != "":
		return Actor{}, apperror.Forbidden.Errorf("the token %s of %s has been revoked", tokenID, user)
	case !found:
		return Actor{}, apperror.Forbidden.Errorf("the user %q no longer exists", user)
	case h.disabled:
		return Actor{}, apperror.Forbidden.Errorf("the user %q is disabled", user)
	case h.token.isExpired():
		return Actor{}, apperror.Forbidden.Errorf("the token %s of %s has expired", tokenID, user)
	}
	return h.toActor(), nil
}

// Authenticate returns the actor for secret, an API token or a browser login. It fails with
// [apperror.Unauthenticated].
func (s *Service) Authenticate(ctx context.Context, secret string) (Actor, error) {
	h, found, err := database.QueryOne(ctx, s.db, (*principal).scanTargets, selectPrincipalByToken+`t.hash = $1`, hashSecret(secret))
	switch {
	case err != nil:
		return Actor{}, err
	case !found, h.disabled:
		return Actor{}, apperror.Unauthenticated.Errorf("the token or login is not valid")
	case h.token.isExpired():
		return Actor{}, apperror.Unauthenticated.Errorf("the token or login expired at %s", h.token.Expires.Format(time.RFC3339))
	}
	return h.toActor(), nil
}

// Names are ASCII, which prevents homoglyph spoofing in approvals and logs.
const namePattern = `^[A-Za-z0-9][A-Za-z0-9._@+-]{0,63}$`

func checkName(diagnostics *schema.Diagnostics, name string) {
	if ok, _ := regexp.MatchString(namePattern, name); !ok {
		diagnostics.Errorf("name", "%q is not a valid name: use up to 64 letters, digits and . _ @ + -, starting with a letter or digit", name)
	}
}

// getCurrentTime returns the current time at the database's precision.
func getCurrentTime() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }
