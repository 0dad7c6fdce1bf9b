package vault

import (
	"context"
	"errors"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/vault/oauth"
	"github.com/mcpblock/mcpblock/node"
)

const (
	refreshTimeout = 25 * time.Second
	// claimTTL exceeds refreshTimeout by a margin for clock skew. Other processes wait this long only if the claim's
	// owner crashes or is suspended.
	claimTTL          = refreshTimeout + 15*time.Second
	claimPollInterval = 25 * time.Millisecond
	// refreshRetryDelay is the delay after a failed refresh, while the current token is still valid.
	refreshRetryDelay = 20 * time.Second
	// earlyRefreshTimeout is how long a call waits for a refresh while the current token is still valid.
	earlyRefreshTimeout = 5 * time.Second
)

var errClaimed = errors.New("another process has claimed the token refresh")

// ensureValidToken returns r with a valid access token, refreshing it if necessary.
func (v *Vault) ensureValidToken(ctx context.Context, r *record) (*record, error) {
	s := r.OAuthState.Session
	renewable := r.newFlow(v.accounts).Renewable(s)
	switch {
	case !s.NeedsRefresh(), s.Valid() && (!renewable || time.Now().Before(r.OAuthState.RetryAt)):
		return r, nil
	case !renewable && s.AccessToken == "":
		return nil, node.Errorf(node.AuthFailed, "nobody has signed in yet")
	case !renewable:
		return nil, node.Errorf(node.AuthFailed, "its token has expired")
	case s.Valid():
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, min(earlyRefreshTimeout, time.Until(s.Expires)/2))
		defer cancel()
	}
	refreshed, err := v.refreshToken(ctx, r)
	if err != nil && s.Valid() {
		return r, nil
	}
	return refreshed, err
}

// refreshToken returns the record once it has a newer token than stale. A refresh token may be single-use, so only one
// caller in one process uses it, and stores the response even if every caller's ctx is canceled.
func (v *Vault) refreshToken(ctx context.Context, stale *record) (*record, error) {
	done := v.refreshGroup.DoChan(stale.OAuthState.Generation, func() (any, error) {
		return v.refreshOnce(context.WithoutCancel(ctx), stale)
	})
	select {
	case result := <-done:
		return result.Val.(*record), result.Err
	case <-ctx.Done():
		return nil, node.Errorf(node.ServerUnreachable, "timed out waiting for a token refresh")
	}
}

func (v *Vault) refreshOnce(ctx context.Context, stale *record) (*record, error) {
	r, acquired, err := v.claimRefresh(ctx, stale)
	if err != nil {
		return nil, err
	}
	if !acquired {
		if r.OAuthState.Session.AccessToken == "" || r.OAuthState.SettingsVersion != stale.OAuthState.SettingsVersion {
			return nil, apperror.Conflict.Errorf("the connection %q was modified concurrently; try again", r.Name)
		}
		return r, nil
	}
	v.inFlightRefreshes.RLock()
	defer v.inFlightRefreshes.RUnlock()
	session, failure := r.OAuthState.Session, error(node.Errorf(node.AuthFailed, "the provider no longer accepts its refresh token"))
	if flow := r.newFlow(v.accounts); flow.Renewable(session) {
		requestCtx, cancel := context.WithTimeout(ctx, refreshTimeout)
		session, failure = flow.Renew(requestCtx, session, r.OAuthState.PendingChallenge)
		cancel()
	}
	if r, err = v.storeRefreshResult(ctx, r, session, failure); err != nil {
		return nil, err
	}
	if r.OAuthState.Generation == stale.OAuthState.Generation {
		return nil, failure
	}
	return r, nil
}

// WaitForRefreshes waits until in-flight refreshes are stored or ctx is done. Call it before closing the database: losing a
// token response signs the connection out.
func (v *Vault) WaitForRefreshes(ctx context.Context) {
	idle := make(chan struct{})
	go func() {
		v.inFlightRefreshes.Lock()
		defer v.inFlightRefreshes.Unlock()
		close(idle)
	}()
	select {
	case <-idle:
	case <-ctx.Done():
	}
}

// claimRefresh waits until it acquires the refresh claim, or another process completes the refresh.
func (v *Vault) claimRefresh(ctx context.Context, stale *record) (r *record, acquired bool, err error) {
	for ; ; time.Sleep(claimPollInterval) {
		if r, err = v.loadRecord(ctx, v.db, stale.Name); err != nil {
			return nil, false, err
		}
		if r.OAuthState == nil {
			return nil, false, apperror.Conflict.Errorf("the connection %q was replaced concurrently; try again", r.Name)
		}
		if r.OAuthState.Generation != stale.OAuthState.Generation {
			return r, false, nil
		}
		if time.Now().Before(r.OAuthState.ClaimedUntil) {
			continue
		}
		r, err = v.updateRecord(ctx, stale.Name, func(r *record) error {
			if r.OAuthState == nil || r.OAuthState.Generation != stale.OAuthState.Generation || time.Now().Before(r.OAuthState.ClaimedUntil) {
				return errClaimed
			}
			r.OAuthState.ClaimedUntil = time.Now().Add(claimTTL)
			return nil
		})
		if !errors.Is(err, errClaimed) {
			return r, true, err
		}
	}
}

// storeRefreshResult stores the result of a refresh and releases the claim. It retries with backoff, because the new
// refresh token is not stored anywhere else.
func (v *Vault) storeRefreshResult(ctx context.Context, claimed *record, session oauth.Session, failure error) (r *record, err error) {
	for backoff := 100 * time.Millisecond; ; backoff *= 2 {
		r, err = v.updateIfSettingsUnchanged(ctx, claimed, func(r *record) {
			switch {
			case r.OAuthState.Generation != claimed.OAuthState.Generation: // a concurrent sign-in replaced the session
			case failure == nil:
				r.setSession(session)
				r.NeedsSignIn = r.OAuthState.InsufficientScope
			default:
				r.OAuthState.Session.RefreshToken = session.RefreshToken
				r.OAuthState.ClaimedUntil, r.OAuthState.RetryAt = time.Time{}, time.Now().Add(refreshRetryDelay)
				if r.OAuth.Grant == oauth.AuthorizationCode && node.AsError(failure, node.ServerUnreachable).Code == node.AuthFailed {
					r.NeedsSignIn = true
				}
			}
		})
		if err == nil || apperror.KindOf(err) != "" || errors.Is(err, errLocked) || backoff > 2*time.Second {
			return r, err
		}
		time.Sleep(backoff)
	}
}
