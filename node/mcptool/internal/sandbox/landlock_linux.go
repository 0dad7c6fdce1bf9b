package sandbox

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// minLandlockABI is the first version that restricts truncation, in Linux 6.2.
const minLandlockABI = 3

const fileAccess landlock.AccessFSSet = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSTruncate

// directoryAccess omits listing, which is left unrestricted so that a server can list the ancestors.
var directoryAccess = landlock.V3.HandledAccessFS &^ ll.AccessFSReadDir

// enforceLandlock restricts the calling thread. Landlock has no deny rule, and a directory's rights apply to its whole
// subtree. So the ancestors of a hidden directory get no rights, and each of their other entries gets all.
func (p *policy) enforceLandlock() error {
	rules := p.collectRules("/")
	for _, path := range p.Exposed {
		file, err := openExactPath(path)
		if err != nil {
			return err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return err
		}
		rules = append(rules, newAllowRule(getDescriptorPath(file), info))
	}
	ruleset, flags, err := landlock.Config{HandledAccessFS: directoryAccess}.NewRulesetFD(rules...)
	if err != nil {
		return err
	}
	defer unix.Close(ruleset)
	return os.NewSyscallError("landlock_restrict_self", ll.LandlockRestrictSelf(ruleset, flags))
}

// collectRules returns the rules that allow everything below ancestor except the hidden directories.
func (p *policy) collectRules(ancestor string) (rules []landlock.Rule) {
	paths := map[string]bool{}
	entries, _ := os.ReadDir(ancestor)
	for _, entry := range entries {
		paths[filepath.Join(ancestor, entry.Name())] = true
	}
	for _, path := range p.Pinned { // ancestor may be searchable but not readable, as /home often is
		if filepath.Dir(path) == ancestor {
			paths[path] = true
		}
	}
	for path := range paths {
		info, err := os.Lstat(path)
		switch {
		case err != nil, p.isHidden(path):
		case info.Mode()&fs.ModeSymlink != 0: // access depends on the target's own rule
		case p.isAncestor(path):
			rules = append(rules, p.collectRules(path)...)
		default:
			rules = append(rules, newAllowRule(path, info))
		}
	}
	return rules
}

func newAllowRule(path string, info fs.FileInfo) landlock.Rule {
	if info.IsDir() {
		return landlock.PathAccess(directoryAccess, path).IgnoreIfMissing()
	}
	return landlock.PathAccess(fileAccess, path).IgnoreIfMissing()
}

// createLandlockDirectories creates the standard directories that cmd could not create itself because their parent is
// an ancestor of a hidden directory. If the temporary directory is such an ancestor, it is replaced by one in parent.
func (p *policy) createLandlockDirectories(cmd *exec.Cmd, parent hiddenDirectory) error {
	variables := map[string]string{}
	for _, variable := range cmd.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		variables[name] = value
	}
	getDirectory := func(variable, defaultInHome string) string {
		return cmp.Or(variables[variable], variables["HOME"]+"/"+defaultInHome)
	}
	for _, directory := range []string{
		getDirectory("npm_config_cache", ".npm"),
		getDirectory("XDG_CACHE_HOME", ".cache") + "/uv",
		getDirectory("XDG_DATA_HOME", ".local/share") + "/uv",
		getDirectory("XDG_CONFIG_HOME", ".config"),
		getDirectory("XDG_STATE_HOME", ".local/state"),
	} {
		if variables["HOME"] != "" && filepath.IsAbs(directory) {
			p.createEntryInAncestor(directory)
		}
	}
	if temporary, err := filepath.EvalSymlinks(cmp.Or(variables["TMPDIR"], "/tmp")); err != nil || !p.isAncestor(temporary) {
		return nil //nolint:nilerr // a missing TMPDIR is unusable without the sandbox too
	}
	temporary, err := p.exposeDirectory(parent, filepath.Join(workspaceName, "tmp"), nil)
	if err != nil {
		return fmt.Errorf("creating a temporary directory: %w", err)
	}
	cmd.Env = append(cmd.Environ(), "TMPDIR="+temporary)
	return nil
}

// createEntryInAncestor creates the first missing component of directory, if its parent is an ancestor of a hidden
// directory. Errors are ignored: the server would get the same error, and may not need the directory.
func (p *policy) createEntryInAncestor(directory string) {
	for path := filepath.Clean(directory); path != "/"; path = filepath.Dir(path) {
		if parent, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
			if p.isAncestor(parent) {
				_ = os.Mkdir(path, 0o700)
			}
			return
		}
	}
}
