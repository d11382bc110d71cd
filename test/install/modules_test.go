package install

import (
	_ "embed"
	"strconv"
	"strings"

	"turbod/test/harness"
)

//go:embed testdata/meet.py
var meetSource string

// meet is a call that lasts until the test lets it end. Like an SDK, its helper reads a credential
// when it is imported.
var meet = harness.Module{
	Name:   "meet",
	Source: meetSource,
	Utils:  map[string]string{"credentials.py": "import os\nTOKEN = os.environ.get('API_TOKEN')\n"},
}

// announced waits for a call of meet to write this file, and returns the module's pid.
func announced(s *harness.Sandbox, file string) (pid int) {
	s.WaitFor("a module to write "+file, func() bool {
		pid, _ = strconv.Atoi(strings.TrimSpace(s.Read(file)))
		return pid != 0
	})
	return pid
}
