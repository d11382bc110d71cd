package protocol

import (
	"runtime/debug"
	"strings"
)

// build is set by the linker, from git.
var build string

// Build names this build of turbod. A daemon serves only clients of its own build.
func Build() string {
	if build != "" {
		return build
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return "dev"
}
