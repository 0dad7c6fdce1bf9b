package access

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/schema"
)

const (
	// tokenPrefix lets a scanner recognise a token that was committed by mistake.
	tokenPrefix   = "mcpb_"
	maxLabelBytes = 200
)

// Token describes an API token. Its secret is kept only as a hash.
type Token struct {
	ID          string    `json:"id"`
	User        string    `json:"user"`
	Label       string    `json:"label,omitempty"`
	Server      string    `json:"server,omitempty"`
	Workflow    string    `json:"workflow,omitempty"`
	Environment string    `json:"environment,omitempty"`
	Created     time.Time `json:"created"`
	Expires     time.Time `json:"expires,omitzero"`
}

const tokenColumns = `id, owner, label, server, workflow, environment, created, expires`

func (t *Token) scanTargets() []any {
	return []any{&t.ID, &t.User, &t.Label, &t.Server, &t.Workflow, &t.Environment, database.Time(&t.Created), database.Time(&t.Expires)}
}

func (t Token) isExpired() bool { return !t.Expires.IsZero() && !time.Now().Before(t.Expires) }

// restrictPermissions returns the subset of granted that the token's scope requires.
func (t Token) restrictPermissions(granted []Permission) []Permission {
	switch {
	case t.Server != "":
		return intersectPermissions(granted, ExecuteTools, RunInOpen)
	case t.Workflow != "":
		return intersectPermissions(granted, RunWorkflows, ExecuteTools, RunInOpen)
	case t.Environment != "":
		// The other permissions allow changes that affect every environment.
		return intersectPermissions(granted, ViewServers, ViewServerDetails, RunWorkflows, ExecuteTools, RunInOpen)
	}
	return granted
}

// NewToken is an API token to create.
type NewToken struct {
	// User defaults to the caller.
	User  string `json:"user,omitempty"`
	Label string `json:"label,omitempty"`
	// Server or Workflow restricts the token to that server or workflow.
	Server   string `json:"server,omitempty"`
	Workflow string `json:"workflow,omitempty"`
	// Environment is the only one that the token may run in.
	Environment string    `json:"environment,omitempty"`
	Expires     time.Time `json:"expires,omitzero"`
}

// IssuedToken is a token with its secret, which cannot be shown again.
type IssuedToken struct {
	Token
	Secret string `json:"secret"`
}

// CreateToken creates an API token. If a authenticated with a token, the new token expires no later than that one.
func (s *Service) CreateToken(ctx context.Context, a Actor, n NewToken) (IssuedToken, error) {
	if n.User == "" {
		n.User = a.User
	}
	if err := a.requireSelfOrAdmin(n.User); err != nil {
		return IssuedToken{}, err
	}
	if _, err := findUser(ctx, s.db, n.User); err != nil {
		return IssuedToken{}, err
	}
	t := Token{
		User: n.User, Label: n.Label, Server: n.Server, Workflow: n.Workflow, Environment: n.Environment,
		Expires: n.Expires.UTC().Truncate(time.Microsecond),
	}
	if err := s.checkToken(ctx, t); err != nil {
		return IssuedToken{}, err
	}
	parent, _, err := database.QueryOne(ctx, s.db, (*Token).scanTargets, `SELECT `+tokenColumns+` FROM tokens WHERE id = $1`, a.Token)
	if err != nil {
		return IssuedToken{}, err
	}
	if !parent.Expires.IsZero() && (t.Expires.IsZero() || t.Expires.After(parent.Expires)) {
		t.Expires = parent.Expires
	}
	var issued IssuedToken
	err = s.db.Tx(ctx, func(tx database.Querier) (err error) {
		if err = t.lockScope(ctx, tx); err == nil {
			issued, err = issueToken(ctx, tx, t, false)
		}
		return err
	})
	return issued, err
}

// lockScope fails unless the token's server or workflow exists, and locks its row until tx ends. Deleting the row
// revokes its tokens, so a token never applies to a later server or workflow with the same name.
func (t Token) lockScope(ctx context.Context, tx database.Querier) error {
	kind, name, lockQuery := "server", t.Server, `UPDATE servers SET revision = revision WHERE name = $1`
	if t.Workflow != "" {
		kind, name, lockQuery = "workflow", t.Workflow, `UPDATE workflows SET latest = latest WHERE name = $1 AND latest > 0`
	}
	if name == "" {
		return nil
	}
	rowCount, err := tx.Exec(ctx, lockQuery, name)
	if err == nil && rowCount == 0 {
		return schema.Diagnostics{{Path: kind, Message: fmt.Sprintf("there is no %s %.200q; \"mcpblock %[1]s list\" lists the available names", kind, name)}}
	}
	return err
}

func (s *Service) checkToken(ctx context.Context, t Token) error {
	var diagnostics schema.Diagnostics
	if t.Server != "" && t.Workflow != "" {
		diagnostics.Errorf("workflow", "a token is scoped to a server or to a workflow, not both")
	}
	if t.isExpired() {
		diagnostics.Errorf("expires", "is in the past")
	}
	if len(t.Label) > maxLabelBytes {
		diagnostics.Errorf("label", "is longer than %d bytes", maxLabelBytes)
	}
	if t.Environment != "" {
		if err := checkNamesExist(ctx, s.db, &diagnostics, "environment", "environment", t.Environment); err != nil {
			return err
		}
	}
	return diagnostics.Err()
}

func issueToken(ctx context.Context, q database.Querier, t Token, login bool) (IssuedToken, error) {
	t.ID, t.Created = strings.ToLower(rand.Text()[:12]), getCurrentTime()
	secret := tokenPrefix + rand.Text()
	_, err := q.Exec(ctx, `INSERT INTO tokens (`+tokenColumns+`, hash, login) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`,
		slices.Concat(t.scanTargets(), []any{hashSecret(secret), login})...)
	if err != nil {
		return IssuedToken{}, err
	}
	return IssuedToken{t, secret}, nil
}

// hashSecret hashes a secret that is random enough to need no salt or stretching.
func hashSecret(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// Tokens lists the actor's API tokens, and everyone's for an administrator.
func (s *Service) Tokens(ctx context.Context, a Actor) ([]Token, error) {
	if err := a.requireSelfOrAdmin(a.User); err != nil {
		return nil, err
	}
	return database.QueryAll(ctx, s.db, (*Token).scanTargets, `SELECT `+tokenColumns+` FROM tokens
		WHERE NOT login AND (owner = $1 OR $2) ORDER BY owner, created`, a.User, a.Can(Administer))
}

// RevokeToken deletes one of the tokens that [Service.Tokens] lists. Runs that
// it started can make no more calls.
func (s *Service) RevokeToken(ctx context.Context, a Actor, id string) error {
	if err := a.requireSelfOrAdmin(a.User); err != nil {
		return err
	}
	n, err := s.db.Exec(ctx, `DELETE FROM tokens WHERE id = $1 AND NOT login AND (owner = $2 OR $3)`, id, a.User, a.Can(Administer))
	if err == nil && n == 0 {
		// The id is not quoted, since it may be a secret given by mistake.
		return apperror.NotFound.ErrorfWithRemedy(schema.NewRemedy(schema.ListTokens), "there is no token with that id")
	}
	return err
}
