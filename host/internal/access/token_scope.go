package access

import (
	"context"

	"github.com/mcpblock/mcpblock/host/internal/database"
)

// RenameServerTokens makes the tokens that are scoped to server oldName apply to newName.
func RenameServerTokens(ctx context.Context, tx database.Querier, oldName, newName string) error {
	_, err := tx.Exec(ctx, `UPDATE tokens SET server = $2 WHERE server = $1`, oldName, newName)
	return err
}

// RevokeServerTokens deletes the tokens of a deleted server, so that they do not authorize a later one with its name.
func RevokeServerTokens(ctx context.Context, tx database.Querier, server string) error {
	_, err := tx.Exec(ctx, `DELETE FROM tokens WHERE server = $1`, server)
	return err
}

// RevokeWorkflowTokens is [RevokeServerTokens] for a workflow.
func RevokeWorkflowTokens(ctx context.Context, tx database.Querier, workflow string) error {
	_, err := tx.Exec(ctx, `DELETE FROM tokens WHERE workflow = $1`, workflow)
	return err
}
