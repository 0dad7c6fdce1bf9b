package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
)

func (c *cli) newVaultCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "vault", Short: "Manage the encryption key of the secrets"}
	cmd.AddCommand(c.newVaultRotateCommand(), c.newVaultResetCommand())
	return cmd
}

func (c *cli) newVaultRotateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "rotate", Short: "Re-encrypt every secret with a new key", Args: cobra.NoArgs,
		Long: `Re-encrypt every secret with a new key.

A key file gets a new random key. If MCPBLOCK_VAULT_KEY is set, its next value
is read from standard input or a prompt.`,
	}
	toVariable := cmd.Flags().Bool("to-variable", false, "move from the key file to MCPBLOCK_VAULT_KEY, reading its value")
	cmd.RunE = c.withApp(func(ctx context.Context, a *app.App, _ []string) (err error) {
		var key string
		if *toVariable || a.Vault.HasExplicitKey() {
			if key, err = c.readNewSecret(ctx, "New key"); err != nil {
				return err
			}
		}
		rotation, err := a.Vault.Rotate(ctx, c.admin, key)
		if err != nil {
			return err
		}
		nextStep := "Set MCPBLOCK_VAULT_KEY to it on every host, and start each again"
		if rotation.KeyFile != "" {
			nextStep = "Back up " + rotation.KeyFile
		}
		return c.printSuccess(rotation, "Encrypted %d secret(s) under the new key. %s. Earlier backups still need the old key.", rotation.Secrets, nextStep)
	})
	return cmd
}

func (c *cli) newVaultResetCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "reset", Short: "Discard every secret, when the key is permanently lost", Args: cobra.NoArgs}
	confirmed := cmd.Flags().Bool("yes", false, "skip the confirmation prompt")
	cmd.RunE = c.withApp(func(ctx context.Context, a *app.App, _ []string) error {
		if !*confirmed {
			if err := c.confirm(ctx, "Discard every secret in the vault?"); err != nil {
				return err
			}
		}
		discarded, err := a.Vault.Reset(ctx, c.admin)
		if err != nil {
			return err
		}
		return c.printSuccess(map[string]int64{"discarded": discarded}, "Discarded %d secret(s). Store each connection's again with: mcpblock connection edit NAME", discarded)
	})
	return cmd
}

// readNewSecret reads a secret that cannot be verified, so on a terminal it prompts twice.
func (c *cli) readNewSecret(ctx context.Context, label string) (string, error) {
	text, err := c.readSecretText(ctx, label+": ")
	if err != nil {
		return "", err
	}
	if strings.TrimSpace(text) == "" || strings.ContainsAny(text, "\r\n\x00") {
		return "", apperror.Invalid.Errorf("provide the %s as one line of text, on standard input or at the prompt", strings.ToLower(label))
	}
	if !isTerminal(c.stdin) {
		return text, nil
	}
	confirmation, err := c.readSecretText(ctx, "Again: ")
	if err == nil && confirmation != text {
		return "", apperror.Invalid.Errorf("the confirmation does not match; nothing was changed")
	}
	return text, err
}
