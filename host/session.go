package host

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/mcpblock/mcpblock/node"
)

// closeTimeout bounds the wait for a server to close a session.
const closeTimeout = 3 * time.Second

// session is a blockConnection's open session. The connection and each call in flight hold a reference, and the last
// release closes it, so replacing the session never aborts a write in flight.
type session struct {
	node.Session
	refCount   atomic.Int32
	credential node.Credential
	// currentTools holds the latest tool definitions by name, or nil if tools were not listed after the freeze.
	currentTools atomic.Pointer[map[string]node.Tool]
	// onLastRelease closes the session, or returns it to its pool.
	onLastRelease func()
}

// newSession returns a session with one reference.
func newSession(blockSession node.Session, credential node.Credential, onLastRelease func()) *session {
	s := &session{Session: blockSession, credential: credential, onLastRelease: onLastRelease}
	s.refCount.Add(1)
	return s
}

func closeBlockSession(s node.Session) {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	_ = s.Close(ctx) // an unreachable server expires the session itself
}

func (s *session) replaceCredential(ctx context.Context, credential node.Credential) error {
	authorizer, ok := s.Session.(node.Authorizer)
	if !ok {
		return errors.ErrUnsupported
	}
	err := authorizer.Authorize(ctx, credential)
	if err == nil {
		s.credential = credential
	}
	return err
}

func (s *session) release() {
	if s.refCount.Add(-1) == 0 {
		s.onLastRelease()
	}
}

// acquireSession returns the current session, or nil. The caller must release it.
func (conn *blockConnection) acquireSession() *session {
	conn.mu.Lock()
	defer conn.mu.Unlock()
	if conn.session != nil {
		conn.session.refCount.Add(1)
	}
	return conn.session
}

// replaceSession replaces old with next, unless a concurrent call has already replaced old.
func (conn *blockConnection) replaceSession(old, next *session) {
	conn.mu.Lock()
	replaced := conn.session == old
	if replaced {
		conn.session = next
	}
	conn.mu.Unlock()
	if replaced && old != nil {
		old.release()
	}
}

func (conn *blockConnection) close() {
	if s := conn.acquireSession(); s != nil {
		conn.replaceSession(s, nil)
		s.release()
	}
}

// connect returns a usable session, which the caller must release. It lists the tools if reloadTools is true or the
// session is new.
func (conn *blockConnection) connect(ctx context.Context, grant Grant, reloadTools bool) (*session, *node.Error) {
	// Reserve before locking, so that the throttle sees every call that waits.
	releaseProcess, err := conn.reserveProcess(ctx, grant)
	if err != nil {
		return nil, conn.toMaskedError(err)
	}
	defer releaseProcess()
	requestedAt := time.Now()
	select {
	case conn.connectLock <- struct{}{}:
		defer func() { <-conn.connectLock }()
	case <-ctx.Done():
		return nil, conn.toMaskedError(ctx.Err())
	}
	if s := conn.acquireSession(); s != nil {
		err := conn.refreshSession(ctx, s, grant, reloadTools)
		if err == nil {
			return s, nil
		} else if failure := conn.toMaskedError(err); failure.RetryAfter > 0 { // the session is intact
			s.release()
			return nil, failure
		}
		if ctx.Err() == nil { // cancellation does not indicate a broken session
			conn.replaceSession(s, nil)
		}
		s.release()
	}
	// Calls that waited during a failed connection attempt share its error, instead of each waiting for a timeout.
	if conn.connectFailedAt.After(requestedAt) {
		return nil, new(*conn.connectErr)
	}
	listing, err := conn.reopenSession(ctx, grant)
	s := conn.acquireSession()
	if err != nil || s == nil {
		failure := conn.toMaskedError(cmp.Or(err, errors.New("the session was closed")))
		if ctx.Err() == nil {
			conn.connectErr, conn.connectFailedAt = new(*failure), time.Now()
		}
		return nil, failure
	}
	conn.storeCurrentTools(s, listing)
	conn.resetNoticePending.Store(conn.frozen.Inline == nil)
	return s, nil
}

// reopenSession opens a session after the freeze. It is unfiltered, so that the loss of one selected tool does not fail
// the others, except that a pooled session is preferably filtered, so that the toolsets of later nodes can share it.
func (conn *blockConnection) reopenSession(ctx context.Context, grant Grant) (node.Listing, error) {
	if conn.toolset.scope.Sessions != nil {
		listing, err := conn.openSession(ctx, grant, false)
		if e, ok := errors.AsType[*node.Error](err); !ok || e.Code != node.ToolNotFound && e.Code != node.InvalidParams {
			return listing, err
		}
	}
	return conn.openSession(ctx, grant, true)
}

// refreshSession updates s's credential, and its tools if reloadTools is true. On error, the caller must replace s.
func (conn *blockConnection) refreshSession(ctx context.Context, s *session, grant Grant, reloadTools bool) error {
	renewed := !grant.Credential.Equal(s.credential)
	if !renewed && !reloadTools {
		return nil
	}
	ctx, cancel := conn.withTimeout(ctx)
	defer cancel()
	if renewed {
		if err := s.replaceCredential(ctx, grant.Credential); err != nil {
			return err
		}
	}
	if reloadTools {
		listing, err := s.List(ctx)
		if err != nil {
			return err
		}
		conn.storeCurrentTools(s, conn.maskListing(listing))
	}
	return nil
}

// storeCurrentTools stores the current definitions of the frozen tools in s. Unchanged ones share memory with the
// frozen list.
func (conn *blockConnection) storeCurrentTools(s *session, listing node.Listing) {
	current := make(map[string]node.Tool, len(conn.frozen.Tools))
	for _, tool := range listing.Tools {
		if frozen, ok := conn.toolset.toolIndex()[toolKey{conn.frozen.ID, tool.Name}]; ok && frozen.tool.Equal(tool) {
			current[tool.Name] = frozen.tool.Tool
		} else if ok {
			current[tool.Name] = tool
		}
	}
	s.currentTools.Store(&current)
}

// acquireSessionForTool returns a session on which tool still matches its frozen definition. The caller must release
// it.
func (conn *blockConnection) acquireSessionForTool(ctx context.Context, grant Grant, tool *Tool, reloadTools bool) (*session, *node.Error) {
	s, failure := conn.connect(ctx, grant, reloadTools)
	if failure != nil || s.currentTools.Load() == nil {
		return s, failure
	}
	definition, listed := (*s.currentTools.Load())[tool.Name]
	if listed && definition.Equal(tool.Tool) {
		return s, nil
	}
	s.release()
	if !listed {
		return nil, node.Errorf(node.ToolChanged, "the server no longer offers tool %q, so the call was not sent", tool.Name)
	}
	return nil, node.Errorf(node.ToolChanged, "the definition of tool %q changed after this run started, so the call was not sent", tool.Name)
}

// doRequest runs request within the block's timeout, and releases s.
func (conn *blockConnection) doRequest(ctx context.Context, s *session, request func(context.Context) error) *node.Error {
	defer s.release()
	ctx, cancel := conn.withTimeout(ctx)
	defer cancel()
	err := request(ctx)
	if err == nil {
		return nil
	}
	failure := conn.toMaskedError(err)
	if failure.SessionLost {
		conn.replaceSession(s, nil)
	}
	return failure
}
