package gatewaytest

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/internal/testing/check"
)

// AssertDeepEqual is check.Equal for values that are not comparable. An empty slice or map equals nil.
func AssertDeepEqual[T any](t testing.TB, description string, got, expected T) {
	t.Helper()
	if diff := cmp.Diff(expected, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-expected +got):\n%s", description, diff)
	}
}

// AssertErrorKind fails the test unless err is of kind and contains each of substrings.
func AssertErrorKind(t testing.TB, err, kind error, substrings ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Errorf("got %v, expected an error of kind %v", err, kind)
	}
	check.Contains(t, err, substrings...)
}

// MarshalJSON returns v as JSON.
func MarshalJSON(v any) string { return string(check.Must(json.Marshal(v))) }

// FormatDifferences returns "TOOL KIND" for each difference in o.
func FormatDifferences(o registry.Offer) (all []string) {
	for _, d := range o.Differences {
		all = append(all, d.Tool+" "+string(d.Kind))
	}
	return all
}
