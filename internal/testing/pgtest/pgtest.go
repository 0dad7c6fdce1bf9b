// Package pgtest starts a real Postgres server for a test.
package pgtest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
)

// Start returns the URL of a new, empty server that lasts until the test
// ends. Without Postgres installed, it skips the test; in CI it fails it.
func Start(tb testing.TB) string {
	tb.Helper()
	return StartServer(tb).URL("postgres")
}

// Server is a running Postgres server.
type Server struct {
	tb            testing.TB
	directory     string
	port          int
	commandPrefix []string
}

// StartServer is [Start] for a test that also controls the server.
func StartServer(tb testing.TB) *Server {
	tb.Helper()
	requireInstalled(tb, "Postgres", FindBinDirectory())
	dir, err := os.MkdirTemp("", "pgtest") //nolint:usetesting // another user must be able to access it
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = os.RemoveAll(dir) })
	s := &Server{tb: tb, directory: dir, port: findFreePort(tb), commandPrefix: prepareUnprivileged(tb, dir)}
	s.RunProgram("initdb", "--no-sync", "--auth=trust", "--username=test", "--encoding=UTF8", "--locale=C")
	s.start()
	tb.Cleanup(func() { s.RunProgram("pg_ctl", "stop", "--mode=immediate") })
	return s
}

func requireInstalled(tb testing.TB, name, path string) {
	tb.Helper()
	if path == "" && os.Getenv("CI") != "" {
		tb.Fatal(name + " is not installed")
	} else if path == "" {
		tb.Skip(name + " is not installed")
	}
}

// URL returns the URL of a database on s.
func (s *Server) URL(database string) string { return formatURL(s.port, database) }

func formatURL(port int, database string) string {
	return fmt.Sprintf("postgres://test@127.0.0.1:%d/%s?sslmode=disable", port, database)
}

func (s *Server) newCommand(path string, args ...string) *exec.Cmd {
	argv := slices.Concat(s.commandPrefix, []string{path}, args)
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = s.directory
	cmd.Env = append(os.Environ(), "PGDATA="+filepath.Join(s.directory, "data"), "PGHOST=127.0.0.1", "PGPORT="+strconv.Itoa(s.port), "PGUSER=test", "PGDATABASE=postgres")
	return cmd
}

// RunProgram runs a Postgres program, such as pg_dump, on s and in its temporary directory.
func (s *Server) RunProgram(program string, args ...string) {
	s.tb.Helper()
	if output, err := s.newCommand(filepath.Join(FindBinDirectory(), program), args...).CombinedOutput(); err != nil {
		s.tb.Fatalf("%s: %v\n%s", program, err, output)
	}
}

func (s *Server) start() {
	s.tb.Helper()
	s.RunProgram("pg_ctl", "start", "--wait", "--log", "log",
		"-o", fmt.Sprintf("-c listen_addresses=127.0.0.1 -c port=%d -c unix_socket_directories= -c restore_command=false", s.port))
}

// Crash stops s without a checkpoint, and starts it again.
func (s *Server) Crash() {
	s.tb.Helper()
	s.RunProgram("pg_ctl", "stop", "--mode=immediate")
	s.start()
}

// TakeBaseBackup copies the files of s, for [Server.RestoreBaseBackup].
func (s *Server) TakeBaseBackup() {
	s.tb.Helper()
	s.RunProgram("pg_basebackup", "--pgdata=base", "--checkpoint=fast", "--no-sync", "--no-manifest")
}

// RestoreBaseBackup replaces s with its base backup, at the same port. With archiveRecovery it starts a new timeline,
// as point-in-time recovery does; without, it is a rollback to a disk snapshot.
func (s *Server) RestoreBaseBackup(archiveRecovery bool) {
	s.tb.Helper()
	s.RunProgram("pg_ctl", "stop", "--mode=immediate")
	data := filepath.Join(s.directory, "data")
	check.NoError(s.tb, os.RemoveAll(data))
	check.NoError(s.tb, os.Rename(filepath.Join(s.directory, "base"), data))
	if archiveRecovery {
		check.NoError(s.tb, s.newCommand("touch", filepath.Join(data, "recovery.signal")).Run())
	}
	s.start()
	proctest.WaitUntil(s.tb, "recovery to end", func() bool {
		return s.newCommand(filepath.Join(FindBinDirectory(), "psql"), "--command=SELECT pg_current_wal_lsn()").Run() == nil
	})
}

// FindBinDirectory returns the directory of the Postgres binaries, or "".
func FindBinDirectory() string {
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(debian) > 0 {
		return filepath.Dir(debian[len(debian)-1])
	}
	if initdb, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(initdb)
	}
	return ""
}

// prepareUnprivileged returns a command prefix that drops privileges, since Postgres does not run as root.
func prepareUnprivileged(tb testing.TB, dir string) []string {
	tb.Helper()
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		tb.Fatal(err)
	}
	uid, _ := strconv.Atoi(nobody.Uid)
	if err := os.Chown(dir, uid, -1); err != nil {
		tb.Fatal(err)
	}
	return []string{"setpriv", "--reuid=" + nobody.Uid, "--regid=" + nobody.Gid, "--clear-groups"}
}

func findFreePort(tb testing.TB) int {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}
