package subprocess

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/mcpblock/mcpblock/internal/processenv"
	"github.com/mcpblock/mcpblock/node"
)

// buildCommand checks c and turns it into a command with a full path.
func buildCommand(c *node.Command) (*exec.Cmd, error) {
	if c.Dir != "" {
		if info, err := os.Stat(c.Dir); err != nil || !info.IsDir() {
			return nil, errors.New("its working directory does not exist or is not a directory; create it, or leave it unset")
		}
	}
	env := slices.DeleteFunc(processenv.Environ(), hasProxyPassword)
	searchPath := os.Getenv("PATH")
	for name, value := range c.Env {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(value, "\x00") {
			return nil, fmt.Errorf("%q cannot be an environment variable: its name is empty or contains \"=\", or it contains a NUL byte", name)
		}
		if name == "PATH" || runtime.GOOS == "windows" && strings.EqualFold(name, "PATH") {
			searchPath = value
		}
		env = append(env, name+"="+value)
	}
	path, err := findExecutable(c, searchPath)
	if err != nil {
		return nil, err
	}
	return &exec.Cmd{Path: path, Args: append([]string{path}, c.Args...), Env: env, Dir: c.Dir}, nil
}

// hasProxyPassword reports whether variable is a proxy URL with credentials, the only host secret that the base
// environment may contain. A server that needs it must set it in its own Env.
func hasProxyPassword(variable string) bool {
	name, value, _ := strings.Cut(variable, "=")
	return strings.HasSuffix(strings.ToUpper(name), "_PROXY") && strings.Contains(value, "@")
}

// findExecutable resolves c.Path in searchPath or, if it contains a separator, relative to c.Dir.
func findExecutable(c *node.Command, searchPath string) (string, error) {
	if filepath.Base(c.Path) != c.Path && c.Path != "" {
		path := c.Path
		if !filepath.IsAbs(path) {
			path, _ = filepath.Abs(filepath.Join(c.Dir, path))
		}
		found, err := exec.LookPath(path)
		switch {
		case err == nil:
			return found, nil
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, exec.ErrNotFound):
			return "", fmt.Errorf("the command %q does not exist%s", c.Path, shellHint(c.Path))
		default:
			return "", fmt.Errorf("the command %q is not an executable file; check its permissions", c.Path)
		}
	}
	for _, dir := range filepath.SplitList(searchPath) {
		if !filepath.IsAbs(dir) {
			continue
		}
		if found, err := exec.LookPath(filepath.Join(dir, c.Path)); err == nil {
			return found, nil
		}
	}
	return "", fmt.Errorf("the command %q is not on PATH; install it, or give its full path%s", c.Path, shellHint(c.Path))
}

func shellHint(path string) string {
	if strings.ContainsAny(path, " ~$") {
		return " (there is no shell: pass each argument separately, and expand ~ and variables yourself)"
	}
	return ""
}
