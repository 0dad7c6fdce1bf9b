package transport

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"github.com/mcpblock/mcpblock/node"
)

func postOnce(t *testing.T, transport *http.Transport, targetURL string, pending *PendingRequest) *node.Error {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, targetURL, nil)
	if err != nil {
		t.Fatal(err)
	}
	resp, failure := sendOnce(transport, req, []byte(`{"method":"tools/call"}`), pending)
	if failure == nil {
		resp.Body.Close()
	}
	return failure
}

func cleartextHTTP2() *http.Protocols {
	var p http.Protocols
	p.SetUnencryptedHTTP2(true)
	return &p
}

func TestSendOnce_BlocksCallWhenDeadlinePassesDuringDial(t *testing.T) {
	for name, protocols := range map[string]*http.Protocols{"HTTP/1.1": nil, "HTTP/2": cleartextHTTP2()} {
		t.Run(name, func(t *testing.T) {
			var received atomic.Int64
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				n, _ := io.Copy(io.Discard, r.Body)
				received.Add(n)
			}))
			server.Config.Protocols = protocols
			server.Start()
			pending := &PendingRequest{SendBy: time.Now().Add(200 * time.Millisecond)}
			transport := &http.Transport{Protocols: protocols, DialContext: func(ctx context.Context, network, targetURL string) (net.Conn, error) {
				time.Sleep(time.Until(pending.SendBy))
				return new(net.Dialer).DialContext(ctx, network, targetURL)
			}}
			failure := postOnce(t, transport, server.URL, pending)
			transport.CloseIdleConnections()
			server.Close()
			if failure == nil || failure.Code != node.Timeout || pending.sent || received.Load() > 0 {
				t.Errorf("got %v, sent = %v, and the server read %d bytes", failure, pending.sent, received.Load())
			}
		})
	}
}

// serveFrames starts an HTTP/2 server that calls injectFault for the second request and responds 200 to the others.
func serveFrames(t *testing.T, injectFault func(*http2.Framer, uint32)) (targetURL string, requestCount *atomic.Int32) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	requestCount = new(atomic.Int32)
	serve := func(conn net.Conn) {
		defer conn.Close()
		_, _ = io.CopyN(io.Discard, conn, int64(len(http2.ClientPreface)))
		framer := http2.NewFramer(conn, conn)
		_ = framer.WriteSettings()
		for {
			frame, err := framer.ReadFrame()
			if err != nil {
				return
			}
			if data, ok := frame.(*http2.DataFrame); !ok || !data.StreamEnded() {
				continue
			}
			if requestCount.Add(1) == 2 {
				injectFault(framer, frame.Header().StreamID)
				continue
			}
			var block bytes.Buffer
			_ = hpack.NewEncoder(&block).WriteField(hpack.HeaderField{Name: ":status", Value: "200"})
			_ = framer.WriteHeaders(http2.HeadersFrameParam{StreamID: frame.Header().StreamID, BlockFragment: block.Bytes(), EndHeaders: true, EndStream: true})
		}
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go serve(conn)
		}
	}()
	return "http://" + listener.Addr().String(), requestCount
}

func TestSendOnce_RetriesOnlyUnprocessedHTTP2Requests(t *testing.T) {
	reset := func(code http2.ErrCode) func(*http2.Framer, uint32) {
		return func(f *http2.Framer, stream uint32) { _ = f.WriteRSTStream(stream, code) }
	}
	for name, c := range map[string]struct {
		injectFault func(*http2.Framer, uint32)
		declined    bool
	}{
		"a protocol error":  {reset(http2.ErrCodeProtocol), false},
		"an internal error": {reset(http2.ErrCodeInternal), false},
		"a refused stream":  {reset(http2.ErrCodeRefusedStream), true},
		"GOAWAY":            {func(f *http2.Framer, stream uint32) { _ = f.WriteGoAway(stream-2, http2.ErrCodeNo, nil) }, true},
	} {
		t.Run(name, func(t *testing.T) {
			targetURL, requestCount := serveFrames(t, c.injectFault)
			transport := &http.Transport{Protocols: cleartextHTTP2()}
			defer transport.CloseIdleConnections()
			if failure := postOnce(t, transport, targetURL, new(PendingRequest)); failure != nil {
				t.Fatal(failure)
			}
			pending := new(PendingRequest)
			failure := postOnce(t, transport, targetURL, pending)
			if duplicate := requestCount.Load() > 2; duplicate != c.declined || (failure == nil) != c.declined || !pending.sent {
				t.Errorf("got %v, sent = %v, after %d requests", failure, pending.sent, requestCount.Load()-1)
			}
		})
	}
}
