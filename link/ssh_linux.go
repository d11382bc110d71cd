package link

import (
	"os"
	"strings"
	"syscall"
	"time"
)

func inodeTimes(info os.FileInfo) (inode uint64, accessed, changed time.Time) {
	stat := info.Sys().(*syscall.Stat_t)
	return stat.Ino, time.Unix(stat.Atim.Unix()), time.Unix(stat.Ctim.Unix())
}

// clientsOf counts the connections to a master's socket. It returns -1 if it cannot see them.
// The kernel knows the socket by the name with a random suffix under which ssh made it.
func clientsOf(path string) int {
	table, _ := os.ReadFile("/proc/net/unix")
	sockets := 0
	for line := range strings.Lines(string(table)) {
		if strings.Contains(line, " "+path+".") {
			sockets++
		}
	}
	return sockets - 1 // one listens
}
