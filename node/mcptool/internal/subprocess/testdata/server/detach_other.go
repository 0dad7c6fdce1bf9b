//go:build !linux

package main

import "syscall"

var detachAttr *syscall.SysProcAttr
