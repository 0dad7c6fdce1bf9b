package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type ticket struct{ title, body, state string }

type ticketStore struct {
	mu      sync.Mutex
	tickets map[int]*ticket
}

func newTicketStore() *ticketStore {
	return &ticketStore{tickets: map[int]*ticket{
		101: {"Printer on floor 2 jams", "A new roller was fitted, and it has printed cleanly since.", "open"},
		102: {"Printer queue stalls overnight", strings.Repeat("02:00 spooler: job 7741 is waiting for tray 3\n", 400), "open"},
		103: {"VPN drops every hour", "It began with the last client update.", "open"},
	}}
}

type searchArgs struct {
	Query string `json:"query" jsonschema:"words to find in a ticket's title"`
}

type ticketArgs struct {
	ID int `json:"id" jsonschema:"the ticket's number"`
}

type closeArgs struct {
	ID   int    `json:"id" jsonschema:"the ticket's number"`
	Note string `json:"note" jsonschema:"what was done"`
}

func (store *ticketStore) newServer() *mcp.Server {
	s := mcp.NewServer(&mcp.Implementation{Name: "helpdesk", Version: "1"}, nil)
	readOnly := &mcp.ToolAnnotations{ReadOnlyHint: true}
	registerTool(s, store, &mcp.Tool{Name: "search", Description: "Find tickets by their title.", Annotations: readOnly}, store.searchTickets)
	registerTool(s, store, &mcp.Tool{Name: "fetch", Description: "Read one ticket.", Annotations: readOnly}, store.fetchTicket)
	registerTool(s, store, &mcp.Tool{Name: "close", Description: "Close a ticket with a note.", Annotations: &mcp.ToolAnnotations{DestructiveHint: new(false)}}, store.closeTicket)
	registerTool(s, store, &mcp.Tool{Name: "delete", Description: "Delete a ticket for good."}, store.deleteTicket)
	return s
}

func registerTool[Args any](s *mcp.Server, store *ticketStore, tool *mcp.Tool, handler func(Args) (string, error)) {
	mcp.AddTool(s, tool, func(_ context.Context, _ *mcp.CallToolRequest, args Args) (*mcp.CallToolResult, any, error) {
		store.mu.Lock()
		defer store.mu.Unlock()
		text, err := handler(args)
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, err
	})
}

func (store *ticketStore) searchTickets(args searchArgs) (string, error) {
	var matches []string
	for _, id := range slices.Sorted(maps.Keys(store.tickets)) {
		if t := store.tickets[id]; strings.Contains(strings.ToLower(t.title), strings.ToLower(args.Query)) {
			matches = append(matches, fmt.Sprintf("%d (%s): %s", id, t.state, t.title))
		}
	}
	if matches == nil {
		return "No ticket matches.", nil
	}
	return strings.Join(matches, "\n"), nil
}

func (store *ticketStore) findTicket(id int) (*ticket, error) {
	if t, ok := store.tickets[id]; ok {
		return t, nil
	}
	return nil, fmt.Errorf("there is no ticket %d", id)
}

func (store *ticketStore) fetchTicket(args ticketArgs) (string, error) {
	t, err := store.findTicket(args.ID)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s (%s)\n%s", t.title, t.state, t.body), nil
}

func (store *ticketStore) closeTicket(args closeArgs) (string, error) {
	t, err := store.findTicket(args.ID)
	if err != nil {
		return "", err
	}
	t.state, t.body = "closed", t.body+"\n"+args.Note
	return fmt.Sprintf("Ticket %d is closed.", args.ID), nil
}

func (store *ticketStore) deleteTicket(args ticketArgs) (string, error) {
	_, err := store.findTicket(args.ID)
	delete(store.tickets, args.ID)
	return fmt.Sprintf("Ticket %d is deleted.", args.ID), err
}
