package access

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/schema"
)

const (
	loginTTL     = 7 * 24 * time.Hour
	setupCodeTTL = 24 * time.Hour
)

// Login is a browser's login.
type Login struct {
	// Secret is for a cookie, and from there for [Service.Authenticate].
	Secret  string    `json:"-"`
	Expires time.Time `json:"expires"`
	Actor   Actor     `json:"actor"`
}

// Login verifies a password. source is the client's IP address, with or without a port. An unknown user and a wrong
// password return the same [apperror.Unauthenticated] error; too many failures return [apperror.Busy].
func (s *Service) Login(ctx context.Context, user, password, source string) (Login, error) {
	c, err := s.verifyCredentials(ctx, strings.TrimSpace(user), password, source)
	if err != nil {
		return Login{}, err
	}
	return s.startLogin(ctx, c)
}

type credentials struct{ user, hash string }

var errWrongPassword = apperror.Unauthenticated.Errorf("the user name or the password is wrong")

func (s *Service) verifyCredentials(ctx context.Context, user, password, source string) (credentials, error) {
	refund, err := s.throttle.reserveAttempt(user, source)
	if err != nil {
		return credentials{}, err
	}
	c, _, err := database.QueryOne(ctx, s.db, func(c *credentials) []any { return []any{&c.user, &c.hash} },
		`SELECT name, password FROM users WHERE LOWER(name) = $1 AND NOT disabled`, strings.ToLower(user))
	if err != nil {
		return c, err
	}
	if ok, err := s.verifyPassword(ctx, password, c.hash); err != nil {
		return c, err
	} else if !ok {
		return c, errWrongPassword
	}
	refund()
	return c, nil
}

func (s *Service) startLogin(ctx context.Context, c credentials) (Login, error) {
	t := Token{User: c.user, Expires: getCurrentTime().Add(loginTTL)}
	var login Login
	err := s.db.Tx(ctx, func(tx database.Querier) error {
		// The password may have changed while it was being checked.
		if n, err := tx.Exec(ctx, `UPDATE users SET password = password WHERE name = $1 AND password = $2`, c.user, c.hash); err != nil {
			return err
		} else if n == 0 {
			return errWrongPassword
		}
		if _, err := tx.Exec(ctx, `DELETE FROM tokens WHERE owner = $1 AND login AND expires < $2`, c.user, database.TimeValue(getCurrentTime())); err != nil {
			return err
		}
		issued, err := issueToken(ctx, tx, t, true)
		login = Login{Secret: issued.Secret, Expires: t.Expires}
		return err
	})
	if err != nil {
		return Login{}, err
	}
	login.Actor, err = s.Authenticate(ctx, login.Secret)
	return login, err
}

// Logout ends a browser login. Ending it twice is not an error.
func (s *Service) Logout(ctx context.Context, secret string) error {
	_, err := s.db.Exec(ctx, `DELETE FROM tokens WHERE hash = $1 AND login`, hashSecret(secret))
	return err
}

// ChangePassword replaces the actor's own password and ends their browser logins. An incorrect current password counts
// as a failed login.
func (s *Service) ChangePassword(ctx context.Context, a Actor, current, password string) error {
	if err := a.requireSelfOrAdmin(a.User); err != nil {
		return err
	}
	if _, err := s.verifyCredentials(ctx, a.User, current, a.User); apperror.KindOf(err) == apperror.Unauthenticated {
		return schema.Diagnostics{{Path: "current", Message: "is not your password; an administrator can set a new one"}}
	} else if err != nil {
		return err
	}
	_, err := s.updateUser(ctx, a.User, UserChange{Password: &password})
	return err
}

// NeedsSetup reports whether no administrator can log in yet.
func (s *Service) NeedsSetup(ctx context.Context) (bool, error) {
	count, err := countAdministrators(ctx, s.db)
	return count.withPassword == 0, err
}

// SetupCode returns a new code for [Service.Setup], valid for setupCodeTTL, or "" if an administrator can already log
// in. Show it only to the user who started the process.
func (s *Service) SetupCode(ctx context.Context) (string, error) {
	if needed, err := s.NeedsSetup(ctx); err != nil || !needed {
		return "", err
	}
	code := rand.Text()
	_, err := s.db.Exec(ctx, `INSERT INTO setup_codes VALUES ($1, $2)`, hashSecret(code), database.TimeValue(getCurrentTime().Add(setupCodeTTL)))
	return code, err
}

// Setup creates the first administrator login and invalidates all setup codes. user is a new name, or an administrator
// without a password.
func (s *Service) Setup(ctx context.Context, code, user, password string) (Login, error) {
	if err := checkSetupCode(ctx, s.db, code); err != nil {
		return Login{}, err
	}
	var diagnostics schema.Diagnostics
	checkUserName(&diagnostics, user)
	checkPassword(&diagnostics, password)
	if err := diagnostics.Err(); err != nil {
		return Login{}, err
	}
	hash, err := s.hashPassword(ctx, password)
	if err != nil {
		return Login{}, err
	}
	err = s.runAccountsTx(ctx, func(tx database.Querier) error {
		if err := checkSetupCode(ctx, tx, code); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, `DELETE FROM setup_codes`); err != nil {
			return err
		}
		n, err := tx.Exec(ctx, `UPDATE users SET password = $2 WHERE name = $1 AND role = $3 AND NOT disabled`, user, hash, adminRole)
		if err != nil || n > 0 {
			return err
		}
		return insertUser(ctx, tx, User{ID: newUserID(), Name: user, Role: adminRole, Created: getCurrentTime()}, hash)
	})
	if err != nil {
		return Login{}, err
	}
	return s.startLogin(ctx, credentials{user, hash})
}

func checkSetupCode(ctx context.Context, q database.Querier, code string) error {
	count, err := countAdministrators(ctx, q)
	if err != nil {
		return err
	}
	if count.withPassword > 0 {
		return apperror.Forbidden.Errorf("there is already an administrator; log in instead")
	}
	_, found, err := database.QueryOne(ctx, q, database.Value[int], `SELECT 1 FROM setup_codes WHERE hash = $1 AND expires > $2`, hashSecret(code), database.TimeValue(getCurrentTime()))
	if err == nil && !found {
		return apperror.Forbidden.Errorf("the setup link is wrong or has expired; \"mcpblock serve\" prints a new one when it starts")
	}
	return err
}
