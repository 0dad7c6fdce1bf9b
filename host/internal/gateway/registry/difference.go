package registry

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"

	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/node"
)

// Kind says how a tool differs from what was accepted.
type Kind string

// The kinds of difference.
const (
	Added   Kind = "added"
	Changed Kind = "changed"
	Removed Kind = "removed"
	// EffectDowngraded marks a tool whose declared effect is lower than one recorded earlier.
	EffectDowngraded Kind = "softened"
)

// Difference is a change in a server's tools that nobody has accepted yet.
type Difference struct {
	Tool string `json:"tool"`
	Kind Kind   `json:"kind"`
	// Pinned and Now are the accepted and the last known definition, where there is one.
	Pinned *node.Tool `json:"pinned,omitempty"`
	Now    *node.Tool `json:"now,omitempty"`
}

func (r *Record) findDifferences(l Listing) []Difference {
	all := []Difference{}
	removed := maps.Clone(r.Pins)
	for _, tool := range l.Tools {
		delete(removed, tool.Name)
		switch pin, pinned := r.Pins[tool.Name]; {
		case pinned && !pin.Equal(tool):
			all = append(all, Difference{tool.Name, Changed, &pin, &tool})
		case !pinned && r.Pins != nil:
			all = append(all, Difference{tool.Name, Added, nil, &tool})
		case r.effectDowngraded(tool):
			all = append(all, Difference{tool.Name, EffectDowngraded, nil, &tool})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(removed)) {
		all = append(all, Difference{name, Removed, new(removed[name]), nil})
	}
	return all
}

// computeDigest hashes the tool list, so that a user accepts exactly the list that was displayed.
func (l Listing) computeDigest() string {
	sum := sha256.New()
	for _, tool := range l.Tools {
		text, _ := database.Encode(tool)
		sum.Write(text)
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}
