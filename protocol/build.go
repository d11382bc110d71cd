package protocol

import (
	"runtime/debug"
	"strconv"
	"strings"
)

// build is set by the linker, from packaging/version.
var build string

// Build names this build of turbod. A daemon serves only clients of its own build.
func Build() string {
	if build != "" {
		return build
	}
	var module string
	if info, ok := debug.ReadBuildInfo(); ok {
		module = info.Main.Version
	}
	return fromModuleVersion(module)
}

// fromModuleVersion spells the version that Go gives a plain "go install" as
// packaging/version would.
func fromModuleVersion(module string) string {
	version, known := strings.CutPrefix(module, "v")
	if !known {
		return "0.0.0+unknown"
	}
	base, dirty := strings.CutSuffix(version, "+dirty")
	parts := strings.Split(base, "-")
	if len(parts) != 3 {
		return version
	}
	// A pseudo-version: 0.0.0-TIME-HASH, or NEXT-0.TIME-HASH after a tag.
	release, commit := parts[0], parts[2]
	time, tagged := strings.CutPrefix(parts[1], "0.")
	if dot := strings.LastIndexByte(release, '.') + 1; tagged {
		patch, _ := strconv.Atoi(release[dot:])
		release = release[:dot] + strconv.Itoa(patch-1)
	}
	if dirty {
		commit += ".dirty"
	}
	return release + "+" + time + ".g" + commit
}
