//go:build linux && !portable

package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyAPolicyThatCannotTellScriptsApartIsBlind(t *testing.T) {
	const usual = `# See "@include" in /usr/share/bash for more
Defaults secure_path="/usr/sbin:/usr/bin"
Defaults env_keep += "LANG LC_*"
%sudo ALL=(ALL:ALL) ALL
@includedir /etc/sudoers.d
`
	blind := func(name, text string) bool {
		etc := t.TempDir()
		require.NoError(t, os.Mkdir(filepath.Join(etc, "sudoers.d"), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(etc, "sudoers"), []byte(usual), 0o600))
		require.NoError(t, os.WriteFile(filepath.Join(etc, name), []byte(text), 0o600))
		return blindPolicy(etc) != ""
	}
	for text, want := range map[string]bool{
		"a ALL=NOPASSWD: ALL":                          true,
		"a ALL=/bin/sh, /bin/bash":                     true,
		"a ALL=/usr/bin/systemctl restart x, \\\n ALL": true,
		"#includedir /etc/sudoers.d":                   true,
		"# a ALL=/bin/sh -c true":                      true,

		"a ALL=/bin/sh -c echo*":            false,
		"a ALL=ALL, !/usr/bin/sh\t*turbo*":  false,
		"a ALL=/bin/ls,/bin/sh -c*":         false,
		"a ALL=/bin/sh\\\n -c*":             false,
		"a ALL=/bin/sh\\ \n -c*":            false,
		"# ends so \\\na ALL=/bin/sh -c*":   false,
		"#1001 ALL=/bin/sh -c*":             false,
		"a ALL=/bin/s? -c*":                 false,
		"a ALL=/bin/* -c*":                  false,
		"a ALL=^/bin/.h$ -c*":               false,
		"Cmnd_Alias SCRIPTS = /bin/sh -c *": false,
		"a ALL=INTERCEPT: ALL":              false,
		"Defaults log_subcmds":              false,
		"Defaults runchroot=/srv":           false,
		"#include /etc/more":                false,
		"@includedir /etc/more":             false,
	} {
		assert.Equal(t, want, blind("sudoers", text), text)
		assert.Equal(t, want, blind("sudoers.d/part", text), text)
	}
	assert.True(t, blind("nsswitch.conf", "passwd: files sss\nsudoers:  files\n"))
	assert.False(t, blind("nsswitch.conf", "sudoers: files sss\n"))
	assert.True(t, blind("sudo.conf", "Plugin sudoers_policy sudoers.so\n"))
	assert.False(t, blind("sudo.conf", "Plugin sudoers_policy sudoers.so sudoers_file=/etc/more\n"))
	assert.False(t, blind("sudo.conf", "Plugin python_approval python_plugin.so\n"))
	assert.Empty(t, blindPolicy(t.TempDir()), "the policy is elsewhere")
}
