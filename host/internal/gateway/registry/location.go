package registry

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/vault"
	"github.com/mcpblock/mcpblock/node"
)

// location is a server's whole URL or command line. Any part may be a secret that no heuristic detects, so it is stored
// only in the vault.
type location struct {
	URL     string   `json:"url,omitempty"`
	Command *Command `json:"command,omitempty"`
	// PublicAddress matches the location to its record, which is read by a separate query.
	PublicAddress string `json:"address"`
}

func (r *Record) locationID() string { return "server-location/" + r.ID }

// addressKeyID is the vault entry of the [AddressKey]. A rotation re-encrypts it, so addresses stay the same.
const addressKeyID = "server-address-key"

// AddressKey is the HMAC key of public addresses. Without it, a short secret could be guessed from the digest.
type AddressKey []byte

// ToPublicAddress returns the origin or the program of privateAddress, followed by "#" and a digest of all of it.
func (k AddressKey) ToPublicAddress(privateAddress string) string {
	label := node.Origin(privateAddress)
	if label == "" {
		label, _, _ = strings.Cut(privateAddress, " ")
		if quoted, err := strconv.QuotedPrefix(privateAddress); err == nil {
			label = quoted
		}
	}
	mac := hmac.New(sha256.New, k)
	mac.Write([]byte(privateAddress))
	return fmt.Sprintf("%s#%x", label, mac.Sum(nil)[:8])
}

// EnsureAddressKey returns the address key, which it generates on first use.
func (reg *Registry) EnsureAddressKey(ctx context.Context, tx database.Querier) (AddressKey, error) {
	return reg.secrets.EnsureSecret(ctx, tx, addressKeyID, []byte(rand.Text()+rand.Text()))
}

// saveLocation encrypts the location of r and sets its PublicAddress. The caller saves the record.
func (reg *Registry) saveLocation(ctx context.Context, tx database.Querier, r *Record) error {
	key, err := reg.EnsureAddressKey(ctx, tx)
	if err != nil {
		return err
	}
	r.PublicAddress = key.ToPublicAddress(r.FormatPrivateAddress())
	encoded, err := database.Encode(location{r.URL, r.Command, r.PublicAddress})
	if err != nil {
		return err
	}
	return reg.secrets.PutSecret(ctx, tx, r.locationID(), encoded)
}

var errLocationMismatch = errors.New("does not match its encrypted URL or command line")

// loadLocation completes the Settings of a stored record. If the vault cannot supply the location, it sets
// r.locationErr instead of failing, so that the server can still be listed, disabled, repaired or deleted.
func (reg *Registry) loadLocation(ctx context.Context, r *Record) error {
	var stored location
	var encoded []byte
	key, err := reg.secrets.Secret(ctx, addressKeyID)
	if err == nil {
		encoded, err = reg.secrets.Secret(ctx, r.locationID())
	}
	if err == nil {
		err = database.Decode(encoded, &stored)
	}
	switch {
	case r.PublicAddress == "":
		r.locationErr = apperror.Conflict.Errorf("the server %q is unavailable until its URL or command line is encrypted: the vault is locked; restore the vault's key and restart", r.Name)
	case errors.Is(err, apperror.NotFound):
		missing := "its URL"
		if r.Command != nil {
			missing = strings.Join(append([]string{"its command line"}, r.Variables...), ", ")
		}
		r.locationErr = newSecretsLostError(r, missing)
	case vault.IsUnreadable(err):
		r.locationErr = apperror.Conflict.Errorf("the server %q is unavailable: %w", r.Name, err)
	case err != nil:
		return err
	case stored.PublicAddress != r.PublicAddress:
		r.locationErr = apperror.Conflict.Errorf("the record of the server %q %w; set it again", r.Name, errLocationMismatch)
	default:
		r.addressKey, r.URL, r.Command = key, stored.URL, stored.Command
	}
	return nil
}

// EncryptLocations moves the location of each of servers, stored in plaintext by an earlier version, to the vault.
func (reg *Registry) EncryptLocations(ctx context.Context, tx database.Querier, servers []*Record) error {
	for _, r := range servers {
		if r.PublicAddress != "" {
			continue
		}
		if err := reg.saveLocation(ctx, tx, r); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, `UPDATE servers SET revision = $2, endpoint = $3, record = $4 WHERE id = $1`,
			r.ID, rand.Text(), node.Origin(r.URL), database.JSON(r.toStoredRecord())); err != nil {
			return err
		}
	}
	return nil
}

// toStoredRecord returns r without the parts that are in the vault.
func (r *Record) toStoredRecord() *Record {
	stored := *r
	if r.PublicAddress != "" {
		stored.Settings = r.withoutLocation()
	}
	return &stored
}

// withoutLocation returns s with only the origin of its URL, or only the program of its command.
func (s Settings) withoutLocation() Settings {
	if s.URL = node.Origin(s.URL); s.Command != nil {
		s.Command = &Command{Path: s.Command.Path, Shared: s.Command.Shared}
	}
	return s
}

func (s Settings) getOriginOrProgram() string {
	if s.Command != nil {
		return s.Command.Path
	}
	return node.Origin(s.URL)
}

// getVisibleSettings returns the settings of r, with the location only if a may change it.
func (r *Record) getVisibleSettings(a access.Actor) Settings {
	if a.Can(access.UpdateServers) && r.Limits.Authorize(a, a.Environment) == nil && (r.Command == nil || a.Can(access.ManageLocalServers)) {
		return r.Settings
	}
	return r.withoutLocation()
}

// planLocation handles a change to a server whose location is unavailable, which must either replace the location or
// not depend on it.
func (p *plan) planLocation(c Change) error {
	switch {
	case p.old.locationErr == nil:
	case c.URL != nil || c.Command != nil:
		p.next.locationErr, p.next.URLRedacted = nil, false
	case p.changesConnectivity():
		return p.old.locationErr
	}
	return nil
}
