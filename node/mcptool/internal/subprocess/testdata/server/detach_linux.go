package main

import "syscall"

var detachAttr = &syscall.SysProcAttr{Setsid: true}
