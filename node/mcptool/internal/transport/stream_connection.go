package transport

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/gjson"
)

// messageStream is a transport that multiplexes all responses on one stream: SSE or stdio.
type messageStream interface {
	// readMessage returns a message that is valid until the next call. For an oversized message it returns an excerpt and
	// errTooLong.
	readMessage() (rawMessage, error)
	// skipMessage discards the rest of that message, given its tail so far, and returns its last bytes.
	skipMessage(start []byte) (tail []byte, err error)
	// sendMessage writes message and sets pending.sent. pending is nil for a message that has no response.
	sendMessage(ctx context.Context, message []byte, pending *PendingRequest) Outcome
	// releaseBuffers is called after the last read.
	releaseBuffers()
	// close unblocks readMessage.
	close()
}

// streamConnection implements mcp.Connection over a messageStream.
type streamConnection struct {
	dispatcher *dispatcher
	stream     messageStream
	sdkInput   chan jsonrpc.Message
	closed     chan struct{}
	closeOnce  func()

	mu      sync.Mutex
	pending map[string]*PendingRequest
}

func newStreamConnection(dispatcher *dispatcher, w messageStream) *streamConnection {
	d := &streamConnection{dispatcher: dispatcher, stream: w, sdkInput: make(chan jsonrpc.Message), closed: make(chan struct{}), pending: map[string]*PendingRequest{}}
	d.closeOnce = sync.OnceFunc(func() {
		close(d.closed)
		w.close()
	})
	go d.readLoop()
	return d
}

func (d *streamConnection) readLoop() {
	defer d.stream.releaseBuffers()
	defer d.closeOnce()
	for {
		message, err := d.stream.readMessage()
		if err == nil {
			d.dispatcher.receiveRawMessage(message, d)
		} else if !errors.Is(err, errTooLong) || !d.discardOversized(message) {
			return
		}
	}
}

// discardOversized fails the request whose response has this excerpt, and reports whether the stream is still usable.
func (d *streamConnection) discardOversized(excerpt rawMessage) bool {
	failRequest := func(id string) {
		if pending := d.claimRequest(id); pending != nil {
			pending.Fail(newResponseTooLargeError())
			d.onResponse(pending)
		}
	}
	id := gjson.GetBytes(excerpt.data, "id").String()
	failRequest(id)
	tail, err := d.stream.skipMessage(excerpt.tail)
	if id == "" && err == nil {
		failRequest(findTrailingID(tail))
	} else if sole := d.solePendingRequest(); id == "" && sole != nil {
		failRequest(sole.id)
	}
	return err == nil
}

// claimRequest removes and returns the pending request with this id. An error without an id is matched only to
// server/discover, because some servers respond to notifications with such errors.
func (d *streamConnection) claimRequest(id string) *PendingRequest {
	if id == "" {
		if sole := d.solePendingRequest(); sole != nil && sole.method == MethodDiscover {
			id = sole.id
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	pending := d.pending[id]
	delete(d.pending, id)
	return pending
}

// solePendingRequest returns the pending request if there is exactly one, or nil.
func (d *streamConnection) solePendingRequest() *PendingRequest {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.pending) == 1 {
		for _, pending := range d.pending {
			return pending
		}
	}
	return nil
}

func (d *streamConnection) onResponse(pending *PendingRequest) {
	n, _ := strconv.ParseFloat(pending.id, 64) // the SDK numbers its requests
	id, _ := jsonrpc.MakeID(n)
	d.deliverMessage(&jsonrpc.Response{ID: id, Result: json.RawMessage(pending.stubResult())})
}

func (d *streamConnection) onRequest(req *jsonrpc.Request) { d.deliverMessage(req) }

func (d *streamConnection) deliverMessage(message jsonrpc.Message) {
	select {
	case d.sdkInput <- message:
	case <-d.closed:
	}
}

func (d *streamConnection) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-d.sdkInput:
		return message, nil
	case <-d.closed:
		return nil, io.EOF
	}
}

// Write records a send failure in the PendingRequest, because returning an error would close the SDK's session.
func (d *streamConnection) Write(ctx context.Context, message jsonrpc.Message) error {
	encoded, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	if req, isRequest := message.(*jsonrpc.Request); !isRequest || !req.IsCall() {
		d.dispatcher.sendOneWayMessage(ctx, !isRequest, func(ctx context.Context) { d.stream.sendMessage(ctx, encoded, nil) })
		return nil
	}

	pending := pendingRequestFromContext(ctx)
	encoded = pending.prepareBody(encoded)
	d.mu.Lock()
	d.pending[pending.id] = pending
	d.mu.Unlock()
	context.AfterFunc(ctx, func() { d.claimRequest(pending.id) }) // the sender always cancels ctx

	var out Outcome
	select {
	case <-d.closed:
		out.Err = NewConnectionClosedError()
	default:
		out = d.stream.sendMessage(ctx, encoded, pending)
	}
	if out.Err != nil && ctx.Err() == nil && d.claimRequest(pending.id) != nil {
		pending.setOutcome(out)
		d.onResponse(pending)
	}
	return nil
}

func (d *streamConnection) Close() error {
	d.closeOnce()
	return nil
}

func (d *streamConnection) SessionID() string { return "" }
