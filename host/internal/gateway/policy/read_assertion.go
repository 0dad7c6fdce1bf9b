package policy

import (
	"context"
	"fmt"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/database"
)

// ParamsSource locates stored block params, whose effect param is the statement of the user who saved them. The zero
// value means that the caller supplied the params.
type ParamsSource struct {
	// Workflow and Version identify a stored workflow. Version is 0 for an inline definition.
	Workflow string
	Version  int
	// IsEndpoint selects the params of the target server's MCP endpoint.
	IsEndpoint bool
}

// paramsAuthor is the user who saved block params.
type paramsAuthor struct {
	user  string
	saved time.Time
}

func (a *paramsAuthor) scanTargets() []any { return []any{&a.user, database.Time(&a.saved)} }

// verifyReadAssertion implements [host.Grant.VerifyReadAssertion]. A read skips approval, so the assertion is an approval
// in advance, and needs an author who could approve the call now. Running or enabling a version does not adopt it.
func (d directory) verifyReadAssertion(ctx context.Context, p Permissions, server string) (rejection string, err error) {
	if p.environment.NoSelfApproval {
		return "the environment forbids self-approval", nil
	}
	var (
		author  paramsAuthor
		found   bool
		subject string
	)
	switch db, source := d.authorizer.db, d.caller.Params; {
	case source.IsEndpoint:
		subject = "the endpoint's params"
		author, found, err = database.QueryOne(ctx, db, (*paramsAuthor).scanTargets,
			`SELECT p.saved_by, p.saved FROM endpoint_params p JOIN servers s ON s.id = p.server WHERE s.name = $1`, server)
	case source.Version > 0:
		subject = fmt.Sprintf("version %d of the workflow", source.Version)
		author, found, err = database.QueryOne(ctx, db, (*paramsAuthor).scanTargets,
			`SELECT saved_by, saved FROM workflow_versions WHERE workflow = $1 AND version = $2`, source.Workflow, source.Version)
	default:
		if denial := p.actor.Require(access.Approve); denial != nil {
			rejection = denial.Error()
		}
		return rejection, nil
	}
	if err != nil {
		return "", err
	} else if !found {
		return "the author of " + subject + " is no longer recorded", nil
	}
	if isApprover, err := d.authorizer.accounts.IsApprover(ctx, author.user, author.saved); isApprover || err != nil {
		return "", err
	}
	return fmt.Sprintf("%s, who saved %s, lacks the permission %q", author.user, subject, access.Approve), nil
}
