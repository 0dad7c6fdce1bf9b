// Package check has the assertions that the tests of several packages share.
package check

import (
	"fmt"
	"strings"
	"testing"
)

// Must returns value, and panics if err is not nil.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// NoError stops the test if err is not nil.
func NoError(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Equal fails the test if got differs from expected.
func Equal[T comparable](tb testing.TB, description string, got, expected T) {
	tb.Helper()
	if got != expected {
		tb.Errorf("%s: got %v, expected %v", description, got, expected)
	}
}

// Contains fails the test for each of substrings that the formatted value lacks.
func Contains(tb testing.TB, value any, substrings ...string) {
	tb.Helper()
	text := fmt.Sprint(value)
	for _, substring := range substrings {
		if !strings.Contains(text, substring) {
			tb.Errorf("expected %q in: %.3000s", substring, text)
		}
	}
}

// NotContains fails the test for each of substrings that the formatted value has.
func NotContains(tb testing.TB, value any, substrings ...string) {
	tb.Helper()
	text := fmt.Sprint(value)
	for _, substring := range substrings {
		if strings.Contains(text, substring) {
			tb.Errorf("unexpected %q in: %.3000s", substring, text)
		}
	}
}
