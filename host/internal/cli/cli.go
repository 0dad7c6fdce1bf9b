// Package cli is the mcpblock command: a thin layer over the app's operations,
// acting as an administrator, since read access to the data directory implies that role.
//
// Results go to standard output and progress to standard error. Both pass
// through sanitizingWriter, so that text from a server or a model cannot inject terminal escape sequences.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/nodetype"
	"github.com/mcpblock/mcpblock/host/internal/telemetry"
	"github.com/mcpblock/mcpblock/internal/gctuner"
	"github.com/mcpblock/mcpblock/node"
)

// The exit statuses. A command that has already printed its error message returns one as its error.
const (
	exitFailed  exitStatus = 1
	exitUsage   exitStatus = 2
	exitWaiting exitStatus = 3
)

type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// closeTimeout is the maximum time that an in-flight write may delay exit.
const closeTimeout = 10 * time.Second

// cli is one invocation.
type cli struct {
	console
	// admin is the actor of every command.
	admin access.Actor
	// log has level Warn unless a command, such as serve, replaces it before opening the app or the plugin host.
	log *slog.Logger

	pluginDirs  []string
	checksums   map[string]string
	host        *host.Host
	app         *app.App
	stopTracing func()
}

// Main runs the command line and returns the exit status.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	gctuner.Start()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal terminates the process immediately
	c := &cli{console: newConsole(stdin, stdout, stderr), admin: access.Local()}
	c.log = slog.New(slog.NewTextHandler(c.err, &slog.HandlerOptions{Level: getLogLevel(slog.LevelWarn)}))

	root := c.newRootCommand()
	root.SetArgs(args)
	flagsValid := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		flagsValid = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if !flagsValid && err != nil {
		err = apperror.Invalid.Errorf("%w\nSee: %s --help", err, cmd.CommandPath())
	}
	status := c.reportError(err)
	return int(cmp.Or(status, c.reportError(c.close())))
}

func (c *cli) reportError(err error) exitStatus {
	if status, reported := errors.AsType[exitStatus](err); reported || err == nil {
		return status
	}
	fmt.Fprintln(c.err, "mcpblock:", strings.ReplaceAll(formatError(err), "\n", "\n          "))
	if e, ok := errors.AsType[*node.Error](err); apperror.KindOf(err) == apperror.Invalid || ok && e.Code == node.InvalidParams {
		return exitUsage
	}
	return exitFailed
}

// pluginHost returns the plugin host, for a command that needs blocks but no database.
func (c *cli) pluginHost() *host.Host {
	if c.host == nil {
		dirs := append(c.pluginDirs, filepath.SplitList(os.Getenv("MCPBLOCK_PLUGIN_DIR"))...) //nolint:gocritic // the flag's value is not used again
		c.host = host.New(host.Options{PluginDirs: dirs, Checksums: c.checksums, Logger: c.log})
	}
	return c.host
}

func (c *cli) getNodeTypes() *nodetype.Registry { return app.NewNodeTypes(c.pluginHost()) }

// openApp returns the app, which stays open until the command ends.
func (c *cli) openApp(ctx context.Context) (_ *app.App, err error) {
	if c.app != nil {
		return c.app, nil
	}
	config := app.Config{
		Home: os.Getenv("MCPBLOCK_HOME"), DatabaseURL: os.Getenv("MCPBLOCK_DATABASE_URL"), VaultKey: os.Getenv("MCPBLOCK_VAULT_KEY"), Log: c.log,
	}
	if config.Home == "" {
		if config.Home, err = app.DefaultHome(); err != nil {
			return nil, err
		}
	}
	if timeout := os.Getenv("MCPBLOCK_HOST_TIMEOUT"); timeout != "" {
		if config.HostTimeout, err = time.ParseDuration(timeout); err != nil || config.HostTimeout < time.Second {
			return nil, apperror.Invalid.Errorf("MCPBLOCK_HOST_TIMEOUT must be a duration of 1s or more, such as 15s")
		}
	}
	if limit := os.Getenv("MCPBLOCK_MAX_QUEUED_RUNS"); limit != "" {
		if config.MaxQueuedRuns, err = strconv.Atoi(limit); err != nil || config.MaxQueuedRuns < 1 {
			return nil, apperror.Invalid.Errorf("MCPBLOCK_MAX_QUEUED_RUNS must be an integer of 1 or more, got %q", limit)
		}
	}
	switch config.Sandbox = node.SandboxMechanism(os.Getenv("MCPBLOCK_SANDBOX")); config.Sandbox {
	case "", node.SandboxNamespace, node.SandboxLandlock, node.SandboxNone:
	default:
		return nil, apperror.Invalid.Errorf("MCPBLOCK_SANDBOX must be namespace, landlock, none or empty, not %q", config.Sandbox)
	}
	if c.stopTracing, err = telemetry.StartTracing(ctx); err != nil {
		return nil, err
	}
	c.app, err = app.Open(ctx, config, c.pluginHost(), c.getNodeTypes())
	return c.app, err
}

// withApp returns the RunE of a command that needs the database.
func (c *cli) withApp(run func(ctx context.Context, a *app.App, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		a, err := c.openApp(cmd.Context())
		if err != nil {
			return err
		}
		return run(cmd.Context(), a, args)
	}
}

func (c *cli) close() (err error) {
	if c.app != nil {
		ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
		defer cancel()
		err = c.app.Close(ctx)
	}
	if c.stopTracing != nil {
		c.stopTracing()
	}
	if c.host != nil {
		err = errors.Join(err, c.host.Close())
	}
	return err
}

// getLogLevel returns the level in MCPBLOCK_LOG, or defaultLevel if it is unset or invalid.
func getLogLevel(defaultLevel slog.Level) slog.Level {
	var level slog.Level
	if level.UnmarshalText([]byte(os.Getenv("MCPBLOCK_LOG"))) != nil {
		return defaultLevel
	}
	return level
}
