package subprocess

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// processTree is a server and its descendants, in a job object. The system ends them
// all when the job's handle is closed, as it is when this process dies.
type processTree struct {
	cmd      *exec.Cmd
	closeJob func()
	forced   atomic.Bool
}

// assignSelfToJob puts this process in a job object, which covers a server until it is assigned to its own job.
var assignSelfToJob = sync.OnceValue(func() error {
	_, err := newJob(windows.CurrentProcess())
	return err
})

var resumeProcess = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")

// startTree starts cmd suspended, so that it can start nothing outside its job. Windows has no sandbox policy.
func startTree(cmd *exec.Cmd, _ string) (*processTree, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NO_WINDOW}
	if err := errors.Join(assignSelfToJob(), wrapBatchFile(cmd)); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	job, err := assignJobAndResume(cmd.Process.Pid)
	if err != nil {
		_, _ = cmd.Process.Kill(), cmd.Wait()
		return nil, fmt.Errorf("assigning the process to a job object: %w", err)
	}
	return &processTree{cmd: cmd, closeJob: sync.OnceFunc(func() { _ = windows.CloseHandle(job) })}, nil
}

// assignJobAndResume assigns the suspended process pid to a new job object and resumes it.
func assignJobAndResume(pid int) (windows.Handle, error) {
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE|windows.PROCESS_SUSPEND_RESUME, false, uint32(pid))
	if err != nil {
		return 0, err
	}
	defer windows.CloseHandle(process)
	job, err := newJob(process)
	if err != nil {
		return 0, err
	}
	if status, _, _ := resumeProcess.Call(uintptr(process)); status != 0 {
		return 0, errors.Join(windows.NTStatus(status), windows.CloseHandle(job))
	}
	return job, nil
}

func newJob(member windows.Handle) (windows.Handle, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	limits := new(windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION)
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	var pinned runtime.Pinner // the call takes the address as a plain number
	pinned.Pin(limits)
	defer pinned.Unpin()
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(limits)), uint32(unsafe.Sizeof(*limits)))
	if err == nil {
		err = windows.AssignProcessToJobObject(job, member)
	}
	if err != nil {
		return 0, errors.Join(err, windows.CloseHandle(job))
	}
	return job, nil
}

// wrapBatchFile rewrites cmd to run under cmd.exe if it is a batch file, such as npx. cmd.exe parses the command line
// again: quoting makes every character literal except those rejected here.
func wrapBatchFile(cmd *exec.Cmd) error {
	if ext := strings.ToLower(filepath.Ext(cmd.Path)); ext != ".cmd" && ext != ".bat" {
		return nil
	}
	quoted := make([]string, len(cmd.Args))
	for i, arg := range cmd.Args {
		if strings.ContainsAny(arg, "\"%\r\n") {
			return fmt.Errorf("argument %d contains a quote, a percent sign or a line break, which the batch file %s cannot be given safely; pass it in a variable, or name the program that the file starts", i, filepath.Base(cmd.Path))
		}
		trailing := arg[len(strings.TrimRight(arg, `\`)):] // doubled, or the last would escape the quote
		quoted[i] = `"` + arg + trailing + `"`
	}
	system, err := windows.GetSystemDirectory()
	cmd.Path = filepath.Join(system, "cmd.exe")
	cmd.SysProcAttr.CmdLine = `cmd.exe /d /v:off /s /c "` + strings.Join(quoted, " ") + `"`
	return err
}

// startTermination starts terminating the tree.
func (t *processTree) startTermination() {
	time.AfterFunc(stdinGracePeriod, func() {
		t.forced.Store(true)
		t.closeJob()
	})
}

// waitForExit terminates the tree once the server has exited. It returns the server's exit status, or "" if it was
// terminated.
func (t *processTree) waitForExit() string {
	defer t.closeJob()
	_ = t.cmd.Wait()
	if t.forced.Load() {
		return ""
	}
	return t.cmd.ProcessState.String()
}
