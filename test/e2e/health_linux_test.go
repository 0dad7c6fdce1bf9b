package e2e_test

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/clitest"
)

func getHealthStatus(t *testing.T, host clitest.Server) int {
	t.Helper()
	status, _, err := host.SendRequest(t.Context(), http.MethodGet, "/healthz", "", "")
	check.NoError(t, err)
	return status
}

func TestHealth_ReportsFullFileSystem(t *testing.T) {
	t.Parallel()
	u := clitest.New(t)
	u.Home = t.TempDir()
	if err := unix.Mount("tmpfs", u.Home, "tmpfs", 0, "size=16m,mode=0700"); err != nil {
		t.Skipf("mounting a tmpfs failed: %v", err)
	}
	t.Cleanup(func() { check.NoError(t, unix.Unmount(u.Home, unix.MNT_DETACH)) })
	host, filler := u.Serve(), filepath.Join(u.Home, "filler")
	check.Equal(t, "status before", getHealthStatus(t, host), http.StatusOK)
	check.ErrorContains(t, os.WriteFile(filler, make([]byte, 16<<20), 0o600), "no space left")
	check.Equal(t, "status while full", getHealthStatus(t, host), http.StatusServiceUnavailable)
	check.NoError(t, os.Remove(filler))
	check.Equal(t, "status afterwards", getHealthStatus(t, host), http.StatusOK)
}

func TestHealth_ReportsFailedWriteUntilWritesSucceed(t *testing.T) {
	t.Parallel()
	u := clitest.New(t)
	token, host := u.CreateAdminToken(), u.Serve()
	setFileSizeLimit := func(bytes uint64) {
		check.NoError(t, unix.Prlimit(host.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
	}
	setFileSizeLimit(1)
	status, _, _ := host.SendRequest(t.Context(), http.MethodPost, "/api/v1/users", token, `{"name":"ann","role":"viewer"}`)
	check.Equal(t, "status of the write", status, http.StatusServiceUnavailable)
	check.Equal(t, "status at the limit", getHealthStatus(t, host), http.StatusServiceUnavailable)
	setFileSizeLimit(unix.RLIM_INFINITY)
	check.Equal(t, "status afterwards", getHealthStatus(t, host), http.StatusOK)
}
