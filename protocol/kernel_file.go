package protocol

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// ReadKernelFile returns the trimmed text of a file in /proc or /sys, or "". It uses no os.File, which
// needs descriptors that a starved client may lack.
func ReadKernelFile(path string) string {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer func() { _ = unix.Close(fd) }()
	for text := make([]byte, 0, 2048); ; text = slices.Grow(text, len(text)) {
		n, _ := unix.Read(fd, text[len(text):cap(text)])
		if text = text[:len(text)+max(n, 0)]; len(text) < cap(text) {
			return strings.TrimSpace(string(text))
		}
	}
}
