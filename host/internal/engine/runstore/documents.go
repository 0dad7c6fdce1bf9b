package runstore

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/database"
)

// An unreferenced document is deleted after it has been unused for documentGracePeriod. A process assumes that a
// document it stored exists only for the much shorter documentCacheTTL.
const (
	documentCacheTTL    = time.Hour
	documentGracePeriod = 24 * time.Hour
)

// StoreDocument stores value, deduplicated across runs by content hash, and returns the hash.
func (s *Store) StoreDocument(ctx context.Context, value any) (string, error) {
	body, err := database.Encode(value)
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(body)
	hash, now := hex.EncodeToString(sum[:16]), time.Now()
	if stored, ok := s.documentCache.Get(hash); ok && now.Sub(stored) < documentCacheTTL {
		return hash, nil
	}
	if _, err := s.db.Exec(ctx, `INSERT INTO documents VALUES ($1, $2, $3) ON CONFLICT (hash) DO UPDATE SET used_at = excluded.used_at`,
		hash, database.TimeValue(now), string(body)); err != nil {
		return "", err
	}
	s.documentCache.Add(hash, now)
	return hash, nil
}

// LoadDocument returns the value that StoreDocument stored under hash.
func (s *Store) LoadDocument[T any](ctx context.Context, hash string) (T, error) {
	value, found, err := database.QueryOne(ctx, s.db, func(v *T) []any { return []any{database.JSON(v)} }, `SELECT body FROM documents WHERE hash = $1`, hash)
	if err == nil && !found {
		err = fmt.Errorf("document %s is missing from the database", hash)
	}
	return value, err
}
