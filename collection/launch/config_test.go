package launch

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCollectionPathsFollowAnsiblesRules(t *testing.T) {
	const standard = "~/.ansible/collections:/usr/share/ansible/collections"
	for name, c := range map[string]struct {
		text string
		env  map[string]string
		want string
	}{
		"default":        {want: standard},
		"other section":  {text: "[galaxy]\ncollections_path = /a", want: standard},
		"comments":       {text: "[defaults]\n# collections_path = /a\n;collections_path = /b", want: standard},
		"continued line": {text: "[defaults]\nother = x\n  collections_path = /a", want: standard},
		"relative":       {text: "[defaults]\nCOLLECTIONS_PATH : a:/b;c:~/d ; why", want: "/etc/x/a:/b;c:~/d"},
		"variables":      {text: "[defaults]\ncollections_path=$A/a:${B}:{{CWD}}/c", env: map[string]string{"A": "/a", "B": "b"}, want: "$A/a:/etc/x/${B}:{{CWD}}/c"},
		"inherited":      {text: "[DEFAULT]\ncollections_path = /a\n[defaults]", want: "/a"},
		"plural":         {text: "[defaults]\ncollections_paths = /a", want: "/a"},
		"singular wins":  {text: "[defaults]\ncollections_path = /a\ncollections_paths = /b", want: "/a"},
		"variable wins":  {text: "[defaults]\ncollections_path = /a", env: map[string]string{"ANSIBLE_COLLECTIONS_PATH": "b"}, want: "b"},
		"home":           {text: "[defaults]\nhome = h", want: "/etc/x/h/collections:/usr/share/ansible/collections"},
	} {
		t.Run(name, func(t *testing.T) {
			unset(t, "ANSIBLE_HOME", "ANSIBLE_COLLECTIONS_PATH", "ANSIBLE_COLLECTIONS_PATHS")
			for name, value := range c.env {
				t.Setenv(name, value)
			}
			assert.Equal(t, c.want, config{dir: "/etc/x", defaults: parseDefaults(c.text)}.collectionPaths("/no/ansible"))
		})
	}
}

func TestWhichFileIsRead(t *testing.T) {
	write := func(name, value string) string {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(dir+"/"+name, []byte("[defaults]\nfrom = "+value), 0o600))
		return dir
	}
	unset(t, "ANSIBLE_CONFIG")
	t.Setenv("HOME", write(".ansible.cfg", "home"))
	t.Chdir(write("ansible.cfg", "here"))
	assert.Equal(t, "here", readConfig().defaults["from"])
	require.NoError(t, os.Chmod(".", 0o777))
	assert.Equal(t, "home", readConfig().defaults["from"], "Ansible distrusts a directory that anyone can write")
	t.Setenv("ANSIBLE_CONFIG", write("ansible.cfg", "named"))
	assert.Equal(t, "named", readConfig().defaults["from"])
}

func unset(t *testing.T, names ...string) {
	t.Helper()
	for _, name := range names {
		t.Setenv(name, "") // restores it afterwards
		require.NoError(t, os.Unsetenv(name))
	}
}
