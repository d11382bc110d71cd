//go:build backends

package sessions

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/backend"
	"turbod/test/harness"
)

// A cloud is one test's view of a Keystone.
type cloud struct {
	*harness.Sandbox
	t        *testing.T
	keystone *backend.Keystone
}

// The subtests take turns, since they count the logins of one server, which is slow to start.
func TestOpenStack(t *testing.T) {
	t.Parallel()
	keystone := backend.Must(t, backend.StartKeystone)
	s := patient(t)
	for _, test := range []struct {
		name string
		run  func(cloud)
	}{
		{"twenty tasks make one login", cloud.twentyTasksMakeOneLogin},
		{"each task has the identity that its files give now", cloud.identityFollowsTheFiles},
		{"a token is validated before use", cloud.tokenIsValidated},
		{"a service that caches tokens sees a grant and a revocation", cloud.cachingServiceSeesChanges},
		{"a rename or a new rule for logins takes effect", cloud.renameTakesEffect},
		{"a log shows the login and no later task", cloud.logIsOneTasks},
		{"forgotten connections and a restart", cloud.serverTroubleGivesTheColdResult},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := cloud{s, t, keystone}
			c.writeClouds("clouds.yaml", "admin", keystone.Password)
			test.run(c)
			assertNoAdapterGaveUp(t, s)
		})
	}
}

func (c cloud) writeClouds(path, user, password string) {
	text, err := json.Marshal(map[string]any{"clouds": map[string]any{"test": c.keystone.Cloud(c.keystone.FrontAddr(), user, password)}})
	require.NoError(c.t, err)
	c.Write(path, string(text))
}

func (c cloud) call(module string, args harness.Args) harness.Call {
	if args["cloud"] == nil {
		args["cloud"] = "test"
	}
	return harness.Call{Payload: harness.Env(c.t, "sdks").Payload(c.t, harness.Module{Name: "openstack.cloud." + module}), Args: args}
}

func (c cloud) token(args harness.Args) string {
	c.t.Helper()
	return succeed(c.t, c.Sandbox, c.call("auth", args))["auth_token"].(string)
}

func (c cloud) userOf(out harness.Output) string {
	c.t.Helper()
	require.Zero(c.t, out.Exit, out.String())
	user, err := c.keystone.UserOf(out.JSON(c.t)["auth_token"].(string))
	require.NoError(c.t, err)
	return user
}

// addUser returns the id of a new member of the project admin, whose password is its name.
func (c cloud) addUser(name string) string {
	var made struct{ User struct{ ID string } }
	var found struct{ Projects, Roles []struct{ ID string } }
	require.NoError(c.t, c.keystone.Do(http.MethodPost, "/v3/users", "", fmt.Sprintf(`{"user": {"name": %q, "password": %[1]q}}`, name), &made))
	require.NoError(c.t, c.keystone.Do(http.MethodGet, "/v3/projects?name=admin", "", "", &found))
	require.NoError(c.t, c.keystone.Do(http.MethodGet, "/v3/roles?name=member", "", "", &found))
	grant := fmt.Sprintf("/v3/projects/%s/users/%s/roles/%s", found.Projects[0].ID, made.User.ID, found.Roles[0].ID)
	require.NoError(c.t, c.keystone.Do(http.MethodPut, grant, "", "", nil))
	return made.User.ID
}

func (c cloud) twentyTasksMakeOneLogin() {
	const tasks = `
- {name: project, openstack.cloud.project_info: {cloud: test, name: admin}}
- {name: make, openstack.cloud.identity_group: {cloud: test, name: demo}, vars: {volatile: [id]}}
- {name: remove, openstack.cloud.identity_group: {cloud: test, name: demo, state: absent}}
- {name: roles, openstack.cloud.identity_role_info: {cloud: test, name: reader}}`
	book := harness.Playbook{Env: harness.Env(c.t, "sdks"), Pipelining: true, Tasks: tasks}
	cold := cloud{harness.NewSandbox(c.t), c.t, c.keystone}
	cold.writeClouds("clouds.yaml", "admin", c.keystone.Password)
	stock := cold.Play(book)
	require.Equal(c.t, 4, c.keystone.Logins())

	book.Way, book.Tasks = harness.Interpreter, strings.Repeat(tasks, 5)
	warm := c.Play(book)
	require.Len(c.t, warm.Tasks, 20)
	assert.Equal(c.t, 4+1, c.keystone.Logins())
	assertLogins(c.t, c.Sandbox, 1, 19)
	warm.Tasks = warm.Tasks[16:]
	assert.Empty(c.t, harness.Diff(stock, warm))

	book.Tasks, book.Environ = tasks, []string{nextEra}
	c.Play(book)
	assertLogins(c.t, c.Sandbox, 2, 22)
}

func (c cloud) identityFollowsTheFiles() {
	c.addUser("alice")
	auth := c.call("auth", harness.Args{})
	assert.Equal(c.t, "admin", c.userOf(c.Call(auth)))
	c.writeClouds("clouds.yaml", "alice", "alice")
	assert.Equal(c.t, "alice", c.userOf(c.Call(auth)))
	c.writeClouds("clouds.yaml", "alice", "wrong")
	assert.Contains(c.t, c.Call(auth).String(), "HTTP 401")

	// The library looks first in the directory where it was imported.
	c.writeClouds("elsewhere/clouds.yaml", "admin", c.keystone.Password)
	cmd := c.CallCommand(auth)
	cmd.Dir = c.Path("elsewhere")
	assert.Equal(c.t, "admin", c.userOf(c.Run(cmd)))

	// Neither the scope nor the authority to trust passes from one task to the next.
	c.Write("clouds.yaml", "{}")
	admin := c.keystone.Cloud(c.keystone.FrontAddr(), "admin", c.keystone.Password)
	scopes := map[string]bool{c.token(harness.Args{"cloud": admin}): true}
	credentials := admin["auth"].(map[string]any)
	delete(credentials, "project_name")
	delete(credentials, "project_domain_name")
	scopes[c.token(harness.Args{"cloud": admin})] = true
	credentials["system_scope"] = "all"
	scopes[c.token(harness.Args{"cloud": admin})] = true
	assert.Len(c.t, scopes, 3)
	delete(admin, "cacert")
	assert.Contains(c.t, c.Call(c.call("auth", harness.Args{"cloud": admin})).String(), "CERTIFICATE_VERIFY_FAILED")

	var running []*harness.Process
	passwords := map[string]string{"admin": c.keystone.Password, "alice": "alice"}
	users := []string{"alice", "admin"}
	for _, user := range users {
		args := harness.Args{"cloud": c.keystone.Cloud(c.keystone.FrontAddr(), user, passwords[user])}
		running = append(running, c.StartCall(c.call("auth", args)))
	}
	for i, user := range users {
		assert.Equal(c.t, user, c.userOf(running[i].Wait()))
	}
}

func (c cloud) tokenIsValidated() {
	first := c.token(harness.Args{})
	assert.Equal(c.t, first, c.token(harness.Args{}))
	assertSecretStaysInMemory(c.t, c.Sandbox, first)
	require.NoError(c.t, c.keystone.Revoke(first))
	logins, posts := c.keystone.Logins(), c.keystone.Requests("POST /v3/groups")
	succeed(c.t, c.Sandbox, c.call("identity_group", harness.Args{"name": "after-revocation"}))
	assert.Equal(c.t, logins+1, c.keystone.Logins())
	assert.Equal(c.t, posts+1, c.keystone.Requests("POST /v3/groups"))

	// Services keep the catalog with the token, so a new one takes a login.
	moved := balance(c.t, c.keystone.FrontAddr())
	require.NoError(c.t, c.keystone.Advertise(moved.Addr()))
	succeed(c.t, c.Sandbox, c.call("identity_group", harness.Args{"name": "after-revocation"}))
	assert.NotZero(c.t, moved.Connections())
	assert.Equal(c.t, logins+2, c.keystone.Logins())
	require.NoError(c.t, c.keystone.Advertise(c.keystone.FrontAddr()))
}

// startCachingNeutron lists one network for each role that a token had when it was first seen,
// which is what keystonemiddleware tells a service.
func (c cloud) startCachingNeutron() string {
	var networks sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if !strings.HasSuffix(r.URL.Path, "/networks") {
			_, _ = fmt.Fprintf(w, `{"versions": [{"id": "v2.0", "status": "CURRENT", "links": [{"rel": "self", "href": "http://%s/v2.0"}]}]}`, r.Host)
			return
		}
		var answer struct {
			Token struct{ Roles []map[string]any }
		}
		token := r.Header.Get("X-Auth-Token")
		assert.NoError(c.t, c.keystone.Do(http.MethodGet, "/v3/auth/tokens", token, "", &answer))
		roles := answer.Token.Roles
		slices.SortFunc(roles, func(a, b map[string]any) int { return strings.Compare(a["name"].(string), b["name"].(string)) })
		first, _ := networks.LoadOrStore(token, roles)
		_ = json.NewEncoder(w).Encode(map[string]any{"networks": first})
	}))
	c.t.Cleanup(server.Close)
	return server.URL
}

func (c cloud) cachingServiceSeesChanges() {
	var made struct{ Role struct{ ID string } }
	var found struct{ Projects []struct{ ID string } }
	require.NoError(c.t, c.keystone.Do(http.MethodPost, "/v3/roles", "", `{"role": {"name": "auditor"}}`, &made))
	require.NoError(c.t, c.keystone.Do(http.MethodGet, "/v3/projects?name=admin", "", "", &found))
	grant := fmt.Sprintf("/v3/projects/%s/users/%s/roles/%s", found.Projects[0].ID, c.addUser("carol"), made.Role.ID)
	carol := c.keystone.Cloud(c.keystone.FrontAddr(), "carol", "carol")
	carol["network_endpoint_override"] = c.startCachingNeutron()
	list := c.call("networks_info", harness.Args{"cloud": carol})
	assert.NotContains(c.t, fmt.Sprint(succeed(c.t, c.Sandbox, list)), "auditor")

	for _, method := range []string{http.MethodPut, http.MethodDelete} {
		require.NoError(c.t, c.keystone.Do(method, grant, "", "", nil))
		warm := c.Call(list)
		assert.Equal(c.t, method == http.MethodPut, strings.Contains(warm.Stdout, "auditor"), warm)
		stock := list
		stock.Stock = true
		assert.Empty(c.t, harness.DiffCalls(c.Call(stock), warm))
	}
	c.WaitFor("a token to be kept again", func() bool {
		logins := c.keystone.Logins()
		c.Call(list)
		return c.keystone.Logins() == logins
	})
}

func (c cloud) renameTakesEffect() {
	for user, change := range map[string]string{
		"dave": `{"name": "david"}`,
		"erin": `{"options": {"multi_factor_auth_rules": [["password", "token"]]}}`,
	} {
		id := c.addUser(user)
		args := harness.Args{"cloud": c.keystone.Cloud(c.keystone.FrontAddr(), user, user)}
		require.Equal(c.t, c.token(args), c.token(args))
		require.NoError(c.t, c.keystone.Do(http.MethodPatch, "/v3/users/"+id, "", `{"user": `+change+`}`, nil))
		stock := c.call("auth", args)
		stock.Stock = true
		warm := c.Call(c.call("auth", args))
		assert.NotZero(c.t, warm.Exit, user)
		assert.Equal(c.t, c.Call(stock).Exit, warm.Exit, user)
	}
}

func (c cloud) logIsOneTasks() {
	c.token(harness.Args{})
	c.token(harness.Args{"sdk_log_path": c.Path("sdk.log"), "sdk_log_level": "DEBUG"})
	logged := c.Read("sdk.log")
	assert.Contains(c.t, logged, "Making authentication request")
	c.token(harness.Args{})
	assert.Equal(c.t, logged, c.Read("sdk.log"))
}

func (c cloud) serverTroubleGivesTheColdResult() {
	balancer := balance(c.t, c.keystone.FrontAddr())
	require.NoError(c.t, c.keystone.Advertise(balancer.Addr()))
	args := harness.Args{"cloud": c.keystone.Cloud(balancer.Addr(), "admin", c.keystone.Password)}
	c.token(args)
	logins, posts := c.keystone.Logins(), c.keystone.Requests("POST /v3/groups")
	for _, silently := range []bool{false, true} {
		balancer.Forget(silently)
		create := c.call("identity_group", harness.Args{"cloud": args["cloud"], "name": fmt.Sprint("forgotten-", silently)})
		assert.Equal(c.t, true, succeed(c.t, c.Sandbox, create)["changed"])
	}
	assert.Equal(c.t, posts+2, c.keystone.Requests("POST /v3/groups"))
	assert.Equal(c.t, logins, c.keystone.Logins())

	c.keystone.Stop()
	call := c.call("auth", args)
	warm := c.Call(call)
	call.Stock = true
	assert.Empty(c.t, harness.DiffCalls(c.Call(call), warm))
	assert.Contains(c.t, warm.Stdout, "502")
	require.NoError(c.t, c.keystone.Restart())
	user, err := c.keystone.UserOf(c.token(args))
	require.NoError(c.t, err)
	assert.Equal(c.t, "admin", user)
}
