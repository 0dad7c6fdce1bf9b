package subprocess

import (
	"testing"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/node"
)

func TestRedactCommandLine_ReplacesArgumentValues(t *testing.T) {
	command := &node.Command{Args: []string{"-p", "abc", "--id=0123abcd", "https://example.com/5f0c9a"}, Env: map[string]string{"PASSWORD": "hunter"}}
	check.Equal(t, "output", redactCommandLine(command, "-p abc: abcd rejects 0123abcd and hunter at /5f0c9a"),
		"-p [argument 2]: abcd rejects [argument 3] and [secret] at /[argument 4]")
}
