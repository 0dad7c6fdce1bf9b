// Command mcpblock runs workflows whose agents call MCP tools through the guard.
package main

import (
	"os"

	"github.com/mcpblock/mcpblock/host/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
