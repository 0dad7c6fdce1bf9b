package httpapi

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"
)

// asset is a cached file of the editor bundle.
type asset struct {
	raw, gzipped []byte
	etag         string
}

// newEditorHandler serves the files of bundle, and index.html for every path that is not a file.
func newEditorHandler(bundle fs.FS) http.HandlerFunc {
	var cache sync.Map // by file name; a file is compressed on its first request
	loadAsset := func(name string) (asset, bool) {
		if cached, ok := cache.Load(name); ok {
			return cached.(asset), true
		}
		raw, err := fs.ReadFile(bundle, name)
		if err != nil {
			return asset{}, false
		}
		var gzipped bytes.Buffer
		gzipWriter := gzip.NewWriter(&gzipped)
		_, _ = gzipWriter.Write(raw) // writing to a bytes.Buffer cannot fail
		_ = gzipWriter.Close()
		file := asset{raw, gzipped.Bytes(), fmt.Sprintf(`W/"%.8x"`, sha256.Sum256(raw))}
		cache.Store(name, file)
		return file, true
	}

	return func(w http.ResponseWriter, r *http.Request) {
		name := strings.TrimPrefix(r.URL.Path, "/")
		hashed := strings.HasPrefix(name, "assets/")
		file, found := loadAsset(name)
		if !found && !hashed {
			name = "index.html"
			file, found = loadAsset(name)
		}
		if !found {
			newProblem(http.StatusNotFound, "there is no such file; reload the page").write(w)
			return
		}
		h, content := w.Header(), file.raw
		h.Set("Cache-Control", "no-cache")
		if hashed {
			h.Set("Cache-Control", "public, max-age=31536000, immutable")
		}
		h.Set("Etag", file.etag)
		h.Set("Vary", "Accept-Encoding")
		h.Set("Content-Type", cmp.Or(mime.TypeByExtension(path.Ext(name)), http.DetectContentType(content)))
		if len(file.gzipped) < len(content) && strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
			h.Set("Content-Encoding", "gzip")
			content = file.gzipped
		}
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	}
}
