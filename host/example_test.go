package host_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/node"
)

// notebook is a block with one tool, a write. A plugin's block is used in the same way.
type notebook struct{}

func (notebook) Spec() node.Spec { return node.Spec{Type: "notebook"} }

func (notebook) Configure(context.Context, json.RawMessage) (node.Config, error) {
	return node.Config{Policy: node.DefaultPolicy()}, nil
}

func (n notebook) Attach(ctx context.Context, _ node.Attachment) (node.Session, node.Listing, error) {
	listing, err := n.List(ctx)
	return n, listing, err
}

func (notebook) List(context.Context) (node.Listing, error) {
	return node.Listing{Tools: []node.Tool{{Name: "add", InputSchema: json.RawMessage(`{"type": "object", "required": ["text"]}`)}}}, nil
}

func (notebook) Call(context.Context, node.Call) (node.Result, error) {
	return node.TextResult("added"), nil
}

func (notebook) Close(context.Context) error { return nil }

func Example() {
	ctx := context.Background()
	h := host.New(host.Options{Builtin: []node.Block{notebook{}}})
	defer h.Close()

	scope := host.Scope{Approver: func(_ context.Context, pending host.Attempt) (host.Decision, error) {
		fmt.Printf("approval requested for %s %s\n", pending.Tool, pending.Arguments)
		return host.Decision{Approved: true}, nil
	}}
	tools, err := h.Attach(ctx, scope, host.Block{ID: "notes", Type: "notebook"})
	if err != nil {
		log.Panic(err)
	}
	defer tools.Close()

	for _, arguments := range []string{`{}`, `{"text":"Order bolts"}`} {
		attempt, err := tools.Call(ctx, host.Call{Tool: "notes__add", Arguments: []byte(arguments)})
		if err != nil {
			log.Panic(err)
		}
		fmt.Printf("%s %q\n", attempt.Status, attempt.Code)
	}
	// Output:
	// refused "invalid_arguments"
	// approval requested for add {"text":"Order bolts"}
	// succeeded ""
}

// A non-blocking engine stores the frozen tool list and the pending attempt, and resumes after the decision.
func ExampleToolset_Execute() {
	ctx := context.Background()
	h := host.New(host.Options{Builtin: []node.Block{notebook{}}})
	defer h.Close()

	tools, err := h.Attach(ctx, host.Scope{}, host.Block{ID: "notes", Type: "notebook"})
	if err != nil {
		log.Panic(err)
	}
	pending, err := tools.Check(ctx, host.Call{Tool: "notes__add", Arguments: []byte(`{"text":"Order bolts"}`), Turn: 1})
	if err != nil {
		log.Panic(err)
	}
	frozen := tools.Frozen()
	tools.Close()
	fmt.Println(pending.Status, "as", pending.Why)

	restored := h.Restore(host.Scope{}, frozen)
	defer restored.Close()
	attempt, err := restored.Execute(ctx, pending, host.Decision{Reason: "already in stock"})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(attempt.Result.Text())
	// Output:
	// pending as a write in the protected environment production
	// approval_denied: the call was denied and not sent: already in stock
}
