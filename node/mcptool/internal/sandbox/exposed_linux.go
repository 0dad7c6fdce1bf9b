package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// workspaceName is the subdirectory that replaces a hidden directory as a server's working directory or home.
const workspaceName = "local-servers"

// exposeServerPaths keeps cmd working if its directory, home, caches or program are in a hidden directory.
//
// It does not follow symbolic links into a hidden directory, because a server can create such a link.
func (p *policy) exposeServerPaths(cmd *exec.Cmd, directories []hiddenDirectory) error {
	// An inherited working directory is incidental, so its contents are not exposed.
	isInherited := cmd.Dir == ""
	workingDirectory, _ := filepath.Abs(cmd.Dir)
	if isInherited {
		workingDirectory, _ = filepath.EvalSymlinks(workingDirectory)
	}
	if parent, relative, ok := findHiddenParent(workingDirectory, directories); ok {
		if isInherited {
			relative = ""
		}
		path, err := p.exposeDirectory(parent, relative, directories)
		if err != nil {
			return err
		}
		cmd.Dir = path
	}
	for _, variable := range cmd.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if parent, relative, ok := findHiddenParent(value, directories); ok && isDirectoryVariable(name) {
			path, err := p.exposeDirectory(parent, relative, directories)
			if err != nil {
				return fmt.Errorf("variable %s: %w", name, err)
			}
			cmd.Env = append(cmd.Environ(), name+"="+path)
		}
	}
	if parent, relative, ok := findHiddenParent(cmd.Path, directories); ok {
		// A program such as venv/bin/python needs its whole installation.
		installation, _, _ := strings.Cut(relative, "/")
		return p.exposePath(parent, installation, directories)
	}
	return nil
}

// isDirectoryVariable reports whether the variable name selects a home, cache or temporary directory.
func isDirectoryVariable(name string) bool {
	name = strings.ToUpper(name)
	return slices.Contains([]string{"HOME", "TMPDIR", "TMP", "TEMP", "NPM_CONFIG_CACHE"}, name) ||
		strings.HasSuffix(name, "_CACHE_DIR") || strings.HasPrefix(name, "XDG_") && strings.HasSuffix(name, "_HOME")
}

// findHiddenParent returns the innermost of directories that contains path, and path relative to it.
func findHiddenParent(path string, directories []hiddenDirectory) (parent hiddenDirectory, relative string, ok bool) {
	for _, directory := range directories {
		for _, prefix := range []string{directory.given, directory.resolved} {
			if suffix, found := cutDirectory(filepath.Clean(path), prefix); found && (!ok || len(suffix) < len(relative)) {
				parent, relative, ok = directory, suffix, true
			}
		}
	}
	return parent, relative, ok
}

// exposeDirectory creates and exposes the subdirectory relative of parent, or its workspace if relative is empty. It
// returns the absolute path.
func (p *policy) exposeDirectory(parent hiddenDirectory, relative string, directories []hiddenDirectory) (string, error) {
	if relative == "" {
		relative = workspaceName
	}
	path := filepath.Join(parent.resolved, relative)
	if err := os.MkdirAll(path, 0o700); err != nil {
		return "", err
	}
	if target, err := filepath.EvalSymlinks(path); err == nil && !p.isHidden(target) {
		return target, nil
	}
	return path, p.exposePath(parent, relative, directories)
}

func (p *policy) exposePath(parent hiddenDirectory, relative string, directories []hiddenDirectory) error {
	path := filepath.Join(parent.resolved, relative)
	if target, err := filepath.EvalSymlinks(path); err != nil {
		return err
	} else if target != path {
		return fmt.Errorf("%q is in the hidden directory %q and contains a symbolic link; use its target %q", path, parent.given, target)
	}
	for _, directory := range directories {
		if isWithin(directory.resolved, path) {
			return fmt.Errorf("%q contains the hidden directory %q", path, directory.given)
		}
	}
	if !slices.ContainsFunc(p.Exposed, func(exposed string) bool { return isWithin(path, exposed) }) {
		p.Exposed = append(slices.DeleteFunc(p.Exposed, func(exposed string) bool { return isWithin(exposed, path) }), path)
	}
	return nil
}
