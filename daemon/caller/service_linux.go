package caller

import (
	"os"
	"strconv"
	"strings"
)

// Service returns the cgroup of the systemd service that process pid runs in, or "" if it is in
// a scope, such as a login session, or there is no systemd. When a service ends, systemd ends
// every process in that cgroup, however it has detached.
func Service(pid int) string {
	text, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cgroup")
	return serviceIn(string(text))
}

func serviceIn(cgroups string) string {
	for line := range strings.Lines(cgroups) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 || fields[1] != "" && fields[1] != "name=systemd" {
			continue
		}
		// The innermost unit counts: a user's own units are all inside user@UID.service.
		path := fields[2] + "/"
		if at := strings.LastIndex(path, ".service/"); at > strings.LastIndex(path, ".scope/") {
			return path[:at] + ".service"
		}
	}
	return ""
}
