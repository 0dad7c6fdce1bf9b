package host_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
	"github.com/mcpblock/mcpblock/internal/testing/testbin"
)

func TestBlock_RejectsInvalidChecksumEntry(t *testing.T) {
	t.Parallel()
	path := testbin.BuildPlugin(t)
	for name, sum := range map[string]string{"mcp-tool": proctest.SHA256(t, path), filepath.Base(path): ""} {
		h := host.New(host.Options{PluginDirs: []string{filepath.Dir(path)}, Checksums: map[string]string{name: sum}})
		if _, err := h.Block(t.Context(), "mcp-tool"); err == nil || !strings.Contains(err.Error(), "the pin for") {
			t.Errorf("%s: got %v, expected an invalid pin error", name, err)
		}
		_ = h.Close()
	}
}
