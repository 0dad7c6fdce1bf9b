package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const tmpfsFlags = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC

// newNamespaceAttributes returns the attributes of a process in a new user and mount namespace, with unchanged IDs.
// Root needs the user namespace too: it is what denies access to /proc/PID/environ and /proc/PID/root of the host.
func newNamespaceAttributes() (attributes *syscall.SysProcAttr, err error) {
	uid, gid := os.Geteuid(), os.Getegid()
	attributes = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN},
	}
	if uid != 0 {
		return attributes, nil
	}
	// Root keeps its access to other users' files only if their IDs are mapped.
	setgroups, _ := os.ReadFile("/proc/self/setgroups")
	attributes.GidMappingsEnableSetgroups = strings.TrimSpace(string(setgroups)) == "allow"
	if attributes.UidMappings, err = readIdentityMappings("/proc/self/uid_map"); err != nil {
		return nil, err
	}
	attributes.GidMappings, err = readIdentityMappings("/proc/self/gid_map")
	return attributes, err
}

// readIdentityMappings maps every ID that is valid according to the ID map file at path to itself.
func readIdentityMappings(path string) (mappings []syscall.SysProcIDMap, _ error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(string(content)) {
		var first, parentFirst, count uint32
		if _, err := fmt.Sscan(line, &first, &parentFirst, &count); err != nil {
			return nil, fmt.Errorf("parsing %s: %w", path, err)
		}
		size := int(min(uint(count), ^uint(0)>>1)) // int may have 32 bits
		mappings = append(mappings, syscall.SysProcIDMap{ContainerID: int(first), HostID: int(first), Size: size})
	}
	return mappings, nil
}

// mountOverHiddenDirectories covers each hidden directory with a read-only tmpfs that contains only the exposed paths.
func (p *policy) mountOverHiddenDirectories() error {
	workingDirectory, _ := syscall.Getwd()
	sources := make(map[string]*os.File, len(p.Exposed))
	for _, path := range p.Exposed {
		source, err := openExactPath(path)
		if err != nil {
			return err
		}
		defer source.Close()
		sources[path] = source
	}
	if err := p.pinEntries(p.Hidden[0]); err != nil {
		return err
	}
	for _, directory := range p.Hidden {
		if err := mountFileSystem("tmpfs", directory, tmpfsFlags); err != nil {
			return err
		}
	}
	for path, source := range sources {
		if err := createMountPoint(path, source); err != nil {
			return err
		}
		if err := mountFileSystem(getDescriptorPath(source), path, unix.MS_BIND|unix.MS_REC); err != nil {
			return err
		}
	}
	for _, directory := range p.Hidden {
		if err := mountFileSystem("", directory, unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY|tmpfsFlags); err != nil {
			return err
		}
	}
	if p.isHidden(workingDirectory) {
		return os.Chdir(workingDirectory) // the inherited reference bypasses the new mounts
	}
	return nil
}

// pinEntries makes each pinned entry a mount point, which the kernel refuses to rename or remove through any mount of
// the namespace. The mounts are made in a copy of the tree at stagingDirectory, which the caller then covers. In the
// visible tree they would make rename and link fail with EXDEV between, for example, ~/.cache and ~/.local.
func (p *policy) pinEntries(stagingDirectory string) error {
	if err := mountFileSystem("/", stagingDirectory, unix.MS_BIND|unix.MS_REC); err != nil {
		return err
	}
	for _, path := range slices.Backward(slices.Sorted(slices.Values(p.Pinned))) { // children first
		if err := pinEntry(stagingDirectory + path); err != nil {
			return err
		}
	}
	return nil
}

func pinEntry(path string) error {
	entry, err := os.OpenFile(path, unix.O_PATH|unix.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer entry.Close()
	if info, err := entry.Stat(); err == nil && info.IsDir() {
		return mountFileSystem("tmpfs", path, tmpfsFlags|unix.MS_RDONLY)
	}
	return mountFileSystem(os.DevNull, getDescriptorPath(entry), unix.MS_BIND) // mount would follow the link at path
}

// createMountPoint creates a directory or an empty file at path, to match the type of source.
func createMountPoint(path string, source *os.File) error {
	if info, err := source.Stat(); err == nil && info.IsDir() {
		return os.MkdirAll(path, 0o700)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, nil, 0o600)
}

// mountFileSystem mounts a tmpfs at target, unless flags select a bind mount of source or a remount.
func mountFileSystem(source, target string, flags uintptr) error {
	if err := unix.Mount(source, target, "tmpfs", flags, "mode=0755"); err != nil {
		return &fs.PathError{Op: "mount", Path: target, Err: err}
	}
	return nil
}

// openExactPath opens path with O_PATH. It fails if a component has been replaced by a symbolic link since [Prepare].
func openExactPath(path string) (*os.File, error) {
	file, err := os.OpenFile(path, unix.O_PATH, 0)
	if err != nil {
		return nil, err
	}
	if opened, _ := os.Readlink(getDescriptorPath(file)); opened != path {
		_ = file.Close()
		return nil, fmt.Errorf("%q now resolves to %q", path, opened)
	}
	return file, nil
}

func getDescriptorPath(file *os.File) string { return "/proc/self/fd/" + strconv.Itoa(int(file.Fd())) }
