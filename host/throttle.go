package host

import (
	"context"
	"time"
)

// maxAuthorizationAge is how old the checks of a call may be when it is sent. An older call is checked again.
const maxAuthorizationAge = time.Second

// Throttle delays the use of servers, which it identifies by [Attempt.Address]. Its methods block until there is
// capacity or ctx is done. The wait does not count against a block's timeout.
type Throttle interface {
	// AcquireCall reserves capacity for one call.
	AcquireCall(ctx context.Context, address string) (release func(), err error)
	// AcquireProcess reserves capacity for a session with a local server that is not shared. While one reservation for
	// address is held, further ones must not block.
	AcquireProcess(ctx context.Context, address string) (release func(), err error)
}

func (conn *blockConnection) reserveProcess(ctx context.Context, grant Grant) (release func(), err error) {
	throttle := conn.toolset.scope.Throttle
	if throttle == nil || grant.Server == nil || grant.Server.Command == nil || grant.Server.Command.Shared {
		return func() {}, nil
	}
	return throttle.AcquireProcess(ctx, conn.frozen.Address)
}

// reserveCall waits for capacity to send a, and then repeats its checks if they are no longer recent.
func (t *Toolset) reserveCall(ctx context.Context, a *Attempt) (release func(), err error) {
	release = func() {}
	if t.scope.Throttle == nil || a.authorization.conn.frozen.Inline != nil {
		return release, nil
	}
	if release, err = t.scope.Throttle.AcquireCall(ctx, a.Address); err != nil {
		return nil, err
	}
	if time.Since(a.authorization.checkedAt) > maxAuthorizationAge {
		if err := t.reauthorizeCall(ctx, a); err != nil {
			release()
			return nil, err
		}
	}
	return release, nil
}
