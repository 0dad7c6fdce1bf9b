package cli_test

import (
	"testing"

	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
)

func TestVaultCommands_RotateAndResetKey(t *testing.T) {
	o := newCLIRunner(t)
	server := mcptest.Start(t, mcptest.Tool{Name: "look", ReadOnly: true})
	call := o.buildCallCommand(server, "desk")
	o.withStdin("planted-token").run("connection add desk --origin "+server.URL, 0)
	o.run("vault rotate --json", 0, `"secrets": 1`, "vault.key")
	o.run(call, 0)

	o.run("vault rotate --to-variable", 2, "one line")
	o.withStdin("planted key\n").run("vault rotate --to-variable", 0, "Set MCPBLOCK_VAULT_KEY")
	o.run(call, 1, "the vault is locked")
	o.withKey("planted key").withStdin("planted next\r\n").run("vault rotate", 0)
	o.withKey("planted key").run(call, 1, "wrong key")
	o.withKey("planted key").withStdin("token").run("connection add other --origin "+server.URL, 1, "wrong key")
	o.withKey("planted next").run(call, 0)
	o.assertNoPlaintext("planted")

	o.withKey("planted next").run("vault reset --yes", 1, "not locked")
	o.run("vault reset", 2, "--yes")
	o.run("vault reset --yes", 0, "Discarded 1")
	o.withStdin("planted-again").run("connection edit desk", 0)
	o.run(call, 0)
}
