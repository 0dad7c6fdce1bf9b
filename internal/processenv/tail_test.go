package processenv_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/internal/processenv"
)

func TestTail_OmitsPartialSecret(t *testing.T) {
	for _, size := range []int{8, 41, 700, 3001} {
		secret := "<" + strings.Repeat("Z", size-2) + ">"
		mask := func(text string) string { return strings.ReplaceAll(text, secret, "[secret]") }
		var tail processenv.Tail
		for written := 0; written < 200<<10; written += size {
			fmt.Fprintln(&tail, secret)
		}
		fmt.Fprintln(&tail, strings.Repeat("-", 200), "the end")
		if quote := tail.FormatErrorSuffix(mask); strings.Contains(quote, "Z") || !strings.HasSuffix(quote, "the end") || len(quote) > 3<<10 {
			t.Errorf("with a secret of %d bytes, the quote is %.200q", size, quote)
		}
	}
}
