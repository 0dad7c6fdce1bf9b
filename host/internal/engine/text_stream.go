package engine

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/history"
)

// TextDelta is part of the text of a turn that is being generated. It is never
// stored: the turn's step has the full text.
type TextDelta struct {
	Node     string `json:"node"`
	Instance string `json:"instance,omitempty"`
	Turn     int    `json:"turn"`
	// Offset is the length in UTF-8 bytes of the text that precedes Text. 0 discards what was received of the turn.
	Offset int    `json:"offset"`
	Text   string `json:"text"`
}

// textBuffer is a delta that later ones can be merged into.
type textBuffer struct {
	start TextDelta
	text  []byte
}

// mergeDelta applies delta and reports true, if it belongs to the buffer's turn.
func (b *textBuffer) mergeDelta(delta TextDelta) bool {
	if b.start.Node != delta.Node || b.start.Instance != delta.Instance || b.start.Turn != delta.Turn {
		return false
	}
	if delta.Offset == 0 {
		b.start.Offset, b.text = 0, nil
	}
	b.text = append(b.text, delta.Text...)
	return true
}

func newTextBuffer(delta TextDelta) *textBuffer {
	text := []byte(delta.Text)
	delta.Text = ""
	return &textBuffer{start: delta, text: text}
}

func (b *textBuffer) toDelta() TextDelta {
	delta := b.start
	delta.Text = string(b.text)
	return delta
}

// textHub passes text to subscribers in memory. Publishing never blocks: the
// deltas that a slow subscriber has not consumed are merged. The zero value is ready to use.
type textHub struct {
	mu   sync.Mutex
	runs map[string]*runText
}

type runText struct {
	// latest maps a node's instance to the text of its latest turn, for late subscribers.
	latest      map[string]*textBuffer
	subscribers map[*TextSubscription]bool
}

// TextSubscription receives the text of one run.
type TextSubscription struct {
	hub     *textHub
	runID   string
	ready   chan struct{}
	pending []*textBuffer // guarded by hub.mu
}

// getRun must be called with h.mu held.
func (h *textHub) getRun(id string) *runText {
	if h.runs == nil {
		h.runs = map[string]*runText{}
	}
	if h.runs[id] == nil {
		h.runs[id] = &runText{latest: map[string]*textBuffer{}, subscribers: map[*TextSubscription]bool{}}
	}
	return h.runs[id]
}

func (h *textHub) publishDelta(runID string, delta TextDelta) {
	h.mu.Lock()
	defer h.mu.Unlock()
	run := h.getRun(runID)
	key := history.FormatNodeKey(delta.Node, delta.Instance)
	if latest := run.latest[key]; latest == nil || !latest.mergeDelta(delta) {
		run.latest[key] = newTextBuffer(delta)
	}
	for subscriber := range run.subscribers {
		subscriber.enqueueDelta(delta)
	}
}

func (h *textHub) subscribeToRun(runID string) *TextSubscription {
	h.mu.Lock()
	defer h.mu.Unlock()
	s, run := &TextSubscription{hub: h, runID: runID, ready: make(chan struct{}, 1)}, h.getRun(runID)
	run.subscribers[s] = true
	for _, key := range slices.Sorted(maps.Keys(run.latest)) {
		s.enqueueDelta(run.latest[key].toDelta())
	}
	return s
}

// removeRun drops the text of a run that this process no longer executes.
func (h *textHub) removeRun(id string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if run := h.runs[id]; run != nil {
		clear(run.latest)
		h.deleteIfUnused(id)
	}
}

func (h *textHub) deleteIfUnused(id string) {
	if run := h.runs[id]; len(run.latest) == 0 && len(run.subscribers) == 0 {
		delete(h.runs, id)
	}
}

func (s *TextSubscription) enqueueDelta(delta TextDelta) {
	if !slices.ContainsFunc(s.pending, func(buffer *textBuffer) bool { return buffer.mergeDelta(delta) }) {
		s.pending = append(s.pending, newTextBuffer(delta))
	}
	select {
	case s.ready <- struct{}{}:
	default:
	}
}

// Ready receives a value when there may be deltas to take.
func (s *TextSubscription) Ready() <-chan struct{} { return s.ready }

// TakeDeltas returns the deltas since the last call, in order.
func (s *TextSubscription) TakeDeltas() (deltas []TextDelta) {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	for _, buffer := range s.pending {
		deltas = append(deltas, buffer.toDelta())
	}
	s.pending = nil
	return deltas
}

// Close ends the subscription. Call it once.
func (s *TextSubscription) Close() {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	delete(s.hub.runs[s.runID].subscribers, s)
	s.hub.deleteIfUnused(s.runID)
}

// FollowText subscribes to the text that a run's agents generate in this
// process, beginning with that of each agent's latest turn. Close the subscription.
func (e *Engine) FollowText(ctx context.Context, a access.Actor, id string) (*TextSubscription, error) {
	if _, err := e.runs.LoadVisibleRun(ctx, a, id); err != nil {
		return nil, err
	}
	return e.textStreams.subscribeToRun(id), nil
}
