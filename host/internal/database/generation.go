package database

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// generationInterval is the minimum time between two increments of the generation by one process.
const generationInterval = time.Second

// generation is a point in the history of a database. The data directory records it in the name of an empty marker
// file, which therefore survives when an earlier copy of the whole directory is written over it.
type generation struct {
	lineage string
	counter int64
}

func (g generation) isBehind(markers []generation) bool {
	return slices.ContainsFunc(markers, func(m generation) bool { return m.lineage == g.lineage && m.counter > g.counter })
}

func (db *DB) getMarkerDirectory() string {
	if db.Shared() {
		return filepath.Join(db.Home, "generations", "postgres")
	}
	return filepath.Join(db.Home, "generations", "sqlite")
}

func (db *DB) getMarkerPath(g generation) string {
	return filepath.Join(db.getMarkerDirectory(), g.lineage+"-"+strconv.FormatInt(g.counter, 10))
}

func (db *DB) listGenerationMarkers() (markers []generation) {
	files, _ := os.ReadDir(db.getMarkerDirectory())
	for _, file := range files {
		lineage, digits, _ := strings.Cut(file.Name(), "-")
		if counter, err := strconv.ParseInt(digits, 10, 64); err == nil {
			markers = append(markers, generation{lineage, counter})
		}
	}
	return markers
}

// trackCommit increments the generation after the first transaction of this process, and then once in each
// generationInterval that has a transaction. [DB.Close] accounts for the rest.
func (db *DB) trackCommit() {
	if db.restoreHandler.Load() == nil {
		return
	}
	previous := db.generationTime.Load()
	if previous != nil && time.Since(*previous) < generationInterval || !db.generationTime.CompareAndSwap(previous, new(time.Now())) {
		db.hasUntrackedCommit.Store(true)
		return
	}
	db.incrementGeneration()
}

// incrementGeneration ignores errors: a marker that is missing or behind never indicates a restore, and the next
// increment replaces it.
func (db *DB) incrementGeneration() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	db.hasUntrackedCommit.Store(false)
	var current generation
	err := db.runTx(ctx, func(tx Querier) error {
		return newRowScanner(tx)(ctx, `UPDATE generation SET counter = counter + 1 RETURNING lineage, counter`, &current.lineage, &current.counter)
	})
	if err != nil || os.MkdirAll(db.getMarkerDirectory(), 0o700) != nil || createPrivateFile(db.getMarkerPath(current)) != nil {
		return
	}
	// The marker of an earlier lineage stays, since the same copy may be restored again.
	for _, marker := range db.listGenerationMarkers() {
		if marker.lineage == current.lineage && marker.counter < current.counter {
			_ = os.Remove(db.getMarkerPath(marker))
		}
	}
}
