// Package access implements authentication and authorization: users, roles, tokens and environments.
package access

import (
	"slices"
	"strconv"

	"github.com/mcpblock/mcpblock/host/internal/apperror"
)

// Permission is an operation that a role allows.
type Permission string

// The permissions.
const (
	ViewServers        Permission = "servers.view"
	ViewServerDetails  Permission = "servers.details"
	CreateServers      Permission = "servers.create"
	UpdateServers      Permission = "servers.update"
	DeleteServers      Permission = "servers.delete"
	ManageLocalServers Permission = "servers.local"
	ExecuteTools       Permission = "tools.execute"
	ManageConnections  Permission = "connections.manage"
	EditWorkflows      Permission = "workflows.edit"
	RunWorkflows       Permission = "workflows.run"
	RunInOpen          Permission = "environments.open"
	Approve            Permission = "approve"
	Administer         Permission = "administer"
)

// Permissions lists every permission.
var Permissions = []Permission{
	ViewServers, ViewServerDetails, CreateServers, UpdateServers, DeleteServers, ManageLocalServers,
	ExecuteTools, ManageConnections, EditWorkflows, RunWorkflows, RunInOpen, Approve, Administer,
}

// LocalUser is the reserved user name of a caller with read access to the data directory.
const LocalUser = "local"

// Actor is an authenticated user with a snapshot of their permissions. Every operation takes an Actor and authorizes
// it. Long-lived state, such as a run, stores only User, UserID and Token, and calls [Service.ReloadActor] each time.
type Actor struct {
	User string `json:"user"`
	// UserID distinguishes the user from earlier and later ones with the same name.
	UserID string `json:"-"`
	Role   string `json:"role"`
	// Token is the id of the token that was presented, if one was.
	Token       string       `json:"-"`
	Permissions []Permission `json:"permissions"`

	// A token may be scoped to one Server or Workflow, and to one Environment. Permissions is then restricted to what
	// that scope requires.
	Server      string `json:"server,omitempty"`
	Workflow    string `json:"workflow,omitempty"`
	Environment string `json:"environment,omitempty"`
}

// Local returns the administrator that a command acts as.
func Local() Actor {
	return Actor{User: LocalUser, UserID: LocalUser, Role: adminRole, Permissions: Permissions}
}

// Can reports whether the actor has the permission.
func (a Actor) Can(p Permission) bool { return slices.Contains(a.Permissions, p) }

// Require returns a [apperror.Forbidden] error unless the actor has the permission.
func (a Actor) Require(p Permission) error { return a.RequireAny(p) }

// RequireAny is [Actor.Require] for an operation that any of several permissions allows.
func (a Actor) RequireAny(first Permission, others ...Permission) error {
	if a.Can(first) || slices.ContainsFunc(others, a.Can) {
		return nil
	}
	subject, required := a.User, strconv.Quote(string(first))
	if a.isScoped() {
		subject = "this scoped token of " + subject
	}
	for _, p := range others {
		required += " or " + strconv.Quote(string(p))
	}
	return apperror.Forbidden.Errorf("%s lacks the permission %s", subject, required)
}

// isScoped reports whether the actor came with a token that has a scope.
func (a Actor) isScoped() bool { return a.Server != "" || a.Workflow != "" || a.Environment != "" }

// requireSelfOrAdmin allows users to manage their own account, and administrators to manage any account.
func (a Actor) requireSelfOrAdmin(user string) error {
	switch {
	case a.isScoped():
		return apperror.Forbidden.Errorf("a token that is scoped to a server, workflow or environment cannot manage accounts")
	case user != "" && user == a.User:
		return nil
	}
	return a.Require(Administer)
}
