package compat

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"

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
	assertKept(t, "commands", today(t).surface(newSandbox(t)))
}

var jsonTypes = map[reflect.Kind]string{
	reflect.Invalid: "null", reflect.Bool: "a boolean", reflect.Float64: "a number", reflect.String: "a string", reflect.Slice: "a list", reflect.Map: "an object",
}

// shape lists the path and the type of every value in a stream of JSON.
func shape(t *testing.T, name, text string) (found []string) {
	var walk func(path string, value any)
	walk = func(path string, value any) {
		found = append(found, path+" is "+jsonTypes[reflect.ValueOf(value).Kind()])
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
		walk(name+": $", value)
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
		"run /dev/null", "run true", "run false", "completion bash", "version --json", "cache --json", "cache clear", "list --links --json")

	require.Zero(t, b.start(t, s, "true").Wait().Exit)
	held := b.start(t, s, "echo >began; exec sleep 600")
	s.WaitFor("the call", func() bool { return s.Read("began") != "" })
	run("during a call", "list --json", "inspect ansible.builtin --json", "inspect ansible.builtin", "cancel ansible.builtin 99",
		"cancel ansible.builtin 2")
	found = append(found, shape(t, "a cancelled call", held.Wait().Stdout)...)
	run("after it", "logs ansible.builtin --json", "logs ansible.builtin -n 1", "reload ansible.builtin", "doctor", "stop ansible.builtin")
	for _, name := range []string{"TURBO_SSH", "TURBO_SUMMARY"} {
		s.Setenv(name, "maybe")
		run("with a bad "+name, "run true")
		s.Setenv(name, "yes")
		run("with "+name, "run true")
	}
	s.Setenv("TURBO_MODE", "fast")
	run("with a bad setting", "doctor --json")
	return found
}

func TestExitStatusesAndJSONFieldsRemain(t *testing.T) {
	t.Parallel()
	assertKept(t, "answers", today(t).operate(t))
}

// Each list of reasons but "degraded" gets an entry.
func TestTheReportsFieldsRemain(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.Play(harness.Playbook{
		Env: harness.Env(t, "old"), Way: harness.Run,
		Environ:   []string{"TURBO_STRICT=no", "TURBO_SSH=yes", "TURBO_SUMMARY=no", "TURBO_REPORT=report.json"},
		Inventory: "here ansible_connection=local\naway turbod_ssh=false ansible_ssh_executable=/bin/true ansible_pipelining=true\n",
		Tasks: `
- {ping: , ignore_errors: true, ignore_unreachable: true}
- {ping: , environment: {TURBO_MODE: off}, when: inventory_hostname == "here"}
`})
	text := s.Read("report.json")
	found := shape(t, "report", text)
	for _, value := range regexp.MustCompile(`"(code|route)": ?"(\w+)"`).FindAllStringSubmatch(text, -1) {
		found = append(found, "report has the "+value[1]+" "+value[2])
	}
	assertKept(t, "report", found)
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
	var settings []string
	for _, line := range promised(t, "settings") {
		setting, _, _ := strings.Cut(line, ": ")
		settings = append(settings, setting)
	}
	assertKept(t, "settings", today(t).trySettings(t, settings))
}
