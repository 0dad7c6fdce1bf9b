// Package clitest runs the built mcpblock command for tests.
package clitest

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/internal/testing/pgtest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
	"github.com/mcpblock/mcpblock/internal/testing/testbin"
)

// User runs commands with an isolated working directory and data directory.
type User struct {
	tb        testing.TB
	Dir, Home string
	// Env is added to the environment of every command.
	Env []string
}

// New returns a user whose data is in SQLite.
func New(tb testing.TB) *User {
	tb.Helper()
	dir := tb.TempDir()
	return &User{tb: tb, Dir: dir, Home: filepath.Join(dir, "data")}
}

// ForEachDatabase runs test in parallel subtests on SQLite and on Postgres.
func ForEachDatabase(t *testing.T, test func(*testing.T, *User)) {
	t.Helper()
	t.Parallel()
	for _, database := range []string{"sqlite", "postgres"} {
		t.Run(database, func(t *testing.T) {
			t.Parallel()
			u := New(t)
			if database == "postgres" {
				u.Env = []string{"MCPBLOCK_DATABASE_URL=" + pgtest.Start(t)}
			}
			test(t, u)
		})
	}
}

// WriteFile creates a file in the working directory and returns its name.
func (u *User) WriteFile(name, text string) string {
	u.tb.Helper()
	if err := os.WriteFile(filepath.Join(u.Dir, name), []byte(text), 0o600); err != nil {
		u.tb.Fatal(err)
	}
	return name
}

// Command returns a command that has not been started.
func (u *User) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(testbin.BuildHost(u.tb), args...)
	cmd.Dir = u.Dir
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + u.Dir, "MCPBLOCK_HOME=" + u.Home}, u.Env...)
	return cmd
}

// Process is a command that has been started. It is killed when the test ends.
type Process struct {
	*os.Process
	tb             testing.TB
	args           []string
	stdout, stderr syncBuffer
	exited         chan struct{}
	exitCode       int
}

type syncBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (o *syncBuffer) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.Write(p)
}

func (o *syncBuffer) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.String()
}

// Start starts a command with stdin as its standard input.
func (u *User) Start(stdin string, args ...string) *Process {
	u.tb.Helper()
	return u.start(args, func(cmd *exec.Cmd, p *Process) { cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &p.stderr })
}

func (u *User) start(args []string, connectStdio func(*exec.Cmd, *Process)) *Process {
	u.tb.Helper()
	cmd, p := u.Command(args...), &Process{tb: u.tb, args: args, exited: make(chan struct{})}
	cmd.Stdout = &p.stdout
	connectStdio(cmd, p)
	if err := cmd.Start(); err != nil {
		u.tb.Fatal(err)
	}
	p.Process = cmd.Process
	go func() {
		_ = cmd.Wait()
		p.exitCode = cmd.ProcessState.ExitCode()
		close(p.exited)
	}()
	u.tb.Cleanup(p.Kill)
	return p
}

// Run runs a command, which must exit with status.
func (u *User) Run(status int, args ...string) *Process {
	u.tb.Helper()
	return u.Start("", args...).RequireExitCode(status)
}

// Wait returns the exit status.
func (p *Process) Wait() int {
	p.tb.Helper()
	select {
	case <-p.exited:
	case <-time.After(2 * time.Minute):
		p.tb.Fatalf("%v did not exit within 2 minutes:\n%s", p.args, p.Stderr())
	}
	return p.exitCode
}

// RequireExitCode waits for the command, which must exit with status.
func (p *Process) RequireExitCode(status int) *Process {
	p.tb.Helper()
	if got := p.Wait(); got != status {
		p.tb.Fatalf("%v exited with %d, expected %d:\n%.3000s\n%.3000s", p.args, got, status, p.Stdout(), p.Stderr())
	}
	return p
}

// Kill sends SIGKILL to the command and waits for it to exit.
func (p *Process) Kill() {
	_ = p.Process.Kill()
	<-p.exited
}

// Stdout returns the standard output so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns the standard error so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Get returns the value at a gjson path in the JSON on standard output.
func (p *Process) Get(path string) gjson.Result { return gjson.Get(p.Stdout(), path) }

// PluginPIDs returns the ids of the command's plugin processes.
func (p *Process) PluginPIDs() (pids []int) {
	var children []byte
	files, _ := filepath.Glob("/proc/" + strconv.Itoa(p.Pid) + "/task/*/children")
	for _, file := range files {
		content, _ := os.ReadFile(file) // the thread may have exited
		children = append(children, content...)
	}
	if files == nil {
		children, _ = exec.Command("pgrep", "-P", strconv.Itoa(p.Pid)).Output() // it fails if there are none
	}
	for field := range strings.FieldsSeq(string(children)) {
		pid, _ := strconv.Atoi(field)
		pids = append(pids, pid)
	}
	return pids
}

// Server is a running serve command.
type Server struct {
	*Process
	URL string
}

var listenURLPattern = regexp.MustCompile(`http://127\.0\.0\.1:\d+`)

// Serve starts serve on a free port, and returns once it listens.
func (u *User) Serve() Server {
	u.tb.Helper()
	s := Server{Process: u.Start("", "serve", "--listen", "127.0.0.1:0")}
	proctest.WaitUntil(u.tb, "serve to listen", func() bool {
		select {
		case <-s.exited:
			u.tb.Fatalf("serve exited:\n%s", s.Stderr())
		default:
		}
		s.URL = listenURLPattern.FindString(s.Stdout() + s.Stderr())
		return s.URL != ""
	})
	return s
}

// CreateAdminToken creates an administrator and returns an API token for that user.
func (u *User) CreateAdminToken() string {
	u.tb.Helper()
	u.Run(0, "user", "add", "tester", "--role", "admin")
	return strings.TrimSpace(u.Run(0, "token", "create", "tester").Stdout())
}

var client = http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

// SendRequest sends a request with a bearer token, and headers as name-value pairs.
func (s Server) SendRequest(ctx context.Context, method, path, token, body string, headers ...string) (status int, responseBody gjson.Result, err error) {
	request, err := http.NewRequestWithContext(ctx, method, s.URL+path, strings.NewReader(body))
	if err != nil {
		return 0, responseBody, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := client.Do(request)
	if err != nil {
		return 0, responseBody, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, gjson.Result{Type: gjson.JSON, Raw: string(text)}, err
}
