package vault

import (
	"context"
	"reflect"
	"runtime"
	"time"
)

// AdvanceClock simulates the passing of d by moving the timestamps of an OAuth connection back.
func (v *Vault) AdvanceClock(ctx context.Context, name string, d time.Duration) error {
	_, err := v.updateRecord(ctx, name, func(r *record) error {
		s := r.OAuthState
		times := []*time.Time{&s.Session.Issued, &s.Session.Expires, &s.ClaimedUntil, &s.RetryAt}
		for i := range s.PendingSignIns {
			times = append(times, &s.PendingSignIns[i].Expires)
		}
		for _, t := range times {
			if !t.IsZero() {
				*t = t.Add(-d)
			}
		}
		return nil
	})
	return err
}

// AbandonRefreshClaim claims a connection's refresh and never releases it, like a process that crashes.
func (v *Vault) AbandonRefreshClaim(ctx context.Context, name string) error {
	r, err := v.loadRecord(ctx, v.db, name)
	if err == nil {
		_, _, err = v.claimRefresh(ctx, r)
	}
	return err
}

// WithRefreshWaitSignal returns a context that sends on waiting when its caller has joined a token refresh and starts
// to wait for the result.
func WithRefreshWaitSignal(ctx context.Context, waiting chan<- struct{}) context.Context {
	return refreshWaitContext{ctx, waiting}
}

type refreshWaitContext struct {
	context.Context
	waiting chan<- struct{}
}

// Done ignores callers other than refreshToken, such as database/sql.
func (c refreshWaitContext) Done() <-chan struct{} {
	caller, _, _, _ := runtime.Caller(1)
	if runtime.FuncForPC(caller).Entry() == reflect.ValueOf((*Vault).refreshToken).Pointer() {
		c.waiting <- struct{}{}
	}
	return c.Context.Done()
}
