// Package transport carries the messages of one MCP session over streamable HTTP, SSE or stdio.
//
// Each transport sits below the MCP SDK, which never sees a response. The sender attaches a [PendingRequest] to the
// context of the SDK's call. The transport intercepts the response, parses it once and leniently, records the
// [Outcome], and gives the SDK an empty successful result. The SDK therefore has nothing to decode slowly, reject,
// close the session for, or retry.
//
// Errors are of type [*node.Error]. They may quote the server, and the caller masks them.
package transport

import "time"

// Kind identifies a transport of the MCP specification.
type Kind int

// The kinds of transport.
const (
	KindStdio Kind = iota
	KindSSE
	KindStreamable
)

// The handshake methods. Their requests have their own rules for retries, cancellation and error responses.
const (
	MethodDiscover   = "server/discover"
	MethodInitialize = "initialize"
)

// The limits on what a server may send.
const (
	maxResponseBytes  = 32 << 20 // per response, after decompression
	maxServerRequests = 64       // unanswered server-initiated requests
)

// notificationTimeout limits a message whose result is not awaited: a cancellation, a response to the server, or the
// DELETE that closes a session.
const notificationTimeout = 3 * time.Second
