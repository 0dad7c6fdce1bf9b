package cli

import "golang.org/x/sys/windows"

func flushInput(terminal uintptr) error {
	return windows.FlushConsoleInputBuffer(windows.Handle(terminal))
}
