package caller

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheInnermostUnitIsTheService(t *testing.T) {
	const manager = "/user.slice/user-7.slice/user@7.service"
	for cgroups, want := range map[string]string{
		"0::/system.slice/a.service\n":                             "/system.slice/a.service",
		"0::/system.slice/a.service/delegated\n":                   "/system.slice/a.service",
		"0::" + manager + "/app.slice/b.service\n":                 manager + "/app.slice/b.service",
		"0::" + manager + "/app.slice/terminal.scope\n":            "",
		"0::/user.slice/user-7.slice/session-2.scope\n":            "",
		"4:cpu:/x.service\n1:name=systemd:/a.service\n0::/\n":      "/a.service",
		"4:cpu:/system.slice/x.service\n1:name=systemd:/\n0::/\n ": "",
	} {
		assert.Equal(t, want, serviceIn(cgroups), cgroups)
	}
}
