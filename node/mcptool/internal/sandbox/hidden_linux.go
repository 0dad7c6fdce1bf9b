package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
)

// hiddenDirectory is an element of [node.Sandbox.HiddenDirectories], as given and with its symbolic links resolved.
type hiddenDirectory struct{ given, resolved string }

// hideDirectories sets p.Hidden and p.Pinned.
func (p *policy) hideDirectories(paths []string) ([]hiddenDirectory, error) {
	mounts, err := mountinfo.GetMounts(nil)
	if err != nil {
		return nil, fmt.Errorf("listing the mounts for the sandbox: %w", err)
	}
	var directories []hiddenDirectory
	var hidden []string
	for _, path := range paths {
		resolved, err := filepath.EvalSymlinks(path)
		if err != nil {
			return nil, fmt.Errorf("the hidden directory %q cannot be resolved: %w", path, err)
		}
		info, err := os.Stat(resolved)
		if err != nil || !info.IsDir() || !filepath.IsAbs(path) || resolved == "/" {
			return nil, fmt.Errorf("the hidden directory %q must be the absolute path of a directory other than /", path)
		}
		directories = append(directories, hiddenDirectory{filepath.Clean(path), resolved})
		aliases := findMountAliases(resolved, info, mounts)
		hidden = append(append(hidden, resolved), aliases...)
		for _, name := range append(aliases, path) {
			p.pinPath(name)
		}
	}
	slices.Sort(hidden) // parents first
	for _, path := range hidden {
		if !p.isHidden(path) {
			p.Hidden = append(p.Hidden, path)
		}
	}
	return directories, nil
}

// pinPath adds each directory entry that the kernel traverses to resolve path to p.Pinned.
func (p *policy) pinPath(path string) {
	current := "/"
	for component := range strings.SplitSeq(path, "/") {
		parent := current
		if current = filepath.Join(parent, component); current == "/" {
			continue
		}
		isNew := !slices.Contains(p.Pinned, current)
		if isNew {
			p.Pinned = append(p.Pinned, current)
		}
		target, err := os.Readlink(current)
		if err != nil {
			continue
		}
		if !filepath.IsAbs(target) {
			target = parent + "/" + target
		}
		if isNew {
			p.pinPath(target)
		}
		current, _ = filepath.EvalSymlinks(current)
	}
}

// findMountAliases returns the other paths at which bind mounts show directory, whose metadata is info.
func findMountAliases(directory string, info fs.FileInfo, mounts []*mountinfo.Info) (aliases []string) {
	for _, own := range mounts {
		relative, ok := cutDirectory(directory, own.Mountpoint)
		if !ok {
			continue
		}
		for _, other := range mounts {
			suffix, ok := cutDirectory(filepath.Join(own.Root, relative), other.Root)
			if !ok || other == own || other.Major != own.Major || other.Minor != own.Minor {
				continue
			}
			alias := filepath.Join(other.Mountpoint, suffix)
			if aliasInfo, err := os.Lstat(alias); err == nil && os.SameFile(info, aliasInfo) {
				aliases = append(aliases, alias)
			}
		}
	}
	return aliases
}

// isHidden reports whether path is a hidden directory or is below one.
func (p *policy) isHidden(path string) bool {
	return slices.ContainsFunc(p.Hidden, func(hidden string) bool { return isWithin(path, hidden) })
}

// isAncestor reports whether directory contains a hidden directory, or a symbolic link that leads to one.
func (p *policy) isAncestor(directory string) bool {
	return slices.ContainsFunc(p.Pinned, func(pinned string) bool { return pinned != directory && isWithin(pinned, directory) })
}

// cutDirectory returns path relative to directory, which is "" if they are equal. ok is false if path is outside
// directory. Both must be clean.
func cutDirectory(path, directory string) (relative string, ok bool) {
	if path == directory {
		return "", true
	}
	return strings.CutPrefix(path, strings.TrimSuffix(directory, "/")+"/")
}

func isWithin(path, directory string) bool {
	_, ok := cutDirectory(path, directory)
	return ok
}
