package history

import (
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/internal/secretscan"
)

// RedactFrozen returns the form of f to store: without the keys in its blocks' own URLs. Only a workflow that was stored
// before such URLs were rejected has one.
func RedactFrozen(f host.Frozen) host.Frozen {
	f.Blocks = slices.Clone(f.Blocks)
	for i := range f.Blocks {
		b := &f.Blocks[i]
		redacted, keys := secretscan.RedactURLKeys(b.Target.Address)
		if keys == nil {
			continue
		}
		for key, value := range gjson.ParseBytes(b.Params).ForEach {
			if value.Str == b.Target.Address {
				params, _ := sjson.Set(string(b.Params), gjson.Escape(key.Str), redacted) // fails only for an invalid path
				b.Params = json.RawMessage(params)
			}
		}
		b.Target.Address = redacted
	}
	return f
}

// UnredactFrozen reverses [RedactFrozen], given the blocks that f was frozen from.
func UnredactFrozen(f host.Frozen, blocks []host.Block) host.Frozen {
	f.Blocks = slices.Clone(f.Blocks)
	for i := range f.Blocks {
		b := &f.Blocks[i]
		index := slices.IndexFunc(blocks, func(block host.Block) bool { return block.ID == b.ID })
		if index < 0 || b.Target.Address == "" {
			continue
		}
		for _, value := range gjson.ParseBytes(blocks[index].Params).ForEach {
			if redacted, keys := secretscan.RedactURLKeys(value.Str); keys != nil && redacted == b.Target.Address {
				b.Params, b.Target.Address = blocks[index].Params, value.Str
			}
		}
	}
	return f
}
