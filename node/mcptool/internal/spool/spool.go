// Package spool buffers large messages in a bounded amount of memory. The excess goes to a temporary file.
//
// A message has not been masked yet, so its file is encrypted with a key that exists only in memory.
package spool

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"fmt"
	"os"
	"sync"

	"golang.org/x/sync/semaphore"
)

const (
	chunkBytes = 64 << 10
	// maxMemoryChunks is shared by all buffers of the process: 16 MiB.
	maxMemoryChunks = 256
)

type chunk = [chunkBytes]byte

var (
	memoryChunks = semaphore.NewWeighted(maxMemoryChunks)
	chunkPool    = sync.Pool{New: func() any { return new(chunk) }}
)

// Buffer is an append-only byte sequence. The zero value is empty, and Close frees it. It is not safe for concurrent use.
type Buffer struct {
	// chunks has nil for each chunk that is in the file. The last one may be partly filled, and is always in memory.
	chunks        []*chunk
	size          int
	reservedCount int64 // of memoryChunks

	file *os.File
	// isFileUnusable keeps the remaining chunks in memory, so that a full disk does not lose a message.
	isFileUnusable bool
	isUnlinked     bool
	key            cipher.Block
}

// Len returns the number of bytes appended.
func (b *Buffer) Len() int { return b.size }

// Append adds data. It neither fails nor waits for other buffers.
func (b *Buffer) Append(data []byte) {
	for len(data) > 0 {
		offset := b.size % chunkBytes
		if offset == 0 {
			b.evictLastChunk()
			b.chunks = append(b.chunks, chunkPool.Get().(*chunk))
		}
		n := copy(b.chunks[len(b.chunks)-1][offset:], data)
		b.size, data = b.size+n, data[n:]
	}
}

// evictLastChunk moves the last chunk to the file, unless there is memory for it.
func (b *Buffer) evictLastChunk() {
	index := len(b.chunks) - 1
	if index < 0 || b.isFileUnusable {
		return
	}
	if memoryChunks.TryAcquire(1) {
		b.reservedCount++
		return
	}
	if b.file == nil && b.createFile() != nil {
		b.isFileUnusable = true
		return
	}
	data := b.chunks[index][:]
	b.applyKeyStream(index, data)
	if _, err := b.file.WriteAt(data, int64(index)*chunkBytes); err != nil {
		b.applyKeyStream(index, data)
		b.isFileUnusable = true
		return
	}
	chunkPool.Put(b.chunks[index])
	b.chunks[index] = nil
}

func (b *Buffer) createFile() (err error) {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // it cannot fail
	if b.key, err = aes.NewCipher(key); err != nil {
		return err
	}
	const pattern = "mcpblock-spool-"
	if os.TempDir() == "/tmp" { // which is often in memory
		b.file, _ = os.CreateTemp("/var/tmp", pattern)
	}
	if b.file == nil {
		if b.file, err = os.CreateTemp("", pattern); err != nil {
			return err
		}
	}
	b.isUnlinked = os.Remove(b.file.Name()) == nil // Windows cannot remove an open file
	return nil
}

// applyKeyStream encrypts or decrypts the chunk at index in place.
func (b *Buffer) applyKeyStream(index int, data []byte) {
	iv := [aes.BlockSize]byte{byte(index >> 24), byte(index >> 16), byte(index >> 8), byte(index)}
	cipher.NewCTR(b.key, iv[:]).XORKeyStream(data, data)
}

// ReadAll returns a copy of the content.
func (b *Buffer) ReadAll() ([]byte, error) {
	content := make([]byte, b.size)
	for index, c := range b.chunks {
		part := content[index*chunkBytes : min((index+1)*chunkBytes, b.size)]
		if c != nil {
			copy(part, c[:])
			continue
		}
		if _, err := b.file.ReadAt(part, int64(index)*chunkBytes); err != nil {
			return nil, fmt.Errorf("reading a temporary file: %w", err)
		}
		b.applyKeyStream(index, part)
	}
	return content, nil
}

// Close frees the memory and the file, and leaves b empty.
func (b *Buffer) Close() {
	for _, c := range b.chunks {
		if c != nil {
			chunkPool.Put(c)
		}
	}
	if b.reservedCount > 0 {
		memoryChunks.Release(b.reservedCount)
	}
	if b.file != nil {
		if _ = b.file.Close(); !b.isUnlinked {
			_ = os.Remove(b.file.Name())
		}
	}
	*b = Buffer{}
}
