package httpapi

import (
	"net/http"
	"sync"
	"time"
)

const (
	// maxConcurrentStarts limits the open requests that start a run, including those that wait for it.
	maxConcurrentStarts = 20_000
	// maxKeptConnections is the number of waiting requests above which a connection is closed after its response, since
	// an idle one costs about 25 KB.
	maxKeptConnections = 256
	// maxIntakeBytes bounds the bodies that are being read and stored. Further requests wait, unread.
	maxIntakeBytes = 128 << 20
	// minIntakeBytes is what a small request counts as, which bounds the concurrent use of the database.
	minIntakeBytes = 512 << 10
)

// reserveIntake blocks until the body of x may be read, and sets x.releaseIntake. It reports false if the client has
// disconnected.
func (s *Server) reserveIntake(x *requestState) bool {
	size := int64(maxBodyBytes)
	if length := x.request.ContentLength; length >= 0 {
		size = min(max(length, minIntakeBytes), size)
	}
	waitingCount := s.intakeWaiterCount.Add(1)
	defer s.intakeWaiterCount.Add(-1)
	if s.intakeBytes.Acquire(x.request.Context(), size) != nil {
		return false
	}
	if waitingCount > maxKeptConnections {
		x.Header().Set("Connection", "close")
	}
	// The wait is the host's, so it does not count against the client's timeout. The server clears the deadline at the
	// end of the body; without a body, its expiry would cancel the request.
	if x.request.ContentLength != 0 {
		_ = http.NewResponseController(x).SetReadDeadline(time.Now().Add(bodyTimeout))
	}
	x.releaseIntake = sync.OnceFunc(func() { s.intakeBytes.Release(size) })
	return true
}
