package plugin

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mcpblock/mcpblock/internal/gctuner"
	"github.com/mcpblock/mcpblock/node"
)

const (
	// closeTimeout bounds the closing of an orphaned session.
	closeTimeout = time.Second
	// exitTimeout bounds a plugin's shutdown after the host disconnects.
	exitTimeout = 4 * time.Second
	// streamWorkers are goroutines that keep their grown stacks between requests.
	streamWorkers = 32
)

// Serve implements a plugin's main function. It serves block until the host requests shutdown or exits, then
// closes the open sessions, and block too if it is an [io.Closer].
//
// Standard input is reserved for detecting the host's exit, and must not be read or closed. The block's output
// goes to the host's log. Interrupts and SIGTERM are ignored, since the host may need the plugin to finish its
// work.
func Serve(block node.Block) {
	if os.Getenv(handshake.MagicCookieKey) != handshake.MagicCookieValue {
		fmt.Fprintf(os.Stderr, "This program is the %q plugin. Put it beside mcpblock, which starts it when it is needed.\n", block.Spec().Type)
		os.Exit(2)
	}
	// Unlike signal.Ignore, this is not inherited by the block's children.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)

	socketDir, err := ensureSocketDir()
	if err != nil {
		fmt.Fprintln(os.Stderr, "creating a directory for the plugin's socket:", err)
		os.Exit(1)
	}
	gctuner.Start()
	service := &service{block: block, sessions: map[string]node.Session{}}
	goplugin.Serve(&goplugin.ServeConfig{
		HandshakeConfig: handshake,
		Plugins:         grpcPlugin{service: service}.pluginSet(),
		Logger:          hclog.New(&hclog.LoggerOptions{Level: hclog.Error, Output: os.Stderr}),
		GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
			server := grpc.NewServer(append(options,
				grpc.MaxRecvMsgSize(maxMessageBytes), grpc.MaxSendMsgSize(maxMessageBytes),
				grpc.StaticStreamWindowSize(flowControlWindow), grpc.StaticConnWindowSize(flowControlWindow),
				grpc.ReadBufferSize(socketBufferBytes), grpc.WriteBufferSize(socketBufferBytes),
				grpc.NumStreamWorkers(streamWorkers), grpc.UnaryInterceptor(newInterceptor(os.Stderr)))...)
			go stopOnStdinEOF(server)
			return server
		},
	})
	_ = os.Remove(socketDir)

	defer time.AfterFunc(exitTimeout, func() { os.Exit(1) }).Stop()
	service.closeSessions()
	if closer, ok := block.(io.Closer); ok {
		if err := closer.Close(); err != nil {
			fmt.Fprintln(os.Stderr, "closing the block:", err)
		}
	}
}

// stopOnStdinEOF stops server at EOF on standard input, which occurs on any exit of the host.
func stopOnStdinEOF(server *grpc.Server) {
	_, _ = io.Copy(io.Discard, os.Stdin)
	time.AfterFunc(exitTimeout, func() { os.Exit(1) })
	server.Stop()
}

// ensureSocketDir returns the directory in which go-plugin will listen, and creates one if the host did not.
func ensureSocketDir() (string, error) {
	if dir := os.Getenv(goplugin.EnvUnixSocketDir); dir != "" {
		return dir, nil
	}
	dir, err := os.MkdirTemp(shortTempDir(), "plugin-dir")
	if err != nil {
		return "", err
	}
	return dir, os.Setenv(goplugin.EnvUnixSocketDir, dir)
}

// newInterceptor applies each request's timeout, and confines a panic to its request.
func newInterceptor(stderr *os.File) grpc.UnaryServerInterceptor {
	// go-plugin swaps both files for pipes that fill up, and then block, under a
	// host that does not ask for their contents.
	restoreOutput := sync.OnceFunc(func() { os.Stdout, os.Stderr = stderr, stderr })
	return func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (_ any, err error) {
		restoreOutput()
		defer recoverPanic(&err)
		if r, ok := request.(interface{ GetTimeoutMs() int64 }); ok && r.GetTimeoutMs() > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, time.Duration(r.GetTimeoutMs())*time.Millisecond)
			defer cancel()
		}
		return handle(ctx, request)
	}
}

// confinePanic, when deferred, turns a panic into an error.
func recoverPanic(err *error) {
	value := recover()
	if value == nil {
		return
	}
	description := fmt.Sprintf("a value of type %T", value) // the value itself may hold a secret
	if e, ok := value.(runtime.Error); ok {
		description = e.Error()
	}
	fmt.Fprintf(os.Stderr, "panic: %s\n%s", description, debug.Stack())
	*err = status.Error(codes.Internal, "it panicked with "+description)
}
