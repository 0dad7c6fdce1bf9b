// Command mcpblock-mcp-tool is the MCP Tool block as a plugin. A host starts it.
package main

import (
	"github.com/mcpblock/mcpblock/node/mcptool"
	"github.com/mcpblock/mcpblock/plugin"
)

func main() {
	go scaleMaxProcs()
	plugin.Serve(mcptool.New())
}
