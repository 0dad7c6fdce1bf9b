package spool

import (
	"bytes"
	"io"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mcpblock/mcpblock/internal/testing/check"
)

func TestBuffer_ReturnsContentBeyondMemoryLimit(t *testing.T) {
	const secret = "secret-token-0123"
	content := bytes.Repeat([]byte(secret), 30_000)
	for name, hasDirectory := range map[string]bool{"encrypted file": true, "memory if there is no directory": false} {
		t.Run(name, func(t *testing.T) {
			directory := t.TempDir()
			if !hasDirectory {
				directory = filepath.Join(directory, "missing")
			}
			t.Setenv("TMPDIR", directory)
			const freeChunkCount = 2
			memoryChunks.TryAcquire(maxMemoryChunks - freeChunkCount)
			defer memoryChunks.Release(maxMemoryChunks - freeChunkCount)

			var b Buffer
			for part := range slices.Chunk(content, 50_001) {
				b.Append(part)
			}
			if !bytes.Equal(check.Must(b.ReadAll()), content) {
				t.Error("ReadAll differs from the appended content")
			}
			if hasDirectory {
				if stored := check.Must(io.ReadAll(b.file)); len(stored) == 0 || bytes.Contains(stored, []byte(secret)) {
					t.Errorf("the file has %d bytes, expected encrypted content", len(stored))
				}
			}
			if b.Close(); !memoryChunks.TryAcquire(freeChunkCount) {
				t.Fatal("Close did not release the memory")
			}
			memoryChunks.Release(freeChunkCount)
			if files := check.Must(filepath.Glob(filepath.Join(directory, "*"))); len(files) > 0 {
				t.Errorf("got files %v after Close, expected none", files)
			}
		})
	}
}
