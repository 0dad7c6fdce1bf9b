package model

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/mcpblock/mcpblock/host/internal/concurrency"
)

// maxDefects is how many defective replies end a turn.
const maxDefects = 4

// Turn is the outcome of one or more calls of [Conversation.Generate]. It is stored in checkpoints.
type Turn struct {
	// Reply is nil until the turn succeeds.
	Reply *Reply `json:"reply,omitempty"`
	// Corrections are the messages that precede Reply in the transcript.
	Corrections []Message `json:"corrections,omitempty"`
	// Defects describes each reply that was discarded and requested again.
	Defects []string `json:"defects,omitempty"`
	// DiscardedUsage is that of all unusable replies.
	DiscardedUsage Usage `json:"discardedUsage,omitzero"`
}

// SumUsage returns the tokens of the reply and of those that were discarded.
func (t Turn) SumUsage() Usage {
	total := t.DiscardedUsage
	if t.Reply != nil {
		total.Add(t.Reply.Usage)
	}
	return total
}

// TextFunc receives a turn's text as it is generated. The text from byte offset
// on is replaced by text, so offset 0 discards what was received before.
type TextFunc func(offset int, text string)

// Generate completes turn with the model's next reply, which it does not
// append. After a [Transient] error, call it again with the same turn.
func (c *Conversation) Generate(ctx context.Context, turn *Turn, onText TextFunc) error {
	for {
		messages := slices.Clip(c.messages)
		for i := range turn.Corrections {
			messages = append(messages, &turn.Corrections[i])
		}
		reply, err := c.streamReply(ctx, messages, onText)
		if err == nil {
			turn.Reply = &reply
			return nil
		}
		failure, ok := errors.AsType[*Error](err)
		if !ok {
			return err
		}
		if turn.DiscardedUsage.Add(failure.Discarded.Usage); failure.Kind != Defective {
			return failure
		}
		if len(turn.Defects)+1 >= maxDefects {
			return Errorf(Permanent, "%s (%d unusable replies in one turn)", failure.Message, maxDefects)
		}
		turn.Defects = append(turn.Defects, failure.Message)
		if failure.Correction != "" {
			turn.Corrections = append(turn.Corrections, Message{Reply: &Reply{Text: failure.Discarded.Text}}, Message{User: failure.Correction})
			continue
		}
		if err := concurrency.Sleep(ctx, ComputeBackoff(len(turn.Defects))); err != nil {
			return err
		}
	}
}

// streamReply makes one attempt. Afterwards onText has received exactly the reply's text, or none if it failed.
func (c *Conversation) streamReply(ctx context.Context, messages []*Message, onText TextFunc) (reply Reply, err error) {
	var streamed strings.Builder
	for event, failure := range c.provider.Stream(ctx, messages) {
		switch err = failure; {
		case event.Reply != nil:
			reply = *event.Reply
		case event.Text != "":
			onText(streamed.Len(), event.Text)
			streamed.WriteString(event.Text)
		}
	}
	if rest, ok := strings.CutPrefix(reply.Text, streamed.String()); !ok {
		onText(0, reply.Text)
	} else if rest != "" {
		onText(streamed.Len(), rest)
	}
	return reply, err
}
