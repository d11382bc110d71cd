//go:build backends

package imports

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/protocol"
	"turbod/test/harness"
)

func TestAChangedHostNameAccountOrMountReachesTheNextTask(t *testing.T) {
	t.Parallel()
	unshare, err := exec.LookPath("unshare")
	require.NoError(t, err)
	for _, way := range warmWays {
		t.Run(way.String(), func(t *testing.T) {
			t.Parallel()
			b := newBox(t)
			b.Write("site/package/__init__.py", "version = 1")
			b.Write("other/__init__.py", "version = 2")
			for _, p := range []place{helper, library} {
				b.install(p, string(p)+"_name", "", "import socket\nvalue = socket.gethostname()")
				b.install(p, string(p)+"_account", "", "import pwd\nvalue = pwd.getpwuid(0).pw_gecos")
				b.install(p, string(p)+"_mount", "", "from package import version as value")
			}
			look := func(what string) string {
				return forBothPlaces("- {name: " + what + ", acme.demo.PLACE_" + what + ": }\n")
			}
			name := "- {name: facts, setup: {gather_subset: '!all,!min,platform'}}\n" + look("name")
			account := func(word string) string {
				return fmt.Sprintf("- shell: sed 's/^\\(root:x:0:0:\\)[^:]*/\\1%s/' /etc/passwd >%[1]s; mount --bind %[1]s /etc/passwd\n", word) + look("account")
			}
			cmd, results := b.PlayCommand(harness.Playbook{
				Env: harness.Env(t, "old"), Way: way, Pipelining: true,
				Tasks: "- command: hostname first\n" + name + "- command: hostname second\n" + name + account("one") + account("two") +
					look("mount") + "- command: mount --bind other site/package\n" + look("mount"),
			})
			cmd.Path, cmd.Args = unshare, append([]string{unshare, "--uts", "--mount"}, cmd.Args...)
			report := b.ReadReport(results, b.Run(cmd))
			require.Zero(t, report.Exit, report.Output)

			for i, want := range []string{"first", "second"} {
				assert.Subset(t, report.All("facts")[i].Result["ansible_facts"], map[string]any{"ansible_hostname": want, "ansible_nodename": want})
			}
			assert.Equal(t, []any{"first", "first", "second", "second"}, values(report, "name"))
			assert.Equal(t, []any{"one", "one", "two", "two"}, values(report, "account"))
			assert.Equal(t, []any{1.0, 1.0, 2.0, 2.0}, values(report, "mount"))
			assert.Empty(t, b.losses(protocol.CodeImportSkipped))
		})
	}
}

// keystone gives out tokens that are named after the first part of the request's path.
func keystone(t *testing.T) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("X-Subject-Token", strings.Split(r.URL.Path, "/")[1])
		_ = json.NewEncoder(w).Encode(map[string]any{"token": map[string]any{
			"expires_at": "2099-01-01T00:00:00Z", "methods": []string{"password"}, "catalog": []any{},
			"user": map[string]any{"id": "u", "name": "u", "domain": map[string]any{"id": "default"}},
		}})
	}))
	t.Cleanup(server.Close)
	return server
}

// openstacksdk puts the working directory on its search path as it is imported.
func TestOpenStackFindsTheCloudsFileBesideThePlaybook(t *testing.T) {
	t.Parallel()
	server := keystone(t)
	for _, way := range warmWays {
		for _, mode := range []string{"auto", "fork"} {
			t.Run(way.String()+"/"+mode, func(t *testing.T) {
				t.Parallel()
				b := newBox(t)
				b.Setenv("TURBO_MODE", mode)
				for dir, name := range map[string]string{b.Work: "project", b.Data: "second", b.Home + "/.config/openstack": "home"} {
					b.Write(dir+"/clouds.yaml", fmt.Sprintf(`clouds:
  mine:
    auth_type: v3password
    auth: {auth_url: "%s/%s/v3", user_id: u, password: dummy, project_id: p}
`, server.URL, name))
				}
				env := harness.Env(t, "sdks")
				report := b.Play(harness.Playbook{Env: env, Way: way, Pipelining: true, Tasks: `
- {name: tokens, openstack.cloud.auth: {cloud: mine}, loop: [1, 2, 3, 4, 5, 6], loop_control: {pause: 1}}`})
				items := report.Task("tokens").Result["results"].([]any)
				require.Len(t, items, 6)
				for _, item := range items {
					assert.Equal(t, "project", item.(map[string]any)["auth_token"])
				}
				assert.Empty(t, b.losses(protocol.CodeImportSkipped), "the SDK must stay warm")

				// The same daemon, for tasks in other directories.
				auth := harness.Call{Payload: env.Payload(t, harness.Module{Name: "openstack.cloud.auth"}), Args: harness.Args{"cloud": "mine"}}
				for _, row := range [][2]string{{b.Work, "project"}, {b.Work, "project"}, {b.Data, "second"}, {b.Tmp, "home"}} {
					cmd := b.CallCommand(auth)
					cmd.Dir = row[0]
					assert.Equal(t, row[1], b.Run(cmd).JSON(t)["auth_token"])
				}
			})
		}
	}
}
