package schema_test

import (
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/schema"
)

func TestValidate_BacktrackingPatternAcceptsLongString(t *testing.T) {
	words := []byte(`{"type": "string", "pattern": "^(?!tmp-)(\\w|\\s)*$"}`)
	text := strings.Repeat("word ", 20_000)
	if err := schema.Validate(t.Context(), words, []byte(`"`+text+`"`)); err != nil {
		t.Error(err)
	}
	if schema.Validate(t.Context(), words, []byte(`"tmp-`+text+`"`)) == nil {
		t.Error("the lookahead was not enforced")
	}
}
