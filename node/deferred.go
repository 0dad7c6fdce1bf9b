package node

import "context"

// DeferringCaller is a [Session] that can keep a large result out of memory until the host has room for it.
type DeferringCaller interface {
	// CallOrDefer is [Session.Call], except that it may return a [DeferredResult] in place of the Result.
	CallOrDefer(ctx context.Context, call Call) (Result, DeferredResult, error)
}

// DeferredResult is a response that has arrived completely, so neither the server nor the call's timeout limits how
// long it waits. Call Load or Discard, once, before closing its session.
type DeferredResult interface {
	// Size is the length of the server's response in bytes.
	Size() int
	// Load returns what [Session.Call] would have returned.
	Load(ctx context.Context) (Result, error)
	// Discard frees the response.
	Discard(ctx context.Context)
}
