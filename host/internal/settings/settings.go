// Package settings stores administrator settings in the database, so that they apply to every process.
package settings

import (
	"context"
	"strings"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/vault"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// Settings are the current values.
type Settings struct {
	// RetentionDays is how long finished runs and history are retained; 0 retains them indefinitely.
	RetentionDays float64 `json:"retentionDays"`
	// SessionHoldMinutes is how long serve keeps the MCP sessions of a suspended run open.
	SessionHoldMinutes float64 `json:"sessionHoldMinutes"`
	// NotifyOrigin is the origin of the webhook URL. The rest of the URL is a secret.
	NotifyOrigin string `json:"notifyOrigin"`
	// PublicURL is the base URL for links in notices.
	PublicURL string `json:"publicUrl"`
}

// Retention is RetentionDays as a duration.
func (s Settings) Retention() time.Duration {
	return time.Duration(s.RetentionDays * float64(24*time.Hour))
}

// SessionHold is SessionHoldMinutes as a duration.
func (s Settings) SessionHold() time.Duration {
	return time.Duration(s.SessionHoldMinutes * float64(time.Minute))
}

// Change holds the settings to update. An empty URL clears that setting.
type Change struct {
	RetentionDays      *float64 `json:"retentionDays,omitempty"`
	SessionHoldMinutes *float64 `json:"sessionHoldMinutes,omitempty"`
	NotifyURL          *string  `json:"notifyUrl,omitempty"`
	PublicURL          *string  `json:"publicUrl,omitempty"`
}

const notifyURLSecretID = "settings/notify-url"

// Service reads and changes the settings.
type Service struct {
	db    *database.DB
	vault *vault.Vault
}

// New returns the settings in db.
func New(db *database.DB, secrets *vault.Vault) *Service { return &Service{db, secrets} }

// Current returns the settings without a permission check, for internal use.
func Current(ctx context.Context, q database.Querier) (Settings, error) {
	s := Settings{SessionHoldMinutes: 5}
	_, _, err := database.QueryOne(ctx, q, func(*struct{}) []any { return []any{database.JSON(&s)} }, `SELECT value FROM settings WHERE name = 'general'`)
	return s, err
}

// Get returns the settings.
func (s *Service) Get(ctx context.Context, a access.Actor) (Settings, error) {
	if err := a.Require(access.Administer); err != nil {
		return Settings{}, err
	}
	return Current(ctx, s.db)
}

// NotifyURL returns the full webhook URL.
func (s *Service) NotifyURL(ctx context.Context) (string, error) {
	address, err := s.vault.Secret(ctx, notifyURLSecretID)
	return string(address), err
}

// Update applies a change and returns the result.
func (s *Service) Update(ctx context.Context, a access.Actor, c Change) (updated Settings, err error) {
	if err := a.Require(access.Administer); err != nil {
		return updated, err
	}
	if err := c.validate(); err != nil {
		return updated, err
	}
	err = s.db.Tx(ctx, func(tx database.Querier) error {
		// Writing first takes the row's lock, so two changes cannot undo each other.
		if _, err := tx.Exec(ctx, `INSERT INTO settings VALUES ('general', '{}') ON CONFLICT (name) DO UPDATE SET value = settings.value`); err != nil {
			return err
		}
		if updated, err = Current(ctx, tx); err != nil {
			return err
		}
		if c.RetentionDays != nil {
			updated.RetentionDays = *c.RetentionDays
		}
		if c.SessionHoldMinutes != nil {
			updated.SessionHoldMinutes = *c.SessionHoldMinutes
		}
		if c.PublicURL != nil {
			updated.PublicURL = strings.TrimRight(*c.PublicURL, "/")
		}
		if c.NotifyURL != nil {
			if updated.NotifyOrigin = node.Origin(*c.NotifyURL); updated.NotifyOrigin == "" {
				err = s.vault.DeleteSecret(ctx, tx, notifyURLSecretID)
			} else {
				err = s.vault.PutSecret(ctx, tx, notifyURLSecretID, []byte(*c.NotifyURL))
			}
			if err != nil {
				return err
			}
		}
		_, err = tx.Exec(ctx, `UPDATE settings SET value = $1 WHERE name = 'general'`, database.JSON(updated))
		return err
	})
	return updated, err
}

func (c Change) validate() error {
	var diagnostics schema.Diagnostics
	checkRange := func(field string, value *float64, maxValue float64) {
		if value != nil && !(0 <= *value && *value <= maxValue) { // NaN too
			diagnostics.Errorf(field, "must be from 0 to %g", maxValue)
		}
	}
	checkURL := func(field string, value *string) {
		if value != nil && *value != "" && node.Origin(*value) == "" {
			diagnostics.Errorf(field, "must be an http or https URL")
		}
	}
	checkRange("retentionDays", c.RetentionDays, 36500)
	checkRange("sessionHoldMinutes", c.SessionHoldMinutes, 1440)
	checkURL("notifyUrl", c.NotifyURL)
	checkURL("publicUrl", c.PublicURL)
	return diagnostics.Err()
}
