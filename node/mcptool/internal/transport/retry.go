package transport

import (
	"context"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/mcpblock/mcpblock/node"
)

const (
	maxRetries = 2
	minBackoff = 100 * time.Millisecond
)

// sendWithRetries sends a request that is safe to repeat. It follows Retry-After any number of times, while the delay
// ends before deadline, and retries other transient failures maxRetries times.
func sendWithRetries(transport http.RoundTripper, req *http.Request, body []byte, retry bool, deadline time.Time) (*http.Response, *node.Error) {
	var delay time.Duration
	failureCount := 0
	client := retryablehttp.Client{ // with no Logger, which would print the query string
		HTTPClient: &http.Client{
			Transport:     keepIdleTransport{transport},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		CheckRetry: func(_ context.Context, resp *http.Response, err error) (shouldRetry bool, _ error) {
			if retryAfter, _ := parseRetryAfter(resp); retryAfter > 0 {
				delay, shouldRetry = ComputeRetryDelay(retryAfter, deadline)
				return shouldRetry, nil
			}
			delay = minBackoff << failureCount
			failureCount++
			return failureCount <= maxRetries && isTransient(resp, err), nil
		},
		Backoff:      func(_, _ time.Duration, _ int, _ *http.Response) time.Duration { return delay },
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}
	if retry {
		client.RetryMax = math.MaxInt32
	}
	retryable := &retryablehttp.Request{Request: req}
	if body != nil {
		_ = retryable.SetBody(body) // fails only for other types
	}
	resp, err := client.Do(retryable)
	if err != nil {
		return nil, convertHTTPError(err)
	}
	return resp, nil
}

// keepIdleTransport hides CloseIdleConnections, which retryablehttp would call on every
// session's pool whenever one server fails.
type keepIdleTransport struct{ http.RoundTripper }

// isTransient reports whether a failure should be retried. Dial and certificate errors are not.
func isTransient(resp *http.Response, err error) bool {
	if err != nil {
		return isConnectionDropped(err)
	}
	switch resp.StatusCode {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return false
}

// parseRetryAfter returns the delay that a 429 or 503 response requests, in seconds or as an HTTP date. resp may be nil.
func parseRetryAfter(resp *http.Response) (delay time.Duration, found bool) {
	const maxSeconds = 365 * 24 * 60 * 60 // keeps the conversion from overflowing
	if resp == nil || resp.StatusCode != http.StatusTooManyRequests && resp.StatusCode != http.StatusServiceUnavailable {
		return 0, false
	}
	value := resp.Header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds >= 0 {
		return time.Duration(min(seconds, maxSeconds) * float64(time.Second)), true
	}
	retryAt, err := http.ParseTime(value)
	if err != nil {
		return 0, false
	}
	now, err := http.ParseTime(resp.Header.Get("Date")) // the server's clock may differ from ours
	if err != nil {
		now = time.Now()
	}
	return min(max(retryAt.Sub(now), 0), maxSeconds*time.Second), true
}

// ComputeRetryDelay adds jitter to retryAfter, so that clients do not return at once, and reports whether the delay
// ends before deadline.
func ComputeRetryDelay(retryAfter time.Duration, deadline time.Time) (delay time.Duration, fits bool) {
	delay = max(retryAfter, minBackoff)
	slack := time.Until(deadline) - delay
	if deadline.IsZero() || slack <= 0 {
		return 0, false
	}
	return delay + rand.N(min(delay/10, slack/2)+1), true
}

func isConnectionDropped(err error) bool {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Op == "read" || op.Op == "write"
	}
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}
