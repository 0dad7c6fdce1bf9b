package cli

import (
	"cmp"
	"runtime/debug"
)

// release is set by the linker when the Makefile builds.
var release string

func getVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(release, info.Main.Version)
	}
	return release
}
