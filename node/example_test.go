package node_test

import (
	"fmt"
	"strings"

	"github.com/mcpblock/mcpblock/node"
)

func ExampleResult_Fit() {
	result := node.TextResult("key s3cret-token accepted\n" + strings.Repeat("ok ", 1000))
	fmt.Println(node.Mask{}.With("s3cret-token").Result(result).Fit(84).Text())
	// Output:
	// key [secret] accepted
	// ok ok ok
	// [result cut to 84 bytes; the full size is 3022 bytes]
}
