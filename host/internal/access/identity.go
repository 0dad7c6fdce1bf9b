package access

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/mcpblock/mcpblock/host/internal/apperror"
)

// newUserID returns an ID that no name equals. The ID of [LocalUser], or of a user from before format 13, is the name.
func newUserID() string { return "user:" + strings.ToLower(rand.Text()[:16]) }

// Is reports whether a is the user whose name and ID a record has stored.
func (a Actor) Is(user, userID string) bool { return a.User == user && a.UserID == userID }

// ReloadActor is [Service.Actor] for a stored name and ID. It fails if user now names a later account.
func (s *Service) ReloadActor(ctx context.Context, user, userID, tokenID string) (Actor, error) {
	a, err := s.Actor(ctx, user, tokenID)
	if err == nil && user != LocalUser && a.UserID != userID {
		return Actor{}, apperror.Forbidden.Errorf("the user %q no longer exists; the current user with that name is another account", user)
	}
	return a, err
}
