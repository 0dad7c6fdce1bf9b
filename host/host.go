// Package host exposes the tools of blocks to an agent and enforces a policy on every call.
//
// A [Host] loads plugins. [Host.Attach] connects an agent's blocks and freezes their tools into a [Toolset]. Every call
// to the toolset passes the guard, which checks that the tool is frozen, the arguments are valid, the caller has
// permission, the call limit is not reached, and any required approval is granted. A write is claimed before it is sent
// and is never sent twice. The result is masked, validated and truncated, and every attempt is recorded.
//
// An engine supplies its own secrets, ledger and approver in a [Scope]. The zero Scope stores state in memory and
// denies every approval request.
package host

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/semaphore"

	"github.com/mcpblock/mcpblock/node"
)

// Options configures how a [Host] discovers and loads plugins.
type Options struct {
	// PluginDirs are searched in order for executables named "mcpblock-*",
	// before the directory of the running program.
	PluginDirs []string
	// Checksums pins plugins by mapping each file name to its hex-encoded SHA-256.
	Checksums map[string]string
	// Builtin blocks are part of the program and need no plugin.
	Builtin []node.Block
	// Logger receives the plugins' log output. Nil discards it.
	Logger *slog.Logger
}

// Host runs one process per plugin, shared by all runs. It starts a plugin on first use and restarts it if it exits. It
// is safe for concurrent use.
type Host struct {
	builtin      []node.Block
	plugins      func() []*pluginFile
	configCache  *lru.Cache[configKey, node.Config]
	resultBudget *semaphore.Weighted
	closeOnce    sync.Once
}

type configKey struct{ blockType, params string }

// New returns a host. Close it to stop its plugins.
func New(o Options) *Host {
	configs, _ := lru.New[configKey, node.Config](1024)
	return &Host{
		builtin:      o.Builtin,
		plugins:      sync.OnceValue(func() []*pluginFile { return findPlugins(o) }),
		configCache:  configs,
		resultBudget: semaphore.NewWeighted(resultBudgetBytes),
	}
}

// Specs describes every block that can be loaded.
func (h *Host) Specs(ctx context.Context) []node.Spec {
	var specs []node.Spec
	for _, p := range h.Plugins(ctx) {
		if p.Problem == "" {
			specs = append(specs, p.Spec)
		}
	}
	for _, b := range h.builtin {
		specs = append(specs, b.Spec())
	}
	return specs
}

// Configure validates a block's params without contacting any server. Validation errors are in the result's
// Diagnostics; the error is non-nil if blockType cannot be loaded.
func (h *Host) Configure(ctx context.Context, blockType string, params json.RawMessage) (node.Config, error) {
	key := configKey{blockType, string(params)}
	if config, ok := h.configCache.Get(key); ok {
		return config, nil
	}
	block, err := h.Block(ctx, blockType)
	if err != nil {
		return node.Config{}, err
	}
	config, err := block.Configure(ctx, params)
	if err != nil {
		return node.Config{}, err
	}
	h.configCache.Add(key, config)
	return config, nil
}

// Close stops the plugins, which close their open sessions.
func (h *Host) Close() (err error) {
	h.closeOnce.Do(func() {
		for _, p := range h.plugins() {
			err = errors.Join(err, p.close())
		}
	})
	return err
}
