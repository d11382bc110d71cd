package conflict

import (
	"bytes"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
)

// MayUnmount is a quick test that every payload or command passes whose Needs have Mounts.
func MayUnmount(work []byte) bool { return bytes.Contains(work, []byte("mount")) }

// Unmounts reports whether file is below one of the mount points.
func (n Needs) Unmounts(file string) bool {
	return slices.ContainsFunc(n.Mounts, func(point string) bool { return strings.HasPrefix(file+"/", point+"/") })
}

// unmounted returns the mount points that a shell command may let go of.
func unmounted(command, dir string) []string {
	if !MayUnmount([]byte(command)) {
		return nil
	}
	all := words(command)
	has := func(names ...string) bool {
		return slices.ContainsFunc(all, func(word string) bool { return slices.Contains(names, path.Base(word)) })
	}
	var paths []string
	if has("umount", "remount", "fusermount", "fusermount3", "systemd-umount", "systemd-mount") {
		for _, word := range all {
			paths = append(paths, resolve(word, directories(all, dir))...)
		}
	}
	if has("systemctl") && has("stop", "restart", "try-restart", "reload", "--now") {
		paths = append(paths, unitPaths(command)...)
	}
	return mountPoints(paths, unmountsAll(command))
}

func unmountsAll(command string) bool {
	return slices.ContainsFunc(simpleCommands(command), func(argv []string) bool {
		return slices.ContainsFunc(after(argv, "umount"), func(word string) bool {
			return word == "--all" || strings.HasPrefix(word, "-a")
		})
	})
}

// unitPaths returns the mount points of the systemd units that text names.
func unitPaths(text string) (paths []string) {
	escape := regexp.MustCompile(`\\+x[0-9a-f]{2}`)
	for _, unit := range regexp.MustCompile(`([\w:.\\-]+)\.mount\b`).FindAllStringSubmatch(text, -1) {
		paths = append(paths, escape.ReplaceAllStringFunc("/"+strings.ReplaceAll(unit[1], "-", "/"), func(code string) string {
			var char []byte
			_, _ = fmt.Sscanf(code[len(code)-2:], "%x", &char)
			return string(char)
		}))
	}
	return paths
}

// mountPoints takes paths of mount points or of their devices.
func mountPoints(paths []string, all bool) (points []string) {
	named := func(field string) bool {
		return slices.ContainsFunc(paths, func(word string) bool { return path.IsAbs(word) && path.Clean(word) == field })
	}
	table, _ := os.ReadFile(mountsFile)
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); len(fields) > 1 {
			point := strings.ReplaceAll(fields[1], `\040`, " ")
			if point != "/" && (all || named(point) || named(fields[0])) && !slices.Contains(points, point) {
				points = append(points, point)
			}
		}
	}
	return points
}
