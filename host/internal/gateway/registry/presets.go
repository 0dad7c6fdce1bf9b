package registry

import (
	_ "embed"
	"encoding/json"
	"strings"
	"sync"

	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/vault"
)

// Preset is the configuration of a well-known server, as documented by its vendor.
type Preset struct {
	ID      string `json:"id"`
	Label   string `json:"label"`
	Summary string `json:"summary"`

	URL     string   `json:"url,omitempty"`
	Command *Command `json:"command,omitempty"`
	// Auth is the usual kind of authentication, and Variables are those that a local server requires.
	Auth      vault.Type `json:"auth"`
	Variables []string   `json:"variables,omitempty"`
	// OwnClient marks an OAuth service that registers no clients, so a client id must be given.
	OwnClient bool `json:"ownClient,omitempty"`

	// Needs describes the required credentials; Docs is the documentation URL.
	Needs string `json:"needs"`
	Docs  string `json:"docs"`
	// Keywords in a prompt count as a mention of a server made from the preset.
	Keywords []string `json:"keywords"`
}

//go:embed presets.json
var presetsJSON []byte

var loadPresets = sync.OnceValue(func() (all []Preset) {
	if err := json.Unmarshal(presetsJSON, &all); err != nil {
		panic(err)
	}
	return all
})

// ListPresets lists the presets. Do not change them.
func ListPresets() []Preset { return loadPresets() }

// FindPreset returns the preset with an id, in any case.
func FindPreset(id string) (Preset, error) {
	var ids []string
	for _, p := range loadPresets() {
		if strings.EqualFold(p.ID, id) {
			return p, nil
		}
		ids = append(ids, p.ID)
	}
	return Preset{}, apperror.Invalid.Errorf("there is no preset %q; there are %s", id, strings.Join(ids, ", "))
}
