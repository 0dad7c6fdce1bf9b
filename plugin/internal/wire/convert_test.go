package wire_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/protobuf/proto"

	"github.com/mcpblock/mcpblock/internal/testing/filltest"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/plugin/internal/wire"
	"github.com/mcpblock/mcpblock/schema"
)

// TestConvert_RoundTripsEveryField fails when the contract gains a field that the protocol lacks.
func TestConvert_RoundTripsEveryField(t *testing.T) {
	assertRoundTrip(t, wire.FromAttachment)
	assertRoundTrip(t, wire.FromCall)
	assertRoundTrip(t, wire.FromConfig)
	assertRoundTrip(t, wire.FromError)
	assertRoundTrip(t, wire.FromListing)
	assertRoundTrip(t, wire.FromResource)
	assertRoundTrip(t, wire.FromResult)
	assertRoundTrip(t, wire.FromServerState)
}

func assertRoundTrip[T any, M interface {
	proto.Message
	Node() T
}](t *testing.T, convert func(T) M) {
	t.Helper()
	sent := filltest.New[T]()
	message := convert(sent)
	encoded, err := proto.Marshal(message)
	if err == nil {
		err = proto.Unmarshal(encoded, message)
	}
	if err != nil {
		t.Fatal(err)
	}
	hostOnlyFields := cmp.Options{
		cmpopts.IgnoreFields(schema.Diagnostic{}, "File", "Line"), cmpopts.IgnoreFields(node.Error{}, "Node"), cmpopts.IgnoreFields(node.Withheld{}, "Remedy"),
	}
	if diff := cmp.Diff(sent, message.Node(), hostOnlyFields); diff != "" {
		t.Errorf("%T changed in the round trip:\n%s", sent, diff)
	}
}
