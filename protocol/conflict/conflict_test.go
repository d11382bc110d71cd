package conflict

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/collection"
)

func TestWhatEachTaskNeeds(t *testing.T) {
	passwdFile, mountsFile = filepath.Join(t.TempDir(), "passwd"), filepath.Join(t.TempDir(), "mounts")
	require.NoError(t, os.WriteFile(passwdFile, []byte("root:x:0:0::/:\nbuilder:x:1001:7::/:\nbroken\n"), 0o600))
	require.NoError(t, os.WriteFile(mountsFile, []byte("/dev/a / ext4\n/dev/b /data ext4\ntmpfs /my\\040files tmpfs\n"), 0o600))
	builder, data := Needs{Accounts: []int{1001}}, Needs{Mounts: []string{"/data"}}
	venv := t.TempDir()
	require.NoError(t, os.Mkdir(venv+"/bin", 0o700))
	require.NoError(t, os.WriteFile(venv+"/bin/python3", nil, 0o700))
	require.NoError(t, os.Symlink("python3", venv+"/bin/python"))
	python := Needs{Programs: []string{venv + "/bin/python3"}}
	module := func(fqn string) func(string) string {
		return func(args string) string {
			return string(collection.Wrap(fqn, []byte("zip"), `{"ANSIBLE_MODULE_ARGS": {`+args+`}}`))
		}
	}
	user, command := module("ansible.modules.user"), module("ansible.modules.command")
	mount := module("ansible_collections.ansible.posix.plugins.modules.mount")
	systemd := module("ansible.modules.systemd_service")
	for work, want := range map[string]Needs{
		"userdel -r 'builder'":           builder,
		"/opt/offboard --user=builder":   builder,
		"ls /home/builder builder2":      {},
		"usermod -d /elsewhere root":     {},
		"/bin/umount /data/":             data,
		"umount /dev/b":                  data,
		"mount -o remount,ro /data /":    data,
		"df /data; umount /data/missing": data,
		"df /data":                       {},

		"cd / && umount data":                data,
		"umount -a":                          {Mounts: []string{"/data", "/my files"}},
		"umount /missing; ls -a":             {},
		"systemctl stop data.mount":          data,
		`systemctl stop 'my\x20files.mount'`: {Mounts: []string{"/my files"}},
		"systemctl status data.mount":        {},

		"sudo cp -p /new " + venv + "/bin/python 2>&1": python,
		"cp /usr/bin/python3 " + venv + "/bin":         python,
		"cp -a /new/. " + venv:                         python,
		"cd " + venv + "; cat /new >bin/python3":       python,
		"dd if=/new of=" + venv + "/bin/python3":       python,
		"cat /new | tee '" + venv + "/bin/python3'":    python,
		"cp " + venv + "/bin/python3 /missing":         {},
		"cp /tool " + venv + "/bin":                    {},
		venv + "/bin/python3 -V >/out | tee /log":      {},

		systemd(`"name": "data.mount", "state": "stopped"`):                       data,
		systemd(`"name": "data.mount", "state": "started"`):                       {},
		command(`"cmd": "cp /new bin/python", "chdir": "` + venv + `"`):           python,
		user(`"name": "builder", "state": "absent"`):                              builder,
		user(`"user": "builder", "home": "/srv"`):                                 builder,
		user(`"name": "builder", "uid": 1002`):                                    builder,
		user(`"name": "builder", "shell": "/bin/sh"`):                             {},
		user(`"name": "builder", "state": "absent", "_ansible_check_mode": true`): {},
		command(`"_raw_params": "true\nuserdel\tbuilder"`):                        builder,
		command(`"argv": ["umount", "/data"]`):                                    data,
		command(`"cmd": "ls", "chdir": "builder"`):                                {},
		mount(`"path": "/my files", "state": "unmounted"`):                        {Mounts: []string{"/my files"}},
		mount(`"path": "/data", "state": "present"`):                              {},
		module("ansible.modules.file")(`"owner": "builder"`):                      {},
	} {
		assert.Equal(t, want, Of([]byte(work)), work)
		assert.True(t, want.Mounts == nil || MayUnmount([]byte(work)), work)
	}
}

func TestAnyModuleButAFewMayRunPrograms(t *testing.T) {
	for module, want := range map[string]bool{
		"ansible.builtin.apt": true, "ansible.builtin.service": true, "acme.demo.file": true,
		"ansible.builtin.file": false, "ansible.builtin.package_facts": false, "acme.demo.users_info": false,
	} {
		assert.Equal(t, want, RunsPrograms(module), module)
	}
}
