package plugin_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/plugin"
)

// TestMain lets the test binary run as the plugin, or as a host that can be killed.
func TestMain(m *testing.M) {
	switch {
	case os.Getenv("BLOCK_PLUGIN") != "":
		plugin.Serve(new(testBlock))
	case os.Getenv("TEST_HOST_LOG") != "":
		runTestHost()
	default:
		m.Run()
	}
}

// testBlock is a block whose tools inspect, hang or crash its process.
type testBlock struct{ opened, closed atomic.Int64 }

type testParams struct {
	LogFile string        // a file that gets a line for each call and close
	Delay   time.Duration // of Attach, which ignores its context
}

func (*testBlock) Spec() node.Spec { return node.Spec{Type: "probe", SubBlock: true} }

func (*testBlock) Configure(context.Context, json.RawMessage) (node.Config, error) {
	return node.Config{Policy: node.DefaultPolicy(), Address: strconv.Itoa(os.Getpid())}, nil
}

func (b *testBlock) Attach(_ context.Context, a node.Attachment) (node.Session, node.Listing, error) {
	s := &testSession{block: b}
	if err := json.Unmarshal(a.Params, &s.testParams); err != nil {
		return nil, node.Listing{}, err
	}
	b.opened.Add(1) // before the delay, so that an Attach in progress counts as an open session
	time.Sleep(s.Delay)
	return s, node.Listing{}, nil
}

type testSession struct {
	testParams
	block *testBlock
}

func (s *testSession) appendLog(line string) {
	if file, err := os.OpenFile(s.LogFile, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600); err == nil {
		fmt.Fprintln(file, line)
		file.Close()
	}
}

func (*testSession) List(context.Context) (node.Listing, error) {
	tools := make([]node.Tool, 10_000)
	for i := range tools {
		tools[i] = node.Tool{Name: strconv.Itoa(i), Description: strings.Repeat("d", 1000), InputSchema: json.RawMessage(`{"type":"object"}`)}
	}
	return node.Listing{Tools: tools}, nil
}

func (s *testSession) Close(context.Context) error {
	s.block.closed.Add(1)
	s.appendLog("closed")
	return nil
}

var megabyte = strings.Repeat("X", 1<<20)

func (s *testSession) Call(ctx context.Context, call node.Call) (node.Result, error) {
	if s.LogFile != "" {
		s.appendLog(call.Tool)
	}
	switch call.Tool {
	case "echo":
		return node.TextResult(string(call.Arguments)), nil
	case "megabytes":
		n, err := strconv.Atoi(string(call.Arguments))
		var result node.Result
		for range n {
			result.Content = append(result.Content, node.Part{Type: node.TextPart, Text: megabyte})
		}
		return result, err
	case "sessions":
		return node.TextResult(fmt.Sprintf("%d opened, %d closed", s.block.opened.Load(), s.block.closed.Load())), nil
	case "environ":
		return node.TextResult(strings.Join(os.Environ(), "\n")), nil
	case "print":
		_, err := io.WriteString(os.Stdout, megabyte)
		return node.Result{}, err
	case "grandchild":
		cmd := exec.Command("sleep", "60")
		cmd.Stderr = os.Stderr
		if err := cmd.Start(); err != nil {
			return node.Result{}, err
		}
		return node.TextResult(strconv.Itoa(cmd.Process.Pid)), nil
	case "challenge":
		return node.Result{}, fmt.Errorf("wrapped: %w", &node.Error{Code: node.AuthFailed, Message: "no\xff", Unsent: true, Challenge: "Bearer"})
	case "wait":
		<-ctx.Done()
		s.appendLog("released")
		return node.Result{}, &node.Error{Code: node.Timeout, Message: "still connecting", Unsent: true}
	case "hang":
		select {}
	case "panic":
		panic("hunter2-hunter2")
	case "exit":
		os.Exit(3)
	}
	return node.Result{}, errors.New("no such tool")
}

func getTestExecutable(tb testing.TB) string {
	tb.Helper()
	path, err := os.Executable()
	if err != nil {
		tb.Fatal(err)
	}
	return path
}

func loadPlugin(tb testing.TB, path string, o plugin.Options) *plugin.Client {
	tb.Helper()
	c, err := plugin.Load(tb.Context(), path, o)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { c.Close() })
	return c
}

func (p testParams) attachment() node.Attachment {
	params, _ := json.Marshal(p)
	return node.Attachment{Params: params}
}

func attachSession(tb testing.TB, c *plugin.Client, p testParams) node.Session {
	tb.Helper()
	s, _, err := c.Attach(tb.Context(), p.attachment())
	if err != nil {
		tb.Fatal(err)
	}
	return s
}

func callTool(tb testing.TB, s node.Session, tool, arguments string) string {
	tb.Helper()
	result, err := s.Call(tb.Context(), node.Call{Tool: tool, Arguments: json.RawMessage(arguments)})
	if err != nil {
		tb.Fatal(err)
	}
	return result.Text()
}

func getPluginPID(tb testing.TB, c *plugin.Client) int {
	tb.Helper()
	config, err := c.Configure(tb.Context(), nil)
	if err != nil {
		tb.Error(err)
	}
	n, _ := strconv.Atoi(config.Address)
	return n
}

func readFile(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

// runTestHost loads the plugin, prints its process id, and echoes its own input through it.
func runTestHost() {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGTERM)
	ctx := context.Background()
	c, err := plugin.Load(ctx, os.Args[0], plugin.Options{})
	if err != nil {
		panic(err)
	}
	defer c.Close()
	config, _ := c.Configure(ctx, nil)
	s, _, err := c.Attach(ctx, testParams{LogFile: os.Getenv("TEST_HOST_LOG")}.attachment())
	if err != nil {
		panic(err)
	}
	fmt.Println(config.Address)
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		result, err := s.Call(ctx, node.Call{Tool: "echo", Arguments: lines.Bytes()})
		fmt.Println(result.Text(), err)
	}
}
