package sessions

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/protocol"
	"turbod/test/backend"
	"turbod/test/harness"
)

var scope = regexp.MustCompile(`Credential=([^/]+)/\d+/([^/]+)/`)

// mirror is an EC2 endpoint whose one region is named after the server and the request's identity.
func mirror(t *testing.T, name string, start func(*httptest.Server)) *httptest.Server {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		signed := scope.FindStringSubmatch(r.Header.Get("Authorization"))
		seen := strings.TrimSpace(fmt.Sprintln(name, signed[1], signed[2], r.Header.Get("X-Amz-Security-Token")))
		_, _ = fmt.Fprintf(w, "<DescribeRegionsResponse><regionInfo><item><regionName>%s</regionName></item></regionInfo></DescribeRegionsResponse>", seen)
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	start(server)
	t.Cleanup(server.Close)
	return server
}

func TestAWSTasksShareAWorkerAndNoIdentity(t *testing.T) {
	bothCores(t, func(t *testing.T, env harness.Environment) {
		s := patient(t)
		// Without the sandbox's dummy keys, so that a task can lack them, or take them from a file.
		environ := []string{"AWS_EC2_METADATA_DISABLED=true", "AWS_MAX_ATTEMPTS=1", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"}
		one, two := mirror(t, "one", (*httptest.Server).Start), mirror(t, "two", (*httptest.Server).Start)
		secure := mirror(t, "secure", (*httptest.Server).StartTLS)
		module := harness.Module{Name: "amazon.aws.aws_region_info"}
		if env.Core < 15 {
			module.Name = "community.aws.aws_region_info"
		}
		payload := env.Payload(t, module)
		ask := func(server *httptest.Server, args harness.Args) string {
			args["endpoint_url"] = server.URL
			out := s.Call(harness.Call{Payload: payload, Args: args, Environ: environ})
			if out.Exit != 0 {
				return out.String()
			}
			return out.JSON(t)["regions"].([]any)[0].(map[string]any)["region_name"].(string)
		}
		keys := func(key string, more ...any) harness.Args {
			args := harness.Args{"access_key": key, "secret_key": "dummy", "region": "us-east-1"}
			for i := 0; i < len(more); i += 2 {
				args[more[i].(string)] = more[i+1]
			}
			return args
		}

		assert.Equal(t, "one KEYA us-east-1", ask(one, keys("KEYA")))
		worker := residents(t, s)
		require.Len(t, worker, 1)
		assert.Equal(t, "two KEYB eu-west-1", ask(two, keys("KEYB", "region", "eu-west-1")))
		assert.Contains(t, ask(one, keys("KEYA", "session_token", "dummy-token")), "one KEYA us-east-1 ")
		assert.Equal(t, "one KEYA us-east-1", ask(one, keys("KEYA")))
		assert.Contains(t, ask(one, harness.Args{"region": "us-east-1"}), "Unable to locate credentials")

		for _, want := range [][2]string{{"KEYC", "eu-west-2"}, {"KEYD", "eu-west-3"}} {
			s.Write(s.Home+"/.aws/credentials", "[default]\naws_secret_access_key=dummy\naws_access_key_id="+want[0])
			s.Write(s.Home+"/.aws/config", "[default]\nregion="+want[1])
			assert.Equal(t, "one "+want[0]+" "+want[1], ask(one, harness.Args{}))
		}

		bundle := s.Write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})))
		for range 2 {
			assert.Equal(t, "secure KEYA us-east-1", ask(secure, keys("KEYA", "aws_ca_bundle", bundle)))
			assert.Equal(t, "secure KEYA us-east-1", ask(secure, keys("KEYA", "validate_certs", false)))
			assert.Contains(t, ask(secure, keys("KEYA")), "CERTIFICATE_VERIFY_FAILED")
		}
		other, err := os.ReadFile(backend.Must(t, backend.StartVCenter).CAFile)
		require.NoError(t, err)
		s.Write(bundle, string(other))
		assert.Contains(t, ask(secure, keys("KEYA", "aws_ca_bundle", bundle)), "CERTIFICATE_VERIFY_FAILED")

		// A model of the user's own wins over the kept one.
		s.Write(s.Home+"/.aws/models/ec2/2099-01-01/service-2.json", `{"metadata": {}}`)
		assert.Contains(t, ask(one, keys("KEYA")), "missing the serviceId")
		assert.Equal(t, worker, residents(t, s))
		assertNoAdapterGaveUp(t, s)
	})
}

func TestAWSTaskRunsTheOriginalCodeWhenBotocoreRenamesAnAttribute(t *testing.T) {
	t.Parallel()
	env, s := harness.Env(t, "new"), patient(t)
	// A botocore whose sessions call their proxy settings something else.
	installed, renamed := env.SitePackages()+"/botocore", s.Path("library/botocore")
	require.NoError(t, os.MkdirAll(renamed, 0o700))
	entries, err := os.ReadDir(installed)
	require.NoError(t, err)
	for _, entry := range entries {
		if name := "/" + entry.Name(); name == "/httpsession.py" {
			s.Write(renamed+name, strings.ReplaceAll(s.Read(installed+name), "self._proxy_config", "self._proxy_settings"))
		} else if name != "/__pycache__" {
			require.NoError(t, os.Symlink(installed+name, renamed+name))
		}
	}
	call := harness.Call{
		Payload: env.Payload(t, harness.Module{Name: "amazon.aws.aws_region_info"}),
		// Some releases of the collection mask the secret key, so the key's id must differ from it.
		Environ: []string{"PYTHONPATH=" + s.Path("library"), "AWS_ACCESS_KEY_ID=KEYA"},
		Args:    harness.Args{"endpoint_url": mirror(t, "one", (*httptest.Server).Start).URL, "region": "us-east-1"},
	}
	for range 2 {
		assert.Contains(t, fmt.Sprint(succeed(t, s, call)["regions"]), "one KEYA us-east-1")
	}
	assert.Contains(t, logs(s), protocol.CodeAdapterPatch)
	assert.Contains(t, logs(s), "stopped keeping botocore's TLS contexts: AttributeError")
	assert.Len(t, residents(t, s), 1)
}

func TestAWorkerThatLoadsAnUnknownExtensionStaysOnlyIfAsked(t *testing.T) {
	t.Parallel()
	env, s := harness.Env(t, "new"), patient(t)
	found, err := filepath.Glob(env.SitePackages() + "/markupsafe/_speedups*.so")
	require.NoError(t, err)
	s.Write("library/_speedups.so", s.Read(found[0]))
	// urllib3 imports this where it is installed.
	s.Write("library/brotlicffi.py", "import _speedups\n"+s.CountImport("brotli")+"raise ImportError")
	call := harness.Call{
		Payload: env.Payload(t, harness.Module{Name: "amazon.aws.aws_region_info"}), Environ: []string{"PYTHONPATH=" + s.Path("library")},
		Args: harness.Args{"endpoint_url": mirror(t, "one", (*httptest.Server).Start).URL, "region": "us-east-1"},
	}
	imports := func() int {
		before := s.Imports("brotli")
		succeed(t, s, call)
		return s.Imports("brotli") - before
	}
	for range 3 {
		assert.Positive(t, imports())
	}
	assert.Contains(t, logs(s), "so no worker or login is kept")
	call.Environ = append(call.Environ, "TURBO_MODE=resident")
	imports()
	assert.Zero(t, imports())
}
