package e2e_test

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/clitest"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/modeltest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
)

func TestRun_RecoversFromFullDisk(t *testing.T) {
	for _, phase := range []string{"a write", "the model's turn"} {
		t.Run(phase, func(t *testing.T) {
			t.Parallel()
			u, blocker := clitest.New(t), newBarrier(t)
			server := mcptest.Start(t, blocker.wrapTool(saveTool))
			model := modeltest.Start(t, func(r modeltest.Request) modeltest.Reply {
				if phase != "a write" {
					blocker.wait()
				}
				return []modeltest.Reply{modeltest.Calls(newSaveCall(`{"slow":1}`)), {Text: "done"}}[r.Turn-1]
			})
			running := u.Start("", "run", u.WriteFile("w.yaml", model.Workflow(server.URL, "")), "--env", "development")
			setFileSizeLimit := func(bytes uint64) {
				if err := unix.Prlimit(running.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil); err != nil {
					t.Fatal(err)
				}
			}
			<-blocker.reached
			setFileSizeLimit(1)
			blocker.release()
			proctest.WaitUntil(t, "a commit to fail", func() bool { return strings.Contains(running.Stderr(), "free space") })
			setFileSizeLimit(unix.RLIM_INFINITY)
			running.Wait()
			check.Equal(t, "[output,calls.0.status]", u.Run(0, "resume", getOnlyRunID(u), "--json").Get("[output,calls.0.status]").Raw, `["done","succeeded"]`)
			check.Equal(t, "call count", len(server.Calls()), 1)
		})
	}
}
