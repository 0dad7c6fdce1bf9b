package mcptest

import (
	"bytes"
	"io"
	"net/http"
	"sync/atomic"
)

// RejectCalls sets an interceptor that responds to the next count tools/call requests with 429 and retryAfter, without
// running the tool. It returns a function that counts the rejections so far.
func (s *Server) RejectCalls(count int, retryAfter string) (countRejections func() int) {
	var requestCount atomic.Int64
	s.SetInterceptor(func(w http.ResponseWriter, r *http.Request) bool {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if !bytes.Contains(body, []byte(`"tools/call"`)) || requestCount.Add(1) > int64(count) {
			return true
		}
		w.Header().Set("Retry-After", retryAfter)
		w.WriteHeader(http.StatusTooManyRequests)
		return false
	})
	return func() int { return min(int(requestCount.Load()), count) }
}
