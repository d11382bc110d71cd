//go:build backends

package sessions

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/backend"
	"turbod/test/harness"
)

// An sts stands before moto, which checks no credentials. It counts and revokes role sessions.
type sts struct {
	*httptest.Server

	mu      sync.Mutex
	signers []string        // The access key of each AssumeRole.
	revoked map[string]bool // Every session token that has been seen.
	puts    int
}

func startSTS(t *testing.T, moto *backend.Moto) *sts {
	front := &sts{revoked: map[string]bool{}}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: moto.Addr()})
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	front.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if front.admit(r, body) {
			proxy.ServeHTTP(w, r)
			return
		}
		w.WriteHeader(http.StatusForbidden)
		_, _ = io.WriteString(w, "<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>")
	}))
	t.Cleanup(front.Close)
	return front
}

func (f *sts) admit(r *http.Request, body []byte) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	token := r.Header.Get("X-Amz-Security-Token")
	if f.revoked[token] {
		return false
	}
	if token != "" {
		f.revoked[token] = false
	}
	if bytes.Contains(body, []byte("Action=AssumeRole&")) {
		f.signers = append(f.signers, scope.FindStringSubmatch(r.Header.Get("Authorization"))[1])
	}
	if bytes.Contains(body, []byte("Action=CreateVpc&")) {
		f.puts++
	}
	return true
}

func (f *sts) revoke() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for token := range f.revoked {
		f.revoked[token] = true
	}
}

// assumed returns the keys that have assumed a role since the last time.
func (f *sts) assumed() (signers []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	signers, f.signers = f.signers, nil
	return signers
}

func (f *sts) vpcsCreated() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.puts
}

func roleProfile(name, role, source string) string {
	return fmt.Sprintf("[profile %s]\nrole_arn=arn:aws:iam::123456789012:role/%s\nsource_profile=%s\n", name, role, source)
}

func TestAssumedRoles(t *testing.T) {
	t.Parallel()
	env, moto, s := harness.Env(t, "new"), backend.Must(t, backend.StartMoto), patient(t)
	front := startSTS(t, moto)
	environ := []string{
		"AWS_EC2_METADATA_DISABLED=true", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_MAX_ATTEMPTS=1",
		"AWS_REGION=us-east-1", "AWS_URL=" + front.URL, "AWS_ENDPOINT_URL=" + front.URL,
	}
	s.Write(s.Home+"/.aws/credentials", credentialsOf("FIRST"))
	s.Write(s.Home+"/.aws/config", roleProfile("work", "builder", "default"))
	call := func(module string, args harness.Args, more ...string) harness.Call {
		return harness.Call{Payload: env.Payload(t, harness.Module{Name: "amazon.aws." + module}), Args: args, Environ: append(more, environ...)}
	}
	whoAmI := func(profile string, more ...string) any {
		return succeed(t, s, call("aws_caller_info", harness.Args{"profile": profile}, more...))["arn"]
	}

	t.Run("twenty tasks assume the role once", func(t *testing.T) {
		report := s.Play(harness.Playbook{Env: env, Way: harness.Interpreter, Pipelining: true, Environ: environ, Tasks: strings.Repeat(`
- {name: who, amazon.aws.aws_caller_info: {profile: work}}
- amazon.aws.aws_az_info: {profile: work}
- amazon.aws.ec2_vpc_net_info: {profile: work}
- amazon.aws.aws_region_info: {profile: work}`, 5)})
		require.Len(t, report.Tasks, 20)
		assert.Equal(t, 5, strings.Count(column(report, "who", "arn"), "assumed-role/builder/"))
		assert.Equal(t, []string{"FIRST"}, front.assumed())
		assertLogins(t, s, 1, 19)

		whoAmI("work")
		front.assumed()
		whoAmI("work", nextEra)
		assert.Equal(t, []string{"FIRST"}, front.assumed())
	})

	t.Run("each task has the identity that its files give now", func(t *testing.T) {
		whoAmI("work")
		front.assumed()
		s.Write(s.Home+"/.aws/credentials", credentialsOf("OTHER"))
		assert.Contains(t, whoAmI("work"), "assumed-role/builder/")
		assert.Equal(t, []string{"OTHER"}, front.assumed())
		s.Write(s.Home+"/.aws/config", roleProfile("work", "tester", "default")+roleProfile("chain", "deployer", "work"))
		assert.Contains(t, whoAmI("work"), "assumed-role/tester/")
		assert.NotContains(t, whoAmI("default"), "assumed-role")
		assert.Contains(t, whoAmI("chain"), "assumed-role/deployer/")
		assert.Len(t, front.assumed(), 2)
		whoAmI("chain")
		assert.Empty(t, front.assumed())
		whoAmI("work", "TURBO_KEEP_TOKENS=no")
		assert.NotEmpty(t, front.assumed())
	})

	t.Run("revoked credentials are replaced", func(t *testing.T) {
		for i, profile := range []string{"work", "chain"} {
			whoAmI("work")
			whoAmI(profile)
			front.revoke()
			front.assumed()
			succeed(t, s, call("ec2_vpc_net", harness.Args{"profile": profile, "name": profile, "cidr_block": "10.1.0.0/16"}))
			assert.Len(t, front.assumed(), i+1)
			assert.Equal(t, i+1, front.vpcsCreated())
		}
	})

	t.Run("a write to IAM has the role assumed again", func(t *testing.T) {
		succeed(t, s, call("iam_user", harness.Args{"profile": "work", "name": "new", "state": "present", "wait": false}))
		front.assumed()
		whoAmI("work")
		whoAmI("work")
		assert.Len(t, front.assumed(), 1)
	})

	t.Run("a stopped server fails the task, and a restarted one serves it", func(t *testing.T) {
		moto.Stop()
		assert.Contains(t, s.Call(call("aws_caller_info", harness.Args{"profile": "work"})).String(), "502")
		front.revoke() // moto has forgotten them
		require.NoError(t, moto.Restart())
		assert.Contains(t, whoAmI("work"), "assumed-role/tester/")
	})

	t.Run("parallel tasks keep their own roles", func(t *testing.T) {
		work := s.StartCall(call("aws_caller_info", harness.Args{"profile": "work"}))
		assert.Contains(t, whoAmI("chain"), "assumed-role/deployer/")
		assert.Contains(t, work.Wait().JSON(t)["arn"], "assumed-role/tester/")
	})
	assertNoAdapterGaveUp(t, s)
}
