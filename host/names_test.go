package host

import (
	"flag"
	"maps"
	"regexp"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestAssignExposedNames_IsValidUniqueAndOrderIndependent(t *testing.T) {
	_ = flag.Set("rapid.seed", "1")
	validName := regexp.MustCompile(`^[a-z][a-zA-Z0-9_-]{0,63}$`)
	// A small alphabet makes name collisions frequent.
	nameGenerator := rapid.OneOf(rapid.StringMatching(`[aA_.é 3-]{1,4}`), rapid.StringMatching(`n{60}[ab.]{1,12}`), rapid.StringN(1, 80, -1))
	rapid.Check(t, func(t *rapid.T) {
		var blocks []FrozenBlock
		for _, id := range rapid.SliceOfNDistinct(nameGenerator, 1, 4, Prefix).Draw(t, "blocks") {
			b := FrozenBlock{ID: id, Prefix: Prefix(id)}
			for _, assignNames := range rapid.SliceOfNDistinct(nameGenerator, 1, 12, rapid.ID).Draw(t, "tools") {
				b.Tools = append(b.Tools, Tool{Name: assignNames, Block: id})
			}
			blocks = append(blocks, b)
		}
		assignNames := func() map[string]toolKey {
			if err := assignExposedNames(blocks); err != nil {
				t.Fatal(err)
			}
			names := map[string]toolKey{}
			for _, b := range blocks {
				for _, tool := range b.Tools {
					if _, duplicate := names[tool.ExposedName]; duplicate || !validName.MatchString(tool.ExposedName) {
						t.Fatalf("tool %q has duplicate or invalid exposed name %q", tool.Name, tool.ExposedName)
					}
					names[tool.ExposedName] = toolKey{b.ID, tool.Name}
				}
			}
			return names
		}
		first := assignNames()
		slices.Reverse(blocks)
		slices.Reverse(blocks[0].Tools)
		if second := assignNames(); !maps.Equal(first, second) {
			t.Fatalf("got %v after reversing the order, expected %v", second, first)
		}
	})
}
