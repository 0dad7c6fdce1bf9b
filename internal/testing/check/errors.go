package check

import (
	"errors"
	"testing"

	"github.com/mcpblock/mcpblock/node"
)

// ErrorOf returns the error of a call that also returns a value.
func ErrorOf[T any](_ T, err error) error { return err }

// ErrorContains fails the test if err is nil, and for each of substrings that its message lacks.
func ErrorContains(tb testing.TB, err error, substrings ...string) {
	tb.Helper()
	if err == nil {
		tb.Errorf("got no error, expected one with %q", substrings)
		return
	}
	Contains(tb, err, substrings...)
}

// NodeError returns the [node.Error] in err's tree, and stops the test if there is none. It fails the test unless that
// error has code, and a message with each of substrings.
func NodeError(tb testing.TB, err error, code node.Code, substrings ...string) node.Error {
	tb.Helper()
	nodeErr, ok := errors.AsType[*node.Error](err)
	if !ok {
		tb.Fatalf("got the error %v, expected a *node.Error with code %s", err, code)
	}
	if nodeErr.Code != code {
		tb.Errorf("got the error %v, expected code %s", err, code)
	}
	Contains(tb, nodeErr.Message, substrings...)
	return *nodeErr
}
