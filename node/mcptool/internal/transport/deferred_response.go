package transport

import (
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/node/mcptool/internal/spool"
)

// DeferredResponse is a large response that has been received completely, but not parsed. Call Parse or Discard, once.
type DeferredResponse struct {
	spooled *spool.Buffer
	pending *PendingRequest
}

// Size returns the length of the response in bytes.
func (r *DeferredResponse) Size() int { return r.spooled.Len() }

// Discard frees the response.
func (r *DeferredResponse) Discard() { r.spooled.Close() }

// Parse passes the response to the ReadResult of its request, and frees it.
func (r *DeferredResponse) Parse() Outcome {
	message, err := r.spooled.ReadAll()
	if r.Discard(); err != nil {
		return Outcome{Err: node.Errorf(node.ServerUnreachable, "the server's response was lost: %s", err)}
	}
	reader := responseReader{pending: &PendingRequest{id: r.pending.id, ReadResult: r.pending.ReadResult}}
	if new(dispatcher).receiveMessages(message, &reader); !reader.done {
		return Outcome{Err: NewMalformedResponseError("it has more than one id")}
	}
	return *reader.pending.Outcome()
}

// receiveRawMessage is [dispatcher.receiveMessages] for a message that may be spooled.
func (d *dispatcher) receiveRawMessage(m rawMessage, r receiver) {
	if m.spooled == nil {
		d.receiveMessages(m.data, r)
		return
	}
	var pending *PendingRequest
	if id := m.findResultID(); id != "" {
		pending = r.claimRequest(id)
	}
	if pending == nil {
		message, _ := m.spooled.ReadAll() // on error its request, which is unknown, times out
		m.spooled.Close()
		d.receiveMessages(message, r)
		return
	}
	response := &DeferredResponse{m.spooled, pending}
	if !pending.CanDefer {
		pending.setOutcome(response.Parse())
	} else if !pending.outcome.CompareAndSwap(nil, &Outcome{Deferred: response}) {
		response.Discard()
	}
	r.onResponse(pending)
}
