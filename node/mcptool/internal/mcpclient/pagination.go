package mcpclient

import (
	"context"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/node/mcptool/internal/jsonscan"
	"github.com/mcpblock/mcpblock/node/mcptool/internal/transport"
)

// paginatedList describes a paginated list method. key is the result member that contains the items.
type paginatedList[T any] struct {
	key         string
	requestPage func(ctx context.Context, cursor string) error
	readItem    func(*jsonscan.Scanner) T
}

type page[T any] struct {
	items      []T
	nextCursor string
	size       int
}

// fetchAll returns the items of all pages, or no items if any page fails.
func (l paginatedList[T]) fetchAll(ctx context.Context, c *Client) ([]T, transport.Outcome) {
	var items []T
	seen, size := map[string]bool{}, 0
	for cursor := ""; ; {
		var p page[T]
		pending := &transport.PendingRequest{ReadResult: func(s *jsonscan.Scanner) transport.Outcome { return l.readPage(s, &p) }}
		if out := c.sendRequest(ctx, pending, func(ctx context.Context) error { return l.requestPage(ctx, cursor) }); out.Err != nil {
			return nil, out
		}
		if size += p.size; items == nil {
			items = p.items
		} else {
			items = append(items, p.items...)
		}
		var failure *node.Error
		switch {
		case len(items) > maxItems:
			failure = node.Errorf(node.ResultTooLarge, "the server has more than the limit of %d %s", maxItems, l.key)
		case size > maxListBytes:
			failure = node.Errorf(node.ResultTooLarge, "the list is larger than the limit of %d MiB", maxListBytes>>20)
		case p.nextCursor == "":
			return items, transport.Outcome{}
		case seen[p.nextCursor]:
			failure = node.Errorf(node.ServerUnreachable, "the server repeats a page cursor, so pagination cannot finish")
		case len(seen)+1 >= maxPages:
			failure = node.Errorf(node.ResultTooLarge, "the list has more than the limit of %d pages", maxPages)
		}
		if failure != nil {
			return nil, transport.Outcome{Err: failure}
		}
		cursor, seen[p.nextCursor] = p.nextCursor, true
	}
}

func (l paginatedList[T]) readPage(s *jsonscan.Scanner, p *page[T]) transport.Outcome {
	p.size = s.Size()
	listed := false
	for key := range s.Members() {
		switch key {
		case "nextCursor":
			p.nextCursor = s.ReadString()
		case l.key:
			listed = s.Peek() == '[' || s.Peek() == 'n'
			for range s.Items {
				if len(p.items) <= maxItems {
					p.items = append(p.items, l.readItem(s))
				}
			}
		}
	}
	if !listed {
		return transport.Outcome{Err: transport.NewMalformedResponseError("its result has no " + l.key + " array")}
	}
	return transport.Outcome{}
}
