// Package apperrortest checks error kinds in tests. Package check cannot, because apperror is internal to host.
package apperrortest

import (
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/internal/testing/check"
)

// CheckKind fails the test unless err has the expected kind, and a message with each of substrings. If expected is "",
// err must be nil.
func CheckKind(tb testing.TB, err error, expected apperror.Kind, substrings ...string) {
	tb.Helper()
	if kind := apperror.KindOf(err); kind != expected || expected == "" && err != nil {
		tb.Errorf("got the error %v of kind %q, expected kind %q", err, kind, expected)
		return
	}
	check.Contains(tb, err, substrings...)
}
