// Package editor holds the built editor. The bundle is committed, so that Go
// alone builds the product; "npm run build" in this directory rebuilds it.
package editor

import (
	"embed"
	"io/fs"
)

//go:embed dist
var bundle embed.FS

// Files is the bundle, with index.html at its root. The names under assets/ change with their content.
var Files, _ = fs.Sub(bundle, "dist") // fails only for a malformed name
