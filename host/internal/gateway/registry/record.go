package registry

import (
	"time"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/node"
)

// Record is the stored state of a server. Runs share one instance per revision, so only [Registry.UpdateRecord] may
// modify it.
type Record struct {
	// ID identifies the server across renames.
	ID       string `json:"-"`
	revision string

	// Settings is stored without its location: URL is reduced to its origin, and Command to its program.
	Settings
	// PublicAddress is the value of [Record.Address]. It is empty until the location has been encrypted.
	PublicAddress string `json:"address,omitempty"`
	// locationErr is why the location could not be decrypted. If it is set, Settings is as stored.
	locationErr error
	addressKey  AddressKey
	// Variables names a local server's variables, whose values are in the vault.
	Variables []string `json:"variables,omitempty"`
	// URLRedacted is true if URL is redacted and the full URL is in the vault.
	URLRedacted bool `json:"veiled,omitempty"`
	// SecretsUpdated is when the variables or the full URL last changed. It is zero if there are none.
	SecretsUpdated time.Time `json:"sealed,omitzero"`
	// OwnsConnection is true if the connection was created for this server and is deleted with it.
	OwnsConnection bool `json:"ownsConnection,omitempty"`
	// AdminApproved is true if an administrator set the URL, which may therefore be a private address.
	AdminApproved bool `json:"vouched,omitempty"`
	// Epoch counts connectivity changes. The result of a check started in an earlier epoch is discarded.
	Epoch   int       `json:"epoch"`
	Created time.Time `json:"created"`
	Updated time.Time `json:"updated"`

	// Pins holds the accepted definitions by name. It is nil unless the server is pinned.
	Pins map[string]node.Tool `json:"pins"`
	// ReadMarks holds the administrators' marks by tool name, including those that a changed tool has lost.
	ReadMarks map[string]ReadMark `json:"readMarks,omitempty"`
	// MaxEffects holds the highest effect that each tool has declared. Reads are omitted.
	MaxEffects map[string]node.Effect `json:"writers,omitempty"`
	// UnmatchedNames are the names in the server's rules that match no known tool.
	UnmatchedNames []string `json:"strays,omitempty"`
	// MatchedNames are the previously unmatched names that runs have seen as tools since the last listing.
	MatchedNames []string `json:"met,omitempty"`
	ToolCounts   Tally    `json:"tally"`
}

// Listing is the result of a server's last successful probe.
type Listing struct {
	Tools     []node.Tool     `json:"tools"`
	Resources []node.Resource `json:"resources"`
	Warnings  []string        `json:"warnings"`
	// At is zero if the server has never been listed.
	At time.Time `json:"at"`
}

// Prefix starts the names of the server's tools, as a model sees them.
func (r *Record) Prefix() string { return host.Prefix(r.Name) }

// getTimestamp returns the current time as it reads back from the database.
func getTimestamp() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }
