package plugin

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/plugin/internal/wire"
)

// startTimeout bounds a start that usually takes a few milliseconds.
const startTimeout = 10 * time.Second

// process is one instance of a plugin: the running program and its single gRPC connection.
type process struct {
	program *program
	plugin  *goplugin.Client
	conn    *grpc.ClientConn
	spec    node.Spec

	lastSessionID  atomic.Uint64 // the last id given out
	disconnected   atomic.Bool   // the connection has failed
	checkingHealth atomic.Bool
}

// ErrDiedWhileStarting is in the chain of an error of [Load] that a later start may not have.
var ErrDiedWhileStarting = fmt.Errorf("it was started %d times", maxStartAttempts)

// maxStartAttempts bounds the starts of a program that dies while it is starting.
const maxStartAttempts = 3

func startProcess(ctx context.Context, path string, o Options) (*process, error) {
	for attempt := 1; ; attempt++ {
		p, died, err := tryStartProcess(ctx, path, o)
		if !died {
			return p, err
		} else if attempt == maxStartAttempts {
			return nil, fmt.Errorf("%w; %w", err, ErrDiedWhileStarting)
		}
	}
}

// tryStartProcess starts the program once. died reports that a signal ended it, or that reading its spec failed before the timeout.
func tryStartProcess(ctx context.Context, path string, o Options) (_ *process, died bool, _ error) {
	if err := verifyChecksum(path, o.SHA256); err != nil {
		return nil, false, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("timed out after %v", startTimeout))
	defer cancel()

	p := &process{program: newProgram(ctx, path, o.Logger)}
	var socketDir string
	// Unlinking the socket prevents other connections, and stale files after a crash.
	defer func() { _ = os.RemoveAll(socketDir) }()
	p.plugin = goplugin.NewClient(&goplugin.ClientConfig{
		HandshakeConfig:  handshake,
		Plugins:          grpcPlugin{}.pluginSet(),
		AllowedProtocols: []goplugin.Protocol{goplugin.ProtocolGRPC},
		Logger:           hclog.NewNullLogger(),
		SkipHostEnv:      true,
		// On Windows the plugin listens on a loopback port, which any user can reach.
		AutoMTLS:         runtime.GOOS == "windows",
		UnixSocketConfig: &goplugin.UnixSocketConfig{TempDir: shortTempDir()},
		RunnerFunc: func(_ hclog.Logger, template *exec.Cmd, dir string) (runner.Runner, error) {
			socketDir = dir
			p.program.cmd.Env = append(p.program.cmd.Env, template.Env...)
			return p.program, nil
		},
		GRPCDialOptions: []grpc.DialOption{
			grpc.WithDisableRetry(), grpc.WithDisableServiceConfig(), grpc.WithIdleTimeout(0),
			grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessageBytes), grpc.MaxCallSendMsgSize(maxMessageBytes)),
			grpc.WithStaticStreamWindowSize(flowControlWindow), grpc.WithStaticConnWindowSize(flowControlWindow),
			grpc.WithReadBufferSize(socketBufferBytes), grpc.WithWriteBufferSize(socketBufferBytes),
		},
	})
	if _, err := p.plugin.Start(); err != nil {
		p.kill()
		return nil, p.program.killedBeforeHandshake, err
	}
	cancelKill := context.AfterFunc(ctx, p.program.kill) // go-plugin connects without a context
	err := p.fetchSpec(ctx)
	if !cancelKill() {
		err = fmt.Errorf("it did not respond to Describe: %w", context.Cause(ctx))
	}
	if err != nil {
		p.kill()
		return nil, ctx.Err() == nil, fmt.Errorf("%w%s", err, p.program.formatStderrTail())
	}
	return p, false, nil
}

func verifyChecksum(path, pinned string) error {
	if pinned == "" {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return err
	}
	if sum := hex.EncodeToString(hash.Sum(nil)); !strings.EqualFold(sum, pinned) {
		return fmt.Errorf("its SHA-256 checksum is %s, not the pinned %s; restore the file, or pin the new checksum if you trust it", sum, pinned)
	}
	return nil
}

// shortTempDir returns a temporary directory short enough for a Unix socket path, whose limit is about 100
// bytes.
func shortTempDir() string {
	if dir := os.TempDir(); len(dir) <= 60 || runtime.GOOS == "windows" {
		return dir
	}
	return "/tmp"
}

// fetchSpec connects and reads the spec.
func (p *process) fetchSpec(ctx context.Context) error {
	client, err := p.plugin.Client()
	if err != nil {
		return fmt.Errorf("connecting to it: %w", err)
	}
	p.conn = client.(*goplugin.GRPCClient).Conn
	reply, err := wire.NewBlockClient(p.conn).Describe(ctx, &wire.DescribeRequest{})
	if err == nil {
		err = json.Unmarshal(reply.Spec, &p.spec)
	}
	if err != nil {
		return fmt.Errorf("reading its spec: %w", err)
	}
	if p.spec.Type == "" {
		return errors.New("its spec has no type")
	}
	// gRPC can respond just before its state becomes Ready, which isAlive would treat as an exit.
	p.conn.WaitForStateChange(ctx, connectivity.Connecting)
	return nil
}

// isAlive reports whether a request could still reach the process. Once false, it stays so.
func (p *process) isAlive() bool {
	return !p.disconnected.Load() && p.conn.GetState() == connectivity.Ready
}

// stop requests a graceful exit, and kills the process after exitTimeout.
func (p *process) stop() {
	p.disconnected.Store(true)
	_ = p.program.stdin.Close()
	select {
	case <-p.program.exited:
	case <-time.After(exitTimeout):
	}
	p.kill()
}

func (p *process) kill() {
	p.program.kill()
	p.plugin.Kill() // frees the connection and go-plugin's goroutines
}
