package transport

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// FuzzEvents checks that events are the same however the network divides the
// stream, and whichever line end the server uses.
func FuzzEvents(f *testing.F) {
	f.Add("event: a\ndata: 1\ndata:  2\nid: 7\n\n: comment\ndata\n\nretry: 5\ndata: last")
	f.Add("data: " + strings.Repeat("x", 100) + "\ndata: y\n\ndata: after\n\n")
	const limit = 64
	read := func(r io.Reader, limit int) (all []string) {
		e := newEventReader(r, limit)
		defer e.releaseBuffers()
		for {
			event, err := e.readEvent()
			switch {
			case errors.Is(err, errTooLong):
				_, err = e.skipEvent(event.data)
			case len(event.data) > limit:
				panic("event data exceeds limit")
			case err == nil:
				all = append(all, event.name, string(event.data), e.lastID, e.retry)
			}
			if err != nil {
				return all
			}
		}
	}
	f.Fuzz(func(t *testing.T, stream string) {
		read(iotest.OneByteReader(strings.NewReader(stream)), limit)
		read(strings.NewReader(stream), limit)
		stream = strings.ReplaceAll(stream, "\r", "")
		expected := read(strings.NewReader(stream), len(stream))
		for _, end := range []string{"\n", "\r", "\r\n"} {
			if got := read(iotest.OneByteReader(strings.NewReader(strings.ReplaceAll(stream, "\n", end))), len(stream)); !slices.Equal(got, expected) {
				t.Errorf("%q with %q: got %q, expected %q", stream, end, got, expected)
			}
		}
	})
}
