package schema

import (
	"context"
	"encoding/json"

	"github.com/mcpblock/mcpblock/schema/internal/validator"
)

// MaxArgumentBytes bounds the arguments of one call.
const MaxArgumentBytes = validator.MaxArgumentBytes

// ErrUnusable marks an error caused by the schema, independent of the instance.
var ErrUnusable = validator.ErrUnusable

// ParseArguments returns the argument text of a model's call as a JSON object. Blank text and null become {}. Other
// text is returned unchanged, or rejected if a validator and a server could parse it differently (a duplicate
// key, invalid UTF-8) or if it exceeds a limit.
func ParseArguments(text []byte) (json.RawMessage, error) {
	return validator.ParseArguments(text)
}

// Validate checks instance against an untrusted schema. Its error lists the violations, each with its JSON
// pointer, or wraps [ErrUnusable] if the schema is invalid. The default draft is 2020-12, and formats are not
// checked. Nothing is fetched, and validation is aborted when ctx is done or after 5 seconds.
func Validate(ctx context.Context, schema, instance json.RawMessage) error {
	return validator.Validate(ctx, schema, instance)
}

// Inspect returns an error that wraps [ErrUnusable] if [Validate] could not use
// schema, or if it is not an object. It is cheap enough to run on every tool of
// a server: only an unusual schema is compiled.
func Inspect(schema json.RawMessage) error {
	return validator.Inspect(schema)
}

// RepairArguments corrects two errors that models make in arguments, at any
// depth: a value sent as a string that holds its JSON, and a null for an
// optional property that accepts none. It returns arguments that are valid
// against schema, and a description of each change. Both are nil if text is
// valid already, stays invalid, or could be corrected in more than one way.
func RepairArguments(ctx context.Context, schema json.RawMessage, text []byte) (repaired json.RawMessage, changes []string) {
	return validator.RepairArguments(ctx, schema, text)
}
