package access

import (
	"context"
	"strings"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/schema"
)

// User is an account.
type User struct {
	// ID is never reused, unlike Name.
	ID   string `json:"id"`
	Name string `json:"name"`
	Role string `json:"role"`
	// HasPassword is false for a user who can authenticate only with tokens.
	HasPassword bool      `json:"hasPassword"`
	Disabled    bool      `json:"disabled"`
	Created     time.Time `json:"created"`
}

const selectUsers = `SELECT id, name, role, password <> '', disabled, created FROM users `

func (u *User) scanTargets() []any {
	return []any{&u.ID, &u.Name, &u.Role, &u.HasPassword, &u.Disabled, database.Time(&u.Created)}
}

// NewUser is an account to add.
type NewUser struct {
	Name     string `json:"name"`
	Role     string `json:"role"`
	Password string `json:"password,omitempty"`
}

// UserChange holds the parts of an account to change.
type UserChange struct {
	Role     *string `json:"role,omitempty"`
	Password *string `json:"password,omitempty"`
	Disabled *bool   `json:"disabled,omitempty"`
}

// Users lists the accounts.
func (s *Service) Users(ctx context.Context, a Actor) ([]User, error) {
	if err := a.Require(Administer); err != nil {
		return nil, err
	}
	return database.QueryAll(ctx, s.db, (*User).scanTargets, selectUsers+`ORDER BY name`)
}

// AddUser adds an account.
func (s *Service) AddUser(ctx context.Context, a Actor, n NewUser) (User, error) {
	if err := a.Require(Administer); err != nil {
		return User{}, err
	}
	var diagnostics schema.Diagnostics
	checkUserName(&diagnostics, n.Name)
	if err := checkNamesExist(ctx, s.db, &diagnostics, "role", "role", n.Role); err != nil {
		return User{}, err
	}
	if n.Password != "" {
		checkPassword(&diagnostics, n.Password)
	}
	if err := diagnostics.Err(); err != nil {
		return User{}, err
	}
	var hash string
	if n.Password != "" {
		var err error
		if hash, err = s.hashPassword(ctx, n.Password); err != nil {
			return User{}, err
		}
	}
	u := User{ID: newUserID(), Name: n.Name, Role: n.Role, HasPassword: hash != "", Created: getCurrentTime()}
	return u, s.runAccountsTx(ctx, func(tx database.Querier) error { return insertUser(ctx, tx, u, hash) })
}

func checkUserName(diagnostics *schema.Diagnostics, name string) {
	checkName(diagnostics, name)
	if strings.EqualFold(name, LocalUser) {
		diagnostics.Errorf("name", "%q is reserved for the local CLI user; choose another name", LocalUser)
	}
}

func insertUser(ctx context.Context, tx database.Querier, u User, hash string) error {
	n, err := tx.Exec(ctx, `INSERT INTO users (id, name, role, password, created) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`,
		u.ID, u.Name, u.Role, hash, database.TimeValue(u.Created))
	if err == nil && n == 0 {
		return apperror.Conflict.Errorf("there is already a user %q", u.Name)
	}
	return err
}

// UpdateUser changes an account. A new password, or disabling it, ends its browser logins.
func (s *Service) UpdateUser(ctx context.Context, a Actor, name string, c UserChange) (User, error) {
	if err := a.Require(Administer); err != nil {
		return User{}, err
	}
	return s.updateUser(ctx, name, c)
}

func (s *Service) updateUser(ctx context.Context, name string, c UserChange) (u User, err error) {
	var diagnostics schema.Diagnostics
	if c.Role != nil {
		if err := checkNamesExist(ctx, s.db, &diagnostics, "role", "role", *c.Role); err != nil {
			return u, err
		}
	}
	if c.Password != nil {
		checkPassword(&diagnostics, *c.Password)
	}
	if err := diagnostics.Err(); err != nil {
		return u, err
	}
	var hash *string
	if c.Password != nil {
		hash = new(string)
		if *hash, err = s.hashPassword(ctx, *c.Password); err != nil {
			return u, err
		}
	}
	err = s.runAccountsTx(ctx, func(tx database.Querier) error {
		_, err := tx.Exec(ctx, `UPDATE users SET role = COALESCE($2, role), password = COALESCE($3, password),
			disabled = COALESCE($4, disabled) WHERE name = $1`, name, c.Role, hash, c.Disabled)
		if err != nil {
			return err
		}
		if u, err = findUser(ctx, tx, name); err == nil && (hash != nil || u.Disabled) {
			_, err = tx.Exec(ctx, `DELETE FROM tokens WHERE owner = $1 AND login`, name)
		}
		return err
	})
	return u, err
}

func findUser(ctx context.Context, q database.Querier, name string) (User, error) {
	u, found, err := database.QueryOne(ctx, q, (*User).scanTargets, selectUsers+`WHERE name = $1`, name)
	if err == nil && !found {
		return u, apperror.NotFound.ErrorfWithRemedy(schema.NewRemedy(schema.AddUser), "there is no user %q", name)
	}
	return u, err
}

// DeleteUser deletes an account with its tokens and logins.
func (s *Service) DeleteUser(ctx context.Context, a Actor, name string) error {
	if err := a.Require(Administer); err != nil {
		return err
	}
	return s.runAccountsTx(ctx, func(tx database.Querier) error {
		return deleteByName(ctx, tx, "user", name, `DELETE FROM users WHERE name = $1`)
	})
}

// runAccountsTx runs change in a transaction that is serialized with other changes to users and roles, and rolls it
// back if it would lock out the last administrator.
func (s *Service) runAccountsTx(ctx context.Context, change func(database.Querier) error) error {
	return s.db.Tx(ctx, func(tx database.Querier) error {
		if _, err := tx.Exec(ctx, `UPDATE roles SET permissions = permissions WHERE name = $1`, adminRole); err != nil {
			return err
		}
		before, err := countAdministrators(ctx, tx)
		if err != nil {
			return err
		}
		if err := change(tx); err != nil {
			return err
		}
		after, err := countAdministrators(ctx, tx)
		switch {
		case err != nil:
			return err
		case before.enabled > 0 && after.enabled == 0:
			return apperror.Conflict.Errorf("that would leave no administrator; add another first")
		case before.withPassword > 0 && after.withPassword == 0:
			return apperror.Conflict.Errorf("that would leave no administrator who can log in; give another one a password first")
		}
		return nil
	})
}

type adminCounts struct{ enabled, withPassword int }

func countAdministrators(ctx context.Context, q database.Querier) (adminCounts, error) {
	count, _, err := database.QueryOne(ctx, q, func(c *adminCounts) []any { return []any{&c.enabled, &c.withPassword} },
		`SELECT COUNT(*), COUNT(NULLIF(u.password, '')) FROM users u JOIN roles r ON r.name = u.role
		WHERE NOT u.disabled AND (r.name = $1 OR r.permissions LIKE $2)`, adminRole, `%"`+string(Administer)+`"%`)
	return count, err
}
