package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/plugin"
	"github.com/mcpblock/mcpblock/schema"
)

const (
	pluginPrefix = "mcpblock-"
	// loadRetryInterval is the minimum delay before a plugin that failed to load is loaded again.
	loadRetryInterval = 10 * time.Second
)

// Plugin is a plugin file and the result of loading it.
type Plugin struct {
	Path string    `json:"path"`
	Spec node.Spec `json:"spec"`
	// Problem is the reason that the plugin is unusable, or empty.
	Problem string `json:"problem,omitempty"`
}

// Plugins loads every plugin and returns each result. One plugin's failure does not affect the others.
func (h *Host) Plugins(ctx context.Context) []Plugin {
	files := h.plugins()
	plugins := make([]Plugin, len(files))
	var wg sync.WaitGroup
	for i, file := range files {
		wg.Go(func() {
			plugins[i].Path = file.path
			if client, err := file.load(ctx); err != nil {
				plugins[i].Problem = err.Error()
			} else {
				plugins[i].Spec = client.Spec()
			}
		})
	}
	wg.Wait()
	owners := map[string]string{}
	for _, file := range files {
		owners[file.blockType] = file.path
	}
	for i, p := range plugins {
		if owner, exists := owners[p.Spec.Type]; p.Problem == "" && exists && owner != p.Path {
			plugins[i].Problem = fmt.Sprintf("block type %q is already provided by %s", p.Spec.Type, owner)
		} else if p.Problem == "" {
			owners[p.Spec.Type] = p.Path
		}
	}
	return plugins
}

// Block returns the implementation of blockType, for operations other than tool calls, such as supervising local
// servers. Operations on it bypass the guard.
func (h *Host) Block(ctx context.Context, blockType string) (node.Block, error) {
	for _, b := range h.builtin {
		if b.Spec().Type == blockType {
			return b, nil
		}
	}
	// A block type is reserved for the file named after it. This avoids starting the other plugins, and prevents them
	// from substituting for one that is pinned or fails to load.
	files := h.plugins()
	if i := slices.IndexFunc(files, func(f *pluginFile) bool { return f.blockType == blockType }); i >= 0 {
		files = files[i : i+1]
	}
	var knownTypes, loadErrors []string
	for _, file := range files {
		client, err := file.load(ctx)
		switch {
		case err != nil && file.blockType == blockType:
			return nil, err
		case err != nil:
			loadErrors = append(loadErrors, "; "+err.Error())
		case client.Spec().Type == blockType:
			return client, nil
		default:
			knownTypes = append(knownTypes, client.Spec().Type)
		}
	}
	hint := schema.DidYouMean(blockType, knownTypes)
	if hint == "" {
		hint = fmt.Sprintf("; install %s%s in this executable's directory or in a plugin directory", pluginPrefix, blockType)
	}
	return nil, node.Errorf(node.InvalidParams, "no plugin provides the block type %q%s%s", blockType, strings.Join(loadErrors, ""), hint)
}

// pluginFile is a plugin that is started on first use.
type pluginFile struct {
	path      string
	blockType string // the block type that the file is named after
	options   plugin.Options

	mu       sync.Mutex
	client   *plugin.Client
	err      error
	failedAt time.Time
	// permanentErr, if set, prevents the plugin from being started.
	permanentErr error
}

func findPlugins(o Options) []*pluginFile {
	dirs := slices.Clone(o.PluginDirs)
	executable, _ := os.Executable()
	if executable, _ = filepath.EvalSymlinks(executable); executable != "" {
		dirs = append(dirs, filepath.Dir(executable))
	}
	var files []*pluginFile
	for _, dir := range dirs {
		dir, _ = filepath.Abs(dir)
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			blockType, ok := strings.CutPrefix(strings.TrimSuffix(entry.Name(), ".exe"), pluginPrefix)
			if !ok || slices.ContainsFunc(files, func(f *pluginFile) bool { return f.blockType == blockType }) {
				continue
			}
			if path, err := exec.LookPath(filepath.Join(dir, entry.Name())); err == nil && path != executable {
				options := plugin.Options{SHA256: o.Checksums[entry.Name()], Logger: o.Logger}
				files = append(files, &pluginFile{path: path, blockType: blockType, options: options})
			}
		}
	}
	// An invalid Checksums entry disables every plugin, so that a typo cannot leave one unpinned.
	for name, sum := range o.Checksums {
		if sum == "" || !slices.ContainsFunc(files, func(f *pluginFile) bool { return filepath.Base(f.path) == name }) {
			for _, f := range files {
				f.permanentErr = fmt.Errorf("the pin for %q needs a checksum and the file name of a plugin, such as %s", name, filepath.Base(f.path))
			}
		}
	}
	return files
}

func (f *pluginFile) load(ctx context.Context) (*plugin.Client, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.permanentErr != nil {
		return nil, f.permanentErr
	}
	if f.client == nil && time.Since(f.failedAt) > loadRetryInterval {
		// The plugin is shared by all runs, so one caller's cancellation must not abort loading.
		if f.client, f.err = plugin.Load(context.WithoutCancel(ctx), f.path, f.options); f.err != nil {
			f.failedAt = time.Now()
		}
	}
	return f.client, f.err
}

func (f *pluginFile) close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.permanentErr = errors.New("the host is closed")
	if f.client == nil {
		return nil
	}
	return f.client.Close()
}
