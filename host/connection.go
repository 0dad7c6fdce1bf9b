package host

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpblock/mcpblock/node"
)

// timeoutGracePeriod lets a block report its own timeout first, because only it knows whether the call was sent.
const timeoutGracePeriod = 500 * time.Millisecond

// blockConnection is a frozen block's live connection. It reconnects when the session is lost, and then stores the
// server's current tool definitions.
type blockConnection struct {
	toolset *Toolset
	frozen  *FrozenBlock

	mu      sync.Mutex
	session *session
	// connectLock is held while connecting, and protects connectErr and connectFailedAt.
	connectLock     chan struct{}
	connectErr      *node.Error
	connectFailedAt time.Time
	// resetNoticePending is true until the model is notified that the server's session state was lost.
	resetNoticePending atomic.Bool
	// connectionSecrets are those of the latest grant that had any.
	connectionSecrets atomic.Pointer[[]string]
}

func (conn *blockConnection) loadBlock(ctx context.Context) (node.Block, error) {
	if conn.frozen.Inline != nil {
		return conn.frozen.Inline, nil
	}
	return conn.toolset.host.Block(ctx, conn.frozen.Type)
}

// resolveGrant fetches the current grant from the directory and registers its secrets for masking.
func (conn *blockConnection) resolveGrant(ctx context.Context) (Grant, error) {
	grant, err := conn.toolset.scope.Directory.Resolve(ctx, conn.frozen.Target)
	if err != nil {
		return Grant{}, err
	}
	if address := grant.resolveDestination(conn.frozen.Target); address != "" && !grant.Credential.Allows(address) {
		return Grant{}, node.Errorf(node.Forbidden, "connection %q is not bound to %s, so its secret is not sent there", grant.Connection, node.Origin(address))
	}
	conn.toolset.Hide(grant.listSecrets()...)
	if len(grant.Credential.Secrets) > 0 {
		conn.connectionSecrets.Store(new(grant.Credential.Secrets))
	}
	return grant, nil
}

// revalidateGrant calls resolveGrant, and fails if the address or connection differs from the frozen one.
func (conn *blockConnection) revalidateGrant(ctx context.Context) (Grant, error) {
	grant, err := conn.resolveGrant(ctx)
	if err == nil && !grant.matchesFrozen(conn.frozen) {
		return Grant{}, node.Errorf(node.ToolChanged, "the server's address or connection changed after this run started, so the call was not sent")
	}
	return grant, err
}

func (conn *blockConnection) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, conn.frozen.Policy.Timeout+timeoutGracePeriod)
}

// toMaskedError converts a block's error to a [*node.Error] and masks its secrets.
func (conn *blockConnection) toMaskedError(err error) *node.Error {
	if _, hasCode := errors.AsType[*node.Error](err); !hasCode && errors.Is(err, context.DeadlineExceeded) {
		return node.Errorf(node.Timeout, "no response within the block's timeout (%s)", conn.frozen.Policy.Timeout)
	}
	return conn.toolset.mask.Load().Error(node.AsError(err, node.ServerUnreachable))
}

// openSession opens a session and returns its masked listing. It retries if the plugin process exited, or if a rejected
// credential can be renewed.
func (conn *blockConnection) openSession(ctx context.Context, grant Grant, unfiltered bool) (node.Listing, error) {
	block, err := conn.loadBlock(ctx)
	if err != nil {
		return node.Listing{}, err
	}
	releaseProcess, err := conn.reserveProcess(ctx, grant) // before the timeout starts
	if err != nil {
		return node.Listing{}, err
	}
	defer releaseProcess()
	ctx, cancel := conn.withTimeout(ctx)
	defer cancel()
	for retries := 2; ; retries-- {
		s, listing, err := conn.attachBlock(ctx, block, grant, unfiltered)
		if err == nil {
			conn.replaceSession(nil, s)
			return conn.maskListing(listing), nil
		}
		e := conn.toMaskedError(err)
		if e.Code == node.AuthFailed && grant.Renew != nil {
			if err := conn.renewCredential(ctx, &grant, e); err != nil {
				return node.Listing{}, err
			}
		} else if !e.SessionLost || retries == 0 {
			return node.Listing{}, e
		}
	}
}

// attachBlock returns a new session of block, or the one in the scope's pool.
func (conn *blockConnection) attachBlock(ctx context.Context, block node.Block, grant Grant, unfiltered bool) (*session, node.Listing, error) {
	f, scope := conn.frozen, &conn.toolset.scope
	open := func() (*session, node.Listing, error) {
		releaseProcess, err := conn.reserveProcess(ctx, grant)
		if err != nil {
			return nil, node.Listing{}, err
		}
		blockSession, listing, err := block.Attach(ctx, node.Attachment{
			Params: f.Params, Server: grant.Server, Credential: grant.Credential, Network: grant.Network,
			Unfiltered: unfiltered, Trace: scope.Trace,
		})
		if err != nil {
			releaseProcess()
			return nil, listing, err
		}
		return newSession(blockSession, grant.Credential, func() {
			closeBlockSession(blockSession)
			releaseProcess()
		}), listing, nil
	}
	if scope.Sessions == nil || f.Inline != nil {
		return open()
	}
	return scope.Sessions.borrowSession(ctx, poolKey{f.ID, string(f.Params), f.Address, f.Connection, unfiltered}, grant.Credential, open)
}

// renewCredential replaces a rejected credential, once for each grant.
func (conn *blockConnection) renewCredential(ctx context.Context, grant *Grant, rejection *node.Error) error {
	credential, err := grant.Renew(ctx, rejection.Challenge)
	if err != nil {
		return conn.toMaskedError(err)
	}
	grant.Credential, grant.Renew = credential, nil
	conn.toolset.Hide(credential.Secrets...)
	return nil
}

func (conn *blockConnection) maskListing(listing node.Listing) node.Listing {
	mask := conn.toolset.mask.Load()
	listing.Tools = slices.Clone(listing.Tools) // an inline block may share the slice between runs
	for i, tool := range listing.Tools {
		listing.Tools[i] = mask.Tool(tool)
	}
	for i, w := range listing.SetAside {
		listing.SetAside[i] = node.Withheld{Name: mask.Text(w.Name), Reason: mask.Text(w.Reason)}
	}
	for _, values := range [][]string{listing.Unselected, listing.Warnings} {
		for i, value := range values {
			values[i] = mask.Text(value)
		}
	}
	return listing
}
