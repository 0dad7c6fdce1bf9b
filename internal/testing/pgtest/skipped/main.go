// Command skipped prints a notice if the tests that need Postgres or PgBouncer were skipped, which go test does not.
package main

import (
	"fmt"

	"github.com/mcpblock/mcpblock/internal/testing/pgtest"
)

func main() {
	if pgtest.FindBinDirectory() == "" {
		fmt.Println("Postgres is not installed, so the tests that need it were skipped.")
	} else if pgtest.FindPgBouncer() == "" {
		fmt.Println("PgBouncer is not installed, so the tests that need it were skipped.")
	}
}
