package access

import (
	"context"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// AllowedOrigin is a loopback or private origin that all users may access.
type AllowedOrigin struct {
	Origin    string    `json:"origin"`
	AllowedBy string    `json:"allowedBy"`
	Created   time.Time `json:"created"`
}

func (o *AllowedOrigin) scanTargets() []any {
	return []any{&o.Origin, &o.AllowedBy, database.Time(&o.Created)}
}

// Network returns the actor's network policy for rawURL. Private IP addresses are allowed for administrators, and for
// all users if the origin is on the allowlist.
func (s *Service) Network(ctx context.Context, a Actor, rawURL string) (node.Network, error) {
	if a.isScoped() { // a scoped token has the network policy of its owner
		var err error
		if a, err = s.ReloadActor(ctx, a.User, a.UserID, ""); err != nil {
			return node.Network{}, err
		}
	}
	if a.Can(Administer) {
		return node.Network{Private: true}, nil
	}
	_, allowed, err := database.QueryOne(ctx, s.db, database.Value[int], `SELECT 1 FROM allowed_origins WHERE origin = $1`, node.Origin(rawURL))
	return node.Network{Private: allowed}, err
}

// AllowedOrigins lists the private origins that all users may access.
func (s *Service) AllowedOrigins(ctx context.Context, a Actor) ([]AllowedOrigin, error) {
	if err := a.Require(Administer); err != nil {
		return nil, err
	}
	return database.QueryAll(ctx, s.db, (*AllowedOrigin).scanTargets, `SELECT origin, allowed_by, created FROM allowed_origins ORDER BY origin`)
}

// AllowOrigin adds the origin of rawURL to the allowlist of private origins.
func (s *Service) AllowOrigin(ctx context.Context, a Actor, rawURL string) (AllowedOrigin, error) {
	origin, err := authorizeOriginChange(a, rawURL)
	if err != nil {
		return AllowedOrigin{}, err
	}
	o := AllowedOrigin{Origin: origin, AllowedBy: a.User, Created: getCurrentTime()}
	_, err = s.db.Exec(ctx, `INSERT INTO allowed_origins VALUES ($1, $2, $3)
		ON CONFLICT (origin) DO UPDATE SET allowed_by = $2, created = $3`, o.scanTargets()...)
	return o, err
}

// DenyOrigin reverses [Service.AllowOrigin].
func (s *Service) DenyOrigin(ctx context.Context, a Actor, rawURL string) error {
	origin, err := authorizeOriginChange(a, rawURL)
	if err != nil {
		return err
	}
	return deleteByName(ctx, s.db, "allowed origin", origin, `DELETE FROM allowed_origins WHERE origin = $1`)
}

func authorizeOriginChange(a Actor, rawURL string) (string, error) {
	if err := a.Require(Administer); err != nil {
		return "", err
	}
	origin := node.Origin(rawURL)
	if origin == "" {
		return "", schema.Diagnostics{{Path: "origin", Message: "must be a URL such as http://127.0.0.1:8080"}}
	}
	return origin, nil
}
