package configimport_test

import (
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/configimport"
	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/schema"
)

func TestN8N_RejectsKeyInURLPath(t *testing.T) {
	const key = "MzY4YjQ0ZTEtOWI3Yy00ZDFmLWE2"
	_, err := configimport.ConvertN8N([]byte(buildToolNode("Tools", 1.4, `"endpointUrl":"https://s.example/s/`+key+`/mcp"`, "")))
	check.ErrorContains(t, err, "its URL contains a key")
	check.NotContains(t, err, key)
	check.Equal(t, "remedy", schema.RemedyOf(err).Action, schema.RegisterServer)
}
