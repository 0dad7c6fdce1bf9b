package pgtest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
)

// FindPgBouncer returns the path of the pgbouncer program, or "".
func FindPgBouncer() string {
	for _, name := range []string{"pgbouncer", "/usr/sbin/pgbouncer"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

// StartPgBouncer returns the URL of a PgBouncer in front of s, with settings such as "pool_mode = session". Without
// PgBouncer installed, it skips the test; in CI it fails it.
func (s *Server) StartPgBouncer(settings ...string) string {
	s.tb.Helper()
	requireInstalled(s.tb, "PgBouncer", FindPgBouncer())
	port := findFreePort(s.tb)
	configPath := filepath.Join(s.directory, fmt.Sprintf("pgbouncer-%d.ini", port))
	check.NoError(s.tb, os.WriteFile(configPath, fmt.Appendf(nil, `[databases]
postgres = host=127.0.0.1 port=%d user=test
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = any
%s
`, s.port, port, strings.Join(settings, "\n")), 0o644)) //nolint:gosec // another user must be able to read it
	cmd := s.newCommand(FindPgBouncer(), "--quiet", configPath)
	cmd.Stderr = s.tb.Output()
	check.NoError(s.tb, cmd.Start())
	s.tb.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	proctest.WaitUntil(s.tb, "PgBouncer to listen", func() bool {
		conn, err := net.Dial("tcp", fmt.Sprintf("127.0.0.1:%d", port))
		return err == nil && conn.Close() == nil
	})
	return formatURL(port, "postgres")
}
