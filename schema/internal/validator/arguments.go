package validator

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/mcpblock/mcpblock/schema/internal/strictjson"
)

// MaxArgumentBytes bounds the arguments of one call.
const MaxArgumentBytes = 8 << 20

// ParseArguments returns the argument text of a model's call as a JSON object, or an error if it is ambiguous or too large.
func ParseArguments(text []byte) (json.RawMessage, error) {
	if len(text) > MaxArgumentBytes {
		return nil, fmt.Errorf("the arguments are %d bytes long; the limit is %d", len(text), MaxArgumentBytes)
	}
	if strictjson.IsUnset(text) {
		return json.RawMessage("{}"), nil
	}
	if _, err := strictjson.Scan(text); err != nil {
		return nil, fmt.Errorf("the arguments cannot be parsed: %w", err)
	}
	if !strictjson.IsObject(text) {
		return nil, errors.New(`the arguments must be one JSON object, such as {"name": "value"}`)
	}
	return text, nil
}
