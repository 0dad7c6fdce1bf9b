// Package apptest opens the whole app for tests, with the real plugin.
package apptest

import (
	"context"
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/nodetype"
	"github.com/mcpblock/mcpblock/internal/testing/testbin"
)

// Open returns an app that is closed during test cleanup. An empty c.Home defaults to a temporary directory.
func Open(tb testing.TB, c app.Config, extraTypes ...nodetype.Type) *app.App {
	tb.Helper()
	if c.Home == "" {
		c.Home = tb.TempDir()
	}
	if c.Log == nil {
		c.Log = slog.New(slog.NewTextHandler(tb.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	}
	plugins := host.New(host.Options{PluginDirs: []string{filepath.Dir(testbin.BuildPlugin(tb))}})
	a, err := app.Open(tb.Context(), c, plugins, app.NewNodeTypes(plugins, extraTypes...))
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		_ = a.Close(ctx)
		_ = plugins.Close()
	})
	return a
}
