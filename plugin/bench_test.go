package plugin_test

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/plugin"
)

func BenchmarkStartAndStop(b *testing.B) {
	for b.Loop() {
		loadPlugin(b, getTestExecutable(b), plugin.Options{}).Close()
	}
}

func BenchmarkCall(b *testing.B) {
	s := attachSession(b, loadPlugin(b, getTestExecutable(b), plugin.Options{}), testParams{})
	send := func(b *testing.B, tool, arguments string) {
		ctx, cancel := context.WithTimeout(b.Context(), time.Minute)
		defer cancel()
		if _, err := s.Call(ctx, node.Call{Tool: tool, Arguments: json.RawMessage(arguments)}); err != nil {
			b.Error(err)
		}
	}
	b.Run("small", func(b *testing.B) {
		for b.Loop() {
			send(b, "echo", `{"text":"hello"}`)
		}
	})
	b.Run("parallel", func(b *testing.B) {
		b.SetParallelism(16)
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				send(b, "echo", `{"text":"hello"}`)
			}
		})
	})
	b.Run("megabyte", func(b *testing.B) {
		for b.Loop() {
			send(b, "megabytes", "1")
		}
	})
}
