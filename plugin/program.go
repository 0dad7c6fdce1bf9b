package plugin

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	goplugin "github.com/hashicorp/go-plugin"

	"github.com/mcpblock/mcpblock/internal/processenv"
)

const (
	// maxHandshakeBytes leaves room for the certificate that a handshake may carry.
	maxHandshakeBytes = 8 << 10
	// pipeWaitDelay bounds the wait for output after an exit. It elapses only if a grandchild process holds the
	// pipes open.
	pipeWaitDelay = 100 * time.Millisecond
)

// program runs a plugin's executable for go-plugin, whose own runner hands over
// the host's standard input, cannot be cancelled and waits for grandchildren.
type program struct {
	cmd      *exec.Cmd
	startCtx context.Context
	stdin    io.Closer // the plugin's standard input; it exits when this is closed
	stdout   firstLineWriter
	stderr   processenv.Tail
	exited   chan struct{}
	// killedBeforeHandshake is set by Start.
	killedBeforeHandshake bool
}

func newProgram(startCtx context.Context, path string, logger *slog.Logger) *program {
	p := &program{cmd: exec.Command(path), startCtx: startCtx, exited: make(chan struct{})}
	p.stdout.complete = make(chan struct{})
	p.cmd.Env = processenv.Environ()
	p.cmd.Stdout = &p.stdout
	p.cmd.Stderr = io.MultiWriter(&p.stderr, logWriter{logger})
	p.cmd.WaitDelay = pipeWaitDelay
	p.cmd.SysProcAttr = newProcessGroupAttr()
	return p
}

// Start starts the program and waits for its handshake.
func (p *program) Start(context.Context) (err error) {
	if p.stdin, err = p.cmd.StdinPipe(); err != nil {
		return err
	}
	if err := p.cmd.Start(); err != nil {
		return fmt.Errorf("it cannot be run; check that it is an executable built for this system: %w", err)
	}
	go func() {
		_ = p.cmd.Wait()
		close(p.exited)
	}()
	select {
	case <-p.stdout.complete:
	case <-p.exited:
	case <-p.startCtx.Done():
		return fmt.Errorf("it sent no handshake, so it hangs or is not an mcpblock plugin: %w%s", context.Cause(p.startCtx), p.formatStderrTail())
	}

	fields := strings.Split(string(p.stdout.line), "|")
	switch version := fmt.Sprint(handshake.ProtocolVersion); {
	case len(p.stdout.line) == 0:
		exitStatus := p.waitExitStatus()
		p.killedBeforeHandshake = !p.cmd.ProcessState.Exited()
		return fmt.Errorf("it crashed or is not an mcpblock plugin: it exited (%s) before its handshake%s", exitStatus, p.formatStderrTail())
	case len(fields) < 5 || fields[0] != strconv.Itoa(goplugin.CoreProtocolVersion):
		return fmt.Errorf("it is not an mcpblock plugin: it printed %.80q instead of a handshake", bytes.TrimSpace(p.stdout.line))
	case fields[1] != version:
		return fmt.Errorf("it uses protocol version %.10q and this host uses %q; update the older of the two", fields[1], version)
	}
	return nil
}

// kill terminates the program, if it is running, and waits for it to exit.
func (p *program) kill() {
	if p.cmd.Process == nil {
		return
	}
	select {
	case <-p.exited:
	default:
		killGroup(p.cmd.Process)
		<-p.exited
	}
}

// waitExitStatus kills the program if it is running, and returns its exit status.
func (p *program) waitExitStatus() string {
	p.kill()
	return p.cmd.ProcessState.String()
}

func (p *program) formatStderrTail() string {
	return p.stderr.FormatErrorSuffix(func(text string) string { return text }) // a plugin that is starting knows no secret
}

// The rest of go-plugin's runner.Runner. Of the output, it gets the handshake alone.

func (p *program) Stdout() io.ReadCloser                          { return io.NopCloser(bytes.NewReader(p.stdout.line)) }
func (p *program) Stderr() io.ReadCloser                          { return io.NopCloser(bytes.NewReader(nil)) }
func (p *program) Wait(context.Context) error                     { <-p.exited; return nil }
func (p *program) Kill(context.Context) error                     { p.kill(); return nil }
func (p *program) Name() string                                   { return filepath.Base(p.cmd.Path) }
func (p *program) ID() string                                     { return p.cmd.Path }
func (p *program) Diagnose(context.Context) string                { return "" }
func (*program) PluginToHost(n, a string) (string, string, error) { return n, a, nil }
func (*program) HostToPlugin(n, a string) (string, string, error) { return n, a, nil }

// firstLineWriter is a writer that keeps one line and drops the rest.
type firstLineWriter struct {
	line     []byte
	complete chan struct{}
}

func (f *firstLineWriter) Write(p []byte) (int, error) {
	select {
	case <-f.complete:
	default:
		head, _, ended := bytes.Cut(p, []byte("\n"))
		f.line = append(f.line, head...)
		if ended || len(f.line) > maxHandshakeBytes {
			f.line = append(f.line, '\n')
			close(f.complete)
		}
	}
	return len(p), nil
}

type logWriter struct{ logger *slog.Logger }

func (w logWriter) Write(p []byte) (int, error) {
	w.logger.Warn("plugin output", "text", string(bytes.TrimSpace(p)))
	return len(p), nil
}
