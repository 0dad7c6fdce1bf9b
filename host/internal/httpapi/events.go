package httpapi

import (
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/engine"
	"github.com/mcpblock/mcpblock/host/internal/engine/runstore"
)

// keepAliveInterval is the interval at which a stream gets a keep-alive comment and is authenticated again.
const keepAliveInterval = 15 * time.Second

func (s *Server) registerEventRoutes() {
	r := newAPIRoute("GET /runs/{id}/events", "followRun", allowScopedToken, "Follow a run as server-sent events").withDescription(
		"Each message is a Timeline. The first is whole. A later one has the run and its pending approvals as they stand, and the steps and calls " +
			"that changed: a step replaces the one with its node, kind, turn and server, and a call the one with its node, turn and position. " +
			`An event named "text" has a TextDelta: the text of that node's turn from byte offset on. The turn's step supersedes it. ` +
			`An event named "end" follows the last. If the stream closes without it, connect again.`)
	r.stream = true
	r.Extensions = map[string]any{"x-events": map[string]any{"text": s.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[engine.TextDelta](), true, "")}}
	registerRaw(s, r, "text/event-stream", s.streamRunEvents)
}

func (s *Server) streamRunEvents(x *requestState, in *idInput) error {
	var followGroup sync.WaitGroup
	defer followGroup.Wait()
	ctx, stop := s.withShutdownCancel(x.request.Context())
	defer stop()
	text, err := s.app.Engine.FollowText(ctx, x.actor, in.ID)
	if err != nil {
		return err
	}
	defer text.Close()
	updates, ended := make(chan runstore.Timeline), make(chan error, 1)
	followGroup.Go(func() {
		ended <- s.app.Runs.FollowRun(ctx, x.actor, in.ID, func(t runstore.Timeline) error {
			select {
			case updates <- t:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	})

	x.Header().Set("X-Accel-Buffering", "no") // disables nginx response buffering
	ticker := time.NewTicker(s.keepAliveInterval)
	defer ticker.Stop()
	var textReady <-chan struct{} // nil until the first message, which is the whole timeline
	for started := false; ; started = true {
		select {
		case <-textReady:
			writeTextEvents(x, text)
		case t := <-updates:
			if textReady != nil {
				writeTextEvents(x, text) // a turn's text precedes its step
			}
			if textReady = text.Ready(); writeEvent(x, "data: ", t) != nil {
				return nil
			}
		case <-ticker.C:
			// The engine knows only the permissions that the actor had when the stream opened.
			if actor, err := s.authenticateRequest(x.request); err != nil || !slices.Equal(actor.Permissions, x.actor.Permissions) {
				return nil
			}
			fmt.Fprint(x, ":\n\n")
		case err := <-ended:
			if err == nil {
				fmt.Fprint(x, "event: end\ndata: {}\n\n")
			} else if !started && ctx.Err() == nil {
				return err
			}
			return nil
		}
		x.Flush()
	}
}

func writeTextEvents(x *requestState, text *engine.TextSubscription) {
	for _, delta := range text.TakeDeltas() {
		_ = writeEvent(x, "event: text\ndata: ", delta) // a closed connection also ends the request's context
	}
}

func writeEvent(x *requestState, prefix string, data any) error {
	fmt.Fprint(x, prefix)
	err := encodeJSON(x, data)
	fmt.Fprint(x, "\n")
	return err
}
