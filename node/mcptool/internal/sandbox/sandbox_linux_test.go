package sandbox_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/node/mcptool/internal/sandbox"
)

const (
	helperName       = "sandbox-test-helper"
	vaultKey         = "test-vault-key"
	nobodyID         = 65534
	exitHelperFailed = 99
)

// TestMain acts as the helper process if argv is helperName, a policy and a command.
func TestMain(m *testing.M) {
	if os.Args[0] != helperName {
		os.Exit(m.Run())
	}
	err := sandbox.Enter(os.Args[1])
	if err == nil {
		err = syscall.Exec(os.Args[2], os.Args[2:], os.Environ())
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(exitHelperFailed)
}

// fixture is a home directory that contains the file notes.txt and a data directory.
type fixture struct {
	t                     *testing.T
	config                node.Sandbox
	home, data, directory string
	env                   []string
}

func forEachMechanism(t *testing.T, test func(*testing.T, *fixture)) {
	for _, mechanism := range []node.SandboxMechanism{node.SandboxNamespace, node.SandboxLandlock} {
		t.Run(string(mechanism), func(t *testing.T) { test(t, newFixture(t, mechanism)) })
	}
}

func newFixture(t *testing.T, mechanism node.SandboxMechanism) *fixture {
	if _, err := sandbox.Probe(mechanism); err != nil {
		t.Skip(err)
	}
	home := check.Must(filepath.EvalSymlinks(t.TempDir()))
	f := &fixture{t: t, home: home, data: filepath.Join(home, ".local/share/mcp block\xff"), directory: home}
	f.config = node.Sandbox{HiddenDirectories: []string{f.data}, Mechanism: mechanism}
	for _, path := range []string{f.data + "/vault.key", f.data + "/hosts/lock"} {
		f.writeFile(path, vaultKey)
	}
	for _, path := range []string{"notes.txt", "documents/report.txt", ".local/bin/tool"} {
		f.writeFile(filepath.Join(home, path), "text")
	}
	return f
}

func (f *fixture) writeFile(path, content string) {
	check.NoError(f.t, os.MkdirAll(filepath.Dir(path), 0o700))
	check.NoError(f.t, os.WriteFile(path, []byte(content), 0o700))
}

func (f *fixture) newCommand(args ...string) *exec.Cmd {
	env := append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + f.home, "DATA=" + f.data}, f.env...)
	return &exec.Cmd{Path: args[0], Args: args, Dir: f.directory, Env: env}
}

func (f *fixture) runCommand(args ...string) (string, error) {
	f.t.Helper()
	cmd := f.newCommand(args...)
	policy, err := sandbox.Prepare(cmd, f.config)
	check.NoError(f.t, err)
	cmd.Path, cmd.Args = "/proc/self/exe", append([]string{helperName, policy}, cmd.Args...)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil || cmd.ProcessState.ExitCode() == exitHelperFailed {
		f.t.Fatalf("entering the sandbox: %v: %s", err, output)
	}
	return string(output), err
}

func (f *fixture) assertAllowed(scripts ...string) {
	f.t.Helper()
	for _, script := range scripts {
		if output, err := f.runCommand("/bin/sh", "-ec", script); err != nil {
			f.t.Errorf("%s: %v: %s", script, err, output)
		}
	}
}

// assertDenied checks that each script fails, and that the data directory is unchanged.
func (f *fixture) assertDenied(scripts ...string) {
	f.t.Helper()
	for _, script := range scripts {
		output, err := f.runCommand("/bin/sh", "-ec", script)
		if exitError, ok := errors.AsType[*exec.ExitError](err); !ok || exitError.ExitCode() == 127 || strings.Contains(output, vaultKey) {
			f.t.Errorf("%s: got %v and %q, expected a denial", script, err, output)
		}
		if content, err := os.ReadFile(f.data + "/vault.key"); string(content) != vaultKey {
			f.t.Fatalf("after %s, vault.key contains %q: %v", script, content, err)
		}
	}
}

func TestSandbox_DeniesHiddenDirectory(t *testing.T) {
	forEachMechanism(t, func(t *testing.T, f *fixture) {
		check.NoError(t, os.Symlink(f.data, f.home+"/shortcut"))
		f.assertDenied(
			`cat "$DATA/vault.key"`, `cat "$DATA/hosts/lock"`, `cat shortcut/vault.key`,
			`echo changed > "$DATA/vault.key"`, `truncate -s 0 "$DATA/vault.key"`, `rm "$DATA/vault.key"`,
			`echo new > "$DATA/mcpblock.db-wal"`, `ln "$DATA/vault.key" documents/key`, `mv "$DATA/vault.key" documents`,
		)
	})
}

func TestSandbox_DeniesRenamingPathToHiddenDirectory(t *testing.T) {
	forEachMechanism(t, func(t *testing.T, f *fixture) {
		check.NoError(t, os.Mkdir(f.home+"/links", 0o700))
		check.NoError(t, os.Symlink("../.local", f.home+"/links/local"))
		f.config.HiddenDirectories[0] = filepath.Join(f.home, "links/local/share", filepath.Base(f.data))
		f.assertDenied(`mv "$DATA" "$DATA.moved"`, `mv .local/share .local/moved`, `mv .local moved`, `mv "$HOME" "$HOME.moved"`)
		f.assertDenied(`rm links/local`, `mv links moved`, `cat links/local/share/*/vault.key`)
		f.assertAllowed(`cat links/local/bin/tool`)
	})
}

func TestSandbox_DeniesEnvironmentOfOtherProcesses(t *testing.T) {
	forEachMechanism(t, func(t *testing.T, f *fixture) {
		host := exec.Command("cat")
		host.Env = []string{"MCPBLOCK_VAULT_KEY=" + vaultKey}
		stdin := check.Must(host.StdinPipe())
		check.NoError(t, host.Start())
		defer func() { check.NoError(t, errors.Join(stdin.Close(), host.Wait())) }()

		scripts := []string{fmt.Sprintf("cat /proc/%d/environ", host.Process.Pid), fmt.Sprintf(`cat "/proc/%d/root$DATA/vault.key"`, host.Process.Pid)}
		f.assertDenied(scripts...)
		f.assertAllowed("cat /proc/self/environ")
		f.config.Mechanism = node.SandboxNone
		f.assertAllowed(scripts...)
	})
}

func TestSandbox_KeepsIdentityAndDropsAdministrativeCapabilities(t *testing.T) {
	forEachMechanism(t, func(_ *testing.T, f *fixture) {
		const sysModuleRawIOPtraceAdminPerfmon = 1<<16 | 1<<17 | 1<<19 | 1<<21 | 1<<38
		f.assertAllowed(
			fmt.Sprintf(`test "$(id -u):$(id -g)" = %d:%d`, os.Getuid(), os.Getgid()),
			fmt.Sprintf(`test $((0x$(sed -n 's/^CapPrm:\s*//p' /proc/self/status) & %d)) = 0`, int64(sysModuleRawIOPtraceAdminPerfmon)),
		)
		if os.Getuid() == 0 && os.Chown(f.home+"/notes.txt", nobodyID, nobodyID) == nil {
			f.assertAllowed("cat notes.txt")
		}
	})
}

func TestSandbox_AllowsOtherFiles(t *testing.T) {
	forEachMechanism(t, func(_ *testing.T, f *fixture) {
		f.assertAllowed(
			`ls . .local /`, `cat notes.txt`, `echo more >> notes.txt`, `mkdir documents/new; echo text > documents/new/file`,
			`ln documents/report.txt .local/bin/link`, `rm -r documents/new`, `file=$(mktemp); echo text > "$file"; rm "$file"`,
			`mkdir -p .npm/_npx .cache/uv/archive .local/share/uv/tools`,
		)
		const createInAncestors = `echo text > new.txt; mkdir .local/share/new; mv new.txt .local/share/new`
		if f.config.Mechanism == node.SandboxNamespace {
			f.assertAllowed(createInAncestors)
		} else {
			f.assertDenied(createInAncestors) // the documented limit
		}
	})
}

func TestSandbox_ExposesServerDirectoriesInHiddenDirectory(t *testing.T) {
	forEachMechanism(t, func(t *testing.T, f *fixture) {
		f.writeFile(f.data+"/work/project/input.txt", "text")
		f.directory, f.env = f.data+"/work/project", []string{"UV_CACHE_DIR=" + f.data + "/cache/uv"}
		f.assertAllowed(`cp input.txt output.txt; cp input.txt "$UV_CACHE_DIR"`)
		f.assertDenied(`cat ../../vault.key`)
		for _, path := range []string{"/work/project/output.txt", "/cache/uv/input.txt"} {
			check.NoError(t, check.ErrorOf(os.Stat(f.data+path)))
		}

		f.writeFile(f.data+"/venv/library.txt", "library")
		f.writeFile(f.data+"/venv/bin/server", "#!/bin/sh\ncat \"$DATA/venv/library.txt\" \"$DATA/vault.key\"")
		f.writeFile(f.data+"/server", "#!/bin/sh\necho library; cat \"$DATA/vault.key\"")
		for _, program := range []string{"/venv/bin/server", "/server"} {
			output, _ := f.runCommand(f.data + program)
			check.Equal(t, program+" ran", strings.HasPrefix(output, "library"), true)
			check.NotContains(t, output, vaultKey)
		}
	})
}

func TestSandbox_ReplacesHiddenWorkingDirectoryAndHome(t *testing.T) {
	forEachMechanism(t, func(t *testing.T, f *fixture) {
		t.Chdir(f.data + "/hosts")
		f.env = []string{"HOME=" + f.data}
		for _, f.directory = range []string{f.data, ""} {
			f.assertAllowed(`echo text > output.txt; mkdir -p ~/.npm; cp output.txt ~/.npm`)
			f.assertDenied(`cat vault.key`, `cat lock`, `cat ../vault.key`, `cat ~/vault.key`)
			check.NoError(t, os.Remove(f.data+"/local-servers/.npm/output.txt"))
		}
	})
}

func TestSandbox_DeniesHiddenDirectoryThroughLinkedWorkingDirectory(t *testing.T) {
	forEachMechanism(t, func(t *testing.T, f *fixture) {
		f.directory = f.home + "/shortcut"
		check.NoError(t, os.Symlink(f.data, f.directory))
		f.assertDenied(`cat vault.key`)
	})
}

func TestSandbox_DeniesHiddenDirectoryThroughBindMount(t *testing.T) {
	if os.Getenv("SANDBOX_TEST_MOUNTS") == "" {
		if _, err := sandbox.Probe(node.SandboxNamespace); err != nil {
			t.Skip(err)
		}
		rerunTests(t, "^"+t.Name()+"$", &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}, "SANDBOX_TEST_MOUNTS=1")
		return
	}
	forEachMechanism(t, func(t *testing.T, f *fixture) {
		alias := t.TempDir()
		check.NoError(t, syscall.Mount(f.home+"/.local", alias, "", syscall.MS_BIND, ""))
		defer func() { check.NoError(t, syscall.Unmount(alias, syscall.MNT_DETACH)) }()
		f.env = []string{"ALIAS=" + alias}
		f.assertDenied(`cat "$ALIAS"/share/*/vault.key`, `cat "$DATA/vault.key"`)
		f.assertAllowed(`cat "$ALIAS/bin/tool"`)
	})
}

func TestProbe_FallsBackToLandlock(t *testing.T) {
	if os.Getenv("SANDBOX_TEST_FALLBACK") == "" {
		f := newFixture(t, node.SandboxLandlock) // a Landlock domain forbids mounts
		f.env = []string{"SANDBOX_TEST_FALLBACK=1"}
		output, err := f.runCommand(check.Must(os.Executable()), "-test.v", "-test.run=^"+t.Name()+"$")
		check.Contains(t, output, "--- PASS")
		check.NoError(t, err)
		return
	}
	status := check.Must(sandbox.Probe(""))
	check.Equal(t, "mechanism", status.Mechanism, node.SandboxLandlock)
	check.Contains(t, status.Reason, "namespace: ")
	check.ErrorContains(t, check.ErrorOf(sandbox.Probe(node.SandboxNamespace)), `"namespace" is unavailable`)
}

func TestPrepare_RejectsInvalidConfiguration(t *testing.T) {
	forEachMechanism(t, func(t *testing.T, f *fixture) {
		assertRejected := func(expected string, hidden ...string) {
			t.Helper()
			_, err := sandbox.Prepare(f.newCommand("/bin/sh"), node.Sandbox{HiddenDirectories: hidden, Mechanism: f.config.Mechanism})
			check.ErrorContains(t, err, expected)
		}
		assertRejected("cannot be resolved", f.home+"/absent")
		for _, path := range []string{".", "/", f.home + "/notes.txt"} {
			assertRejected("must be the absolute path of a directory", path)
		}
		f.directory = f.data + "/work"
		check.NoError(t, os.Symlink("hosts", f.directory))
		assertRejected("symbolic link", f.data)
		f.directory = f.home + "/.local"
		assertRejected("contains the hidden directory", f.home, f.data)
	})
	check.ErrorContains(t, check.ErrorOf(sandbox.Probe("chroot")), `"chroot" is unknown`)
}

func TestUnprivilegedUser(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("the other tests already run as an unprivileged user")
	}
	rerunTests(t, "^TestSandbox_", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobodyID, Gid: nobodyID}}, "TMPDIR=/tmp")
}

// rerunTests runs the tests that match pattern in a process with attributes and additional variables.
func rerunTests(t *testing.T, pattern string, attributes *syscall.SysProcAttr, variables ...string) {
	cmd := exec.Command("/proc/self/exe", "-test.v", "-test.run="+pattern)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = "/", append(os.Environ(), variables...), attributes
	output, err := cmd.CombinedOutput()
	switch {
	case cmd.ProcessState == nil:
		t.Skipf("the process cannot be started: %v", err)
	case err != nil:
		t.Fatalf("%v:\n%s", err, output)
	case strings.Contains(string(output), "--- SKIP"):
		t.Skipf("some tests were skipped:\n%s", output)
	}
}
