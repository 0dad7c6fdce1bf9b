package httpapi

import (
	"context"

	"github.com/mcpblock/mcpblock/host/internal/access"
)

type roleRights struct {
	Permissions []access.Permission `json:"permissions"`
}

func (s *Server) registerAccountRoutes() {
	accounts, admin := s.app.Access, requirePermission(access.Administer)

	registerJSON(s, newAPIRoute("GET /users", "listUsers", admin, "List the users"), adaptNoInput(accounts.Users))
	registerJSON(s, newAPIRoute("POST /users", "addUser", admin, "Add a user").withCreatedStatus(), adaptBody(accounts.AddUser))
	registerJSON(s, newAPIRoute("PATCH /users/{name}", "updateUser", admin, "Change a user's role or password, or disable them"), adaptNameAndBody(accounts.UpdateUser))
	registerNoContent(s, newAPIRoute("DELETE /users/{name}", "deleteUser", admin, "Delete a user with their tokens"), adaptNameNoContent(accounts.DeleteUser))

	registerJSON(s, newAPIRoute("GET /permissions", "listPermissions", requireLogin, "List the permissions that a role can have"),
		func(context.Context, access.Actor, *empty) ([]access.Permission, error) {
			return access.Permissions, nil
		})
	registerJSON(s, newAPIRoute("GET /roles", "listRoles", requirePermission(access.Administer, access.ManageConnections, access.CreateServers, access.UpdateServers), "List the roles"),
		adaptNoInput(accounts.Roles))
	registerJSON(s, newAPIRoute("PUT /roles/{name}", "setRole", admin, "Add a role, or replace its permissions"),
		func(ctx context.Context, a access.Actor, in *nameAndBodyInput[roleRights]) (access.Role, error) {
			return accounts.SetRole(ctx, a, access.Role{Name: in.Name, Permissions: in.Body.Permissions})
		})
	registerNoContent(s, newAPIRoute("DELETE /roles/{name}", "deleteRole", admin, "Delete a role that nobody has"), adaptNameNoContent(accounts.DeleteRole))

	registerJSON(s, newAPIRoute("GET /tokens", "listTokens", requireLogin, "List one's own tokens; for an administrator, everyone's"), adaptNoInput(accounts.Tokens))
	registerJSON(s, newAPIRoute("POST /tokens", "createToken", requireLogin, "Create a token, whose secret is shown once").withCreatedStatus(), adaptBody(accounts.CreateToken))
	registerNoContent(s, newAPIRoute("DELETE /tokens/{id}", "revokeToken", requireLogin, "Revoke a token"),
		func(ctx context.Context, a access.Actor, in *idInput) error {
			return accounts.RevokeToken(ctx, a, in.ID)
		})
}
