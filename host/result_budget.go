package host

import (
	"context"
	"time"

	"github.com/mcpblock/mcpblock/node"
)

const (
	// resultBudgetBytes limits the total size of the large results that a [Host] processes at once. Decoding and
	// storing a result takes several times its size.
	resultBudgetBytes = 24 << 20
	// resultLoadTimeout bounds the transfer of a deferred result from its plugin.
	resultLoadTimeout = 2 * time.Minute
)

// ReserveResultBytes blocks until the host's budget for large results has byteCount bytes, or ctx is done. Requests are
// served in order, and one that exceeds the budget takes all of it. Call release once.
//
// [Toolset.Execute] holds a reservation for a large result until [Ledger.Record] returns. An engine can take one to
// load a result that it stored.
func (h *Host) ReserveResultBytes(ctx context.Context, byteCount int) (release func(), err error) {
	weight := int64(min(max(byteCount, 0), resultBudgetBytes))
	if err := h.resultBudget.Acquire(ctx, weight); err != nil {
		return nil, err
	}
	return func() { h.resultBudget.Release(weight) }, nil
}

// sendOnce sends request, and releases s. A large result is loaded under a reservation, which lasts until
// releaseResultBytes. The wait for it does not count against the block's timeout.
func (auth *authorization) sendOnce(ctx context.Context, s *session, request node.Call, mayWrite bool) (result node.Result, failure *node.Error) {
	s.refCount.Add(1) // closing the session would discard a deferred result
	defer s.release()
	var deferred node.DeferredResult
	failure = auth.conn.doRequest(ctx, s, func(ctx context.Context) (err error) {
		if caller, ok := s.Session.(node.DeferringCaller); ok {
			result, deferred, err = caller.CallOrDefer(ctx, request)
		} else {
			result, err = s.Call(ctx, request)
		}
		return err
	})
	if deferred == nil {
		return result, failure
	}

	auth.releaseResultBytes() // of an earlier try
	release, err := auth.conn.toolset.host.ReserveResultBytes(ctx, deferred.Size())
	auth.releaseReservation = release
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), resultLoadTimeout)
	defer cancel()
	// A cancelled write exceeds the budget instead, since its outcome is in the result.
	if err != nil && !mayWrite {
		deferred.Discard(ctx)
		return result, auth.conn.toMaskedError(err)
	}
	if result, err = deferred.Load(ctx); err != nil {
		if failure = auth.conn.toMaskedError(err); failure.SessionLost {
			auth.conn.replaceSession(s, nil)
		}
	}
	return result, failure
}

func (auth *authorization) releaseResultBytes() {
	if auth.releaseReservation != nil {
		auth.releaseReservation()
		auth.releaseReservation = nil
	}
}
