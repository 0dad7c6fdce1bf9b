package model

import (
	"slices"

	"github.com/mcpblock/mcpblock/node"
)

// Conversation is a transcript and the provider that continues it. The
// messages that it sends depend only on those appended, so a conversation that
// is rebuilt after a restart keeps its prompt cache. It is not safe for concurrent use.
type Conversation struct {
	provider Provider
	textOnly bool
	messages []*Message
	// openCalls are the calls of the last message, if it is a reply.
	openCalls []Call
	// images is the total of the images in messages.
	images imageTotal
}

// NewConversation returns an empty conversation.
func NewConversation(provider Provider, config Config) *Conversation {
	return &Conversation{provider: provider, textOnly: config.TextOnly}
}

// Append adds messages to the transcript. The results of a reply's calls go in one message.
func (c *Conversation) Append(messages ...Message) {
	for _, message := range messages {
		c.appendResults(message.Results)
		if message.Reply != nil {
			c.openCalls = message.Reply.Calls
		}
		if len(message.Results) == 0 {
			c.messages = append(c.messages, &message)
		}
	}
}

// appendResults adds results, and an error result for each open call that has
// none, since providers reject a transcript with an unanswered call.
func (c *Conversation) appendResults(results []Result) {
	for _, call := range c.openCalls {
		if !slices.ContainsFunc(results, func(r Result) bool { return r.CallID == call.ID }) {
			missing := node.TextResult("No result was recorded for this call; it may or may not have run.")
			missing.IsError = true
			results = append(slices.Clip(results), Result{call.ID, missing})
		}
	}
	c.openCalls = nil
	if len(results) == 0 {
		return
	}
	results, added := filterImages(results, !c.textOnly)
	if c.images = c.images.addTotal(added); c.images.exceeds(maxImages) {
		c.evictImages()
	}
	c.messages = append(c.messages, &Message{Results: results})
}

// evictImages replaces the oldest images with placeholders until half of the
// limit is free. Each eviction invalidates the prompt cache, so it is done in batches.
func (c *Conversation) evictImages() {
	for i, message := range c.messages {
		if !c.images.exceeds(imageTotal{maxImages.count / 2, maxImages.bytes / 2}) {
			return
		}
		if removed := countImages(message.Results); removed.count > 0 {
			results, _ := filterImages(message.Results, false)
			c.messages[i], c.images = &Message{Results: results}, c.images.addTotal(imageTotal{-removed.count, -removed.bytes})
		}
	}
}
