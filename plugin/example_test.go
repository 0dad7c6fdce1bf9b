package plugin_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/plugin"
)

// Load gives the block as it is, with no guard before it. Package host adds one.
func ExampleLoad() {
	ctx := context.Background()
	path, _ := os.Executable() // this test program doubles as a plugin
	block, err := plugin.Load(ctx, path, plugin.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer block.Close()

	session, _, err := block.Attach(ctx, node.Attachment{Params: json.RawMessage(`{}`)})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer session.Close(ctx)

	result, err := session.Call(ctx, node.Call{Tool: "echo", Arguments: json.RawMessage(`{"id":4611686018427387905}`)})
	fmt.Println(result.Text(), err)
	// Output: {"id":4611686018427387905} <nil>
}

// This is a plugin's entire main function. The directory examples/mcpblock-clock holds a complete plugin.
func ExampleServe() {
	var block node.Block = new(testBlock)
	plugin.Serve(block)
}
