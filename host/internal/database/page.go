package database

import (
	"cmp"
	"context"
	"strconv"
)

// MaxPageSize is the maximum number of items in a page.
const MaxPageSize = 1000

// Page is part of a long list.
type Page[T any] struct {
	Items []T `json:"items"`
	// Next is the cursor of the following page, if there is one.
	Next string `json:"next,omitempty"`
}

// QueryPage returns the first limit rows of query, or 50 if limit is 0. cursor returns the cursor of the page that follows
// a row.
func QueryPage[T any](ctx context.Context, q Querier, columns Columns[T], cursor func(T) string, limit int, query string, args ...any) (Page[T], error) {
	limit = min(cmp.Or(max(limit, 0), 50), MaxPageSize)
	items, err := QueryAll(ctx, q, columns, query+" LIMIT "+strconv.Itoa(limit+1), args...)
	if len(items) <= limit {
		return Page[T]{Items: items}, err
	}
	return Page[T]{Items: items[:limit], Next: cursor(items[limit-1])}, err
}
