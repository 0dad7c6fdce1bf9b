package clitest

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
)

// Terminal is a command whose standard input and error are a pseudo-terminal, whose output is captured as stderr.
type Terminal struct {
	*Process
	master *os.File
}

// StartOnTerminal starts a command with typeahead already in the terminal's input buffer.
func (u *User) StartOnTerminal(typeahead string, args ...string) Terminal {
	u.tb.Helper()
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	check.NoError(u.tb, err)
	u.tb.Cleanup(func() { _ = master.Close() })
	check.NoError(u.tb, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	ptyNumber, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	check.NoError(u.tb, err)
	tty, err := os.OpenFile(fmt.Sprint("/dev/pts/", ptyNumber), os.O_RDWR|unix.O_NOCTTY, 0)
	check.NoError(u.tb, err)
	defer tty.Close()
	_, err = master.WriteString(typeahead)
	check.NoError(u.tb, err)
	p := u.start(args, func(cmd *exec.Cmd, _ *Process) { cmd.Stdin, cmd.Stderr = tty, tty })
	go func() { _, _ = io.Copy(&p.stderr, master) }() // until the command closes its end
	return Terminal{p, master}
}

// RespondToPrompt writes keys to the terminal once its output contains prompt n times.
func (t Terminal) RespondToPrompt(prompt string, n int, keys string) {
	t.tb.Helper()
	proctest.WaitUntil(t.tb, "the terminal output contains "+prompt, func() bool { return strings.Count(t.Stderr(), prompt) >= n })
	if _, err := t.master.WriteString(keys); err != nil {
		t.tb.Fatal(err)
	}
}
