package mcpclient

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/node"
)

// connectOverPipes connects to a server that completes the handshake and then passes its pipes to serve.
func connectOverPipes(t *testing.T, serve func(in *bufio.Reader, out io.Writer)) *Client {
	t.Helper()
	fromServer, out := io.Pipe()
	input, toServer := io.Pipe()
	go func() {
		in := bufio.NewReader(input)
		_, _ = in.ReadString('\n')
		fmt.Fprintln(out, `{"jsonrpc":"2.0","id":null,"error":{"code":-32601,"message":"what is server/discover?"}}`)
		initialize, _ := in.ReadString('\n')
		fmt.Fprintf(out, `{"id":%s,"result":{"protocolVersion":"2025-03-26"}}`+"\r\n", gjson.Get(initialize, "id").Raw)
		_, _ = in.ReadString('\n')
		serve(in, out)
	}()
	c, err := ConnectStdio(t.Context(), fromServer, toServer, false)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func TestStdio_TimesOutWhenServerStopsReading(t *testing.T) {
	t.Parallel()
	c := connectOverPipes(t, func(*bufio.Reader, io.Writer) {})
	// The first call is partially written, and the second never acquires writeLock.
	for i := range 2 {
		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		_, err := c.CallTool(ctx, node.Call{Tool: "work"})
		cancel()
		if e := node.AsError(err, ""); e.Code != node.Timeout || e.Unsent != (i > 0) {
			t.Errorf("call %d: got %+v", i, *e)
		}
	}
}

func TestStdio_RejectsUnterminatedLine(t *testing.T) {
	t.Parallel()
	c := connectOverPipes(t, func(in *bufio.Reader, out io.Writer) {
		_, _ = in.ReadString('\n')
		for more, err := make([]byte, 1<<20), error(nil); err == nil; {
			_, err = out.Write(more)
		}
	})
	if _, err := c.CallTool(t.Context(), node.Call{Tool: "work"}); node.AsError(err, "").Code != node.ResultTooLarge {
		t.Errorf("got %v", err)
	}
}
