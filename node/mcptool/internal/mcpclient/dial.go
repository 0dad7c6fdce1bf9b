package mcpclient

import (
	"context"
	"hash/maphash"
	"io"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/node/mcptool/internal/transport"
)

// Dial opens a session that outlives ctx.
func Dial(ctx context.Context, r transport.Remote) (*Client, error) {
	t, err := transport.NewHTTP(r)
	if err != nil {
		return nil, err
	}
	c := newClient(t)
	var failure *node.Error
	if r.SSE {
		failure = c.openSession(ctx, true)
	} else {
		failure = c.connectStreamable(ctx, r.URL)
	}
	if failure != nil {
		return nil, transport.WrapWithStage("connecting to "+t.RedactedURL(), failure)
	}
	t.MarkSessionOpen()
	return c, nil
}

// ConnectStdio opens a session over a process's stdout (r) and stdin (w), and closes both when the session ends. If
// legacy is set, the handshake starts with initialize.
func ConnectStdio(ctx context.Context, r io.ReadCloser, w io.WriteCloser, legacy bool) (*Client, error) {
	c := newClient(transport.NewStdio(r, w))
	if failure := c.openSession(ctx, legacy); failure != nil {
		return nil, transport.WrapWithStage("performing the MCP handshake", failure)
	}
	return c, nil
}

// legacyExpiryCache records, by URL hash, the servers that need initialize, which saves a round trip or a timeout per
// session. Entries expire so that a server upgrade is detected.
var legacyExpiryCache = sync.OnceValue(func() *lru.Cache[uint64, time.Time] {
	cache, _ := lru.New[uint64, time.Time](1024) // fails only for a size below 1
	return cache
})

var urlHashSeed = maphash.MakeSeed()

func (c *Client) connectStreamable(ctx context.Context, targetURL string) *node.Error {
	key := maphash.String(urlHashSeed, targetURL)
	expiry, _ := legacyExpiryCache().Get(key)
	legacy := time.Now().Before(expiry)
	failure := c.openSession(ctx, legacy)
	if failure != nil || c.isModernProtocol() {
		legacyExpiryCache().Remove(key)
	} else if !legacy {
		legacyExpiryCache().Add(key, time.Now().Add(10*time.Minute))
	}
	return failure
}
