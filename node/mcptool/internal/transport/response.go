package transport

import (
	"context"
	"io"
	"net/http"
	"strings"
	"time"
)

func mediaType(resp *http.Response) string {
	media, _, _ := strings.Cut(resp.Header.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(media))
}

// response is an HTTP response that is read with Read and freed with releaseBody.
type response struct {
	*http.Response
	detachContext func() bool
	cancel        context.CancelFunc
	drained       bool
}

func (r *response) Read(p []byte) (int, error) {
	n, err := r.Body.Read(p)
	r.drained = err != nil
	return n, err
}

// releaseBody frees the response without blocking. If the body ends soon, its connection is reused.
func (r *response) releaseBody() {
	r.detachContext()
	release := func() {
		_ = r.Body.Close()
		r.cancel()
	}
	if r.drained {
		release()
		return
	}
	go func() {
		defer release()
		r.readRemaining()
	}()
}

// readRemaining reads the rest of the body, up to 64 KiB and for at most one second.
func (r *response) readRemaining() []byte {
	defer time.AfterFunc(time.Second, r.cancel).Stop()
	rest, _ := io.ReadAll(io.LimitReader(r, 64<<10))
	return rest
}
