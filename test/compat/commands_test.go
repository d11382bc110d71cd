package compat

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

var (
	// A flag's line in a help page: its short name, its name, the kind of its value, and its default.
	flagLine    = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)( \w+)?  .*?(\(default [^ )]+\))?$`)
	commandLine = regexp.MustCompile(`(?m)^(\w+)\t`)
)

// surface lists each command, and each form of each of its flags.
func (b build) surface(s *harness.Sandbox, command ...string) (found []string) {
	name := strings.Join(append([]string{"turbod"}, command...), " ")
	found = append(found, name)
	for _, flag := range flagLine.FindAllStringSubmatch(b.turbod(s, append(command, "--help")...).Stdout, -1) {
		takesValue := map[bool]string{true: " VALUE"}[flag[3] != ""]
		found = append(found, name+" "+flag[2]+takesValue)
		for _, more := range []string{flag[1], flag[4]} {
			if more != "" {
				found = append(found, name+" "+flag[2]+" "+more)
			}
		}
	}
	if len(command) == 0 || name == "turbod completion" {
		for _, sub := range commandLine.FindAllStringSubmatch(b.turbod(s, append([]string{"__complete"}, append(command, "")...)...).Stdout, -1) {
			found = append(found, b.surface(s, append(command, sub[1])...)...)
		}
	}
	return found
}

func TestEveryCommandAndFlagRemains(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	promised := release(t).surface(s)
	require.Subset(t, promised, []string{"turbod logs --follow -f", "turbod stop --timeout VALUE", "turbod completion zsh"})
	assertKept(t, promised, today(t).surface(s))
}

func assertKept(t *testing.T, promised, present []string) {
	t.Helper()
	has := map[string]bool{}
	for _, item := range present {
		has[item] = true
	}
	for _, item := range promised {
		if !has[item] {
			t.Errorf("gone or changed: %s", item)
			has[item] = true
		}
	}
}

// shape lists the path and the type of every value in a stream of JSON.
func shape(t *testing.T, name, text string) (found []string) {
	var walk func(path string, value any)
	walk = func(path string, value any) {
		found = append(found, fmt.Sprintf("%s is %T", path, value))
		switch value := value.(type) {
		case []any:
			for _, item := range value {
				walk(path+"[]", item)
			}
		case map[string]any:
			for key, item := range value {
				walk(path+"."+key, item)
			}
		}
	}
	for decoder := json.NewDecoder(strings.NewReader(text)); decoder.More(); {
		var value any
		require.NoError(t, decoder.Decode(&value), "%s: %s", name, text)
		walk(name+": ", value)
	}
	return found
}

// operate takes a daemon through its life, and lists each exit status and the shape of each answer.
func (b build) operate(t *testing.T) (found []string) {
	s := newSandbox(t)
	s.Setenv("TURBO_PYTHON", harness.Env(t, "old").Python)
	run := func(when string, lines ...string) {
		for _, line := range lines {
			out, name := b.turbod(s, strings.Fields(line)...), when+", turbod "+line
			found = append(found, fmt.Sprintf("%s exits with %d", name, out.Exit))
			if strings.Contains(line, "--json") {
				found = append(found, shape(t, name, out.Stdout)...)
			}
		}
	}
	run("with no daemon", "list --json", "inspect a.b", "inspect", "stop a.b", "stop --all", "stop", "kill a.b", "kill --all",
		"reload a.b", "reload --all", "logs a.b", "cancel a.b 1", "cancel a.b x", "serve", "serve --collection nodot",
		"serve --collection a.b --ttl 0", "nonsense", "list --nonsense", "version", "--version", "run", "run /nonexistent",
		"run /dev/null", "run true", "run false", "completion bash")

	require.Zero(t, b.start(t, s, "true").Wait().Exit)
	held := b.start(t, s, "echo >began; exec sleep 600")
	s.WaitFor("the call", func() bool { return s.Read("began") != "" })
	run("during a call", "list --json", "inspect ansible.builtin --json", "inspect ansible.builtin", "cancel ansible.builtin 99",
		"cancel ansible.builtin 2")
	found = append(found, shape(t, "a cancelled call", held.Wait().Stdout)...)
	run("after it", "logs ansible.builtin --json", "logs ansible.builtin -n 1", "reload ansible.builtin", "doctor --json", "stop ansible.builtin")
	return found
}

func TestExitStatusesAndJSONFieldsRemain(t *testing.T) {
	t.Parallel()
	promised := release(t).operate(t)
	require.Subset(t, promised, []string{
		"with no daemon, turbod inspect a.b exits with 3",
		"during a call, turbod list --json: [].rss_bytes is float64",
		"after it, turbod stop ansible.builtin exits with 0",
	})
	assertKept(t, promised, today(t).operate(t))
}

// trySettings says, for each setting, how a call ended and whether a daemon served it.
func (b build) trySettings(t *testing.T, settings []string) (found []string) {
	s := newSandbox(t)
	served := 0
	for _, setting := range settings {
		out := b.start(t, s, "true", append([]string{"TURBO_STRICT"}, strings.Split(setting, ",")...)...).Wait()
		before := served
		for _, daemon := range s.List() {
			served = daemon.Calls
		}
		found = append(found, fmt.Sprintf("%s: exit status %d, warm %t", setting, out.Exit, served > before))
	}
	return found
}

func TestSettingsTakeTheSameValues(t *testing.T) {
	t.Parallel()
	settings := []string{
		"TURBO_TTL=600", "TURBO_TTL=1h30m", "TURBO_TTL= 90.5 ", "TURBO_TTL=soon", "TURBO_TTL=-1",
		"TURBO_TTL,ANSIBLE_TURBO_LOOKUP_TTL=600", "TURBO_TTL,ANSIBLE_TURBO_LOOKUP_TTL=x",
		"TURBO_MODE=auto", "TURBO_MODE=FORK", "TURBO_MODE=resident", "TURBO_MODE=off", "TURBO_MODE=False", "TURBO_MODE=fast",
		"TURBO_STRICT=yes", "TURBO_STRICT=on,TURBO_MODE=off", "TURBO_STRICT=maybe",
		"TURBO_MAX_WORKERS=1", "TURBO_MAX_WORKERS=0", "TURBO_CALL_TIMEOUT=0", "TURBO_CALL_TIMEOUT=5m", "TURBO_CALL_TIMEOUT=x",
		"TURBO_SESSION_MAX_AGE=1m", "TURBO_SESSION_MAX_AGE=x", "TURBO_PYTHON=/nonexistent", "TURBO_RUNTIME_DIR=../run",
	}
	promised := release(t).trySettings(t, settings)
	require.Subset(t, promised, []string{"TURBO_MODE=FORK: exit status 0, warm true", "TURBO_MODE=off: exit status 0, warm false"})
	assert.Equal(t, promised, today(t).trySettings(t, settings))
}
