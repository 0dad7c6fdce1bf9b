// Package testbin builds this module's programs for tests that run them.
package testbin

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// initialDirectory is the directory of the package under test, even after a test changes directory.
var initialDirectory, _ = os.Getwd()

// Root returns the root directory of the checkout.
func Root() string {
	for dir := initialDirectory; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	panic("testbin: no go.mod above " + initialDirectory)
}

// BuildPlugin returns the path of the MCP Tool plugin.
func BuildPlugin(tb testing.TB) string {
	tb.Helper()
	return buildBinary(tb, "product", "./plugin/cmd/mcpblock-mcp-tool")
}

// BuildHost returns the path of the mcpblock binary, which has the plugin in the same directory.
func BuildHost(tb testing.TB) string {
	tb.Helper()
	BuildPlugin(tb)
	return buildBinary(tb, "product", "./host/cmd/mcpblock")
}

// BuildProgram returns the path of any other main package, such as
// "./examples/helpdesk", in a directory of its own.
func BuildProgram(tb testing.TB, pkg string) string {
	tb.Helper()
	return buildBinary(tb, path.Base(pkg), pkg)
}

var builds sync.Map // package to func() (string, error)

// buildBinary keeps binaries in the checkout, so that test packages share one link.
func buildBinary(tb testing.TB, outputDirectory, pkg string) string {
	tb.Helper()
	once, _ := builds.LoadOrStore(pkg, sync.OnceValues(func() (string, error) {
		dir := filepath.Join(Root(), ".tools", "testbin", outputDirectory)
		if err := os.MkdirAll(dir, 0o750); err != nil {
			return "", err
		}
		lock := flock.New(dir + ".lock")
		if err := lock.Lock(); err != nil {
			return "", err
		}
		defer lock.Close()
		cmd := exec.Command("go", "build", "-ldflags=-s -w", "-o", dir+string(filepath.Separator), pkg)
		cmd.Dir = Root()
		if out, err := cmd.CombinedOutput(); err != nil {
			return "", fmt.Errorf("%w\n%s", err, out)
		}
		return exec.LookPath(filepath.Join(dir, path.Base(pkg)))
	}))
	binary, err := once.(func() (string, error))()
	if err != nil {
		tb.Fatalf("building %s: %v", pkg, err)
	}
	return binary
}
