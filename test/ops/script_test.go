package ops

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"turbod/test/harness"
)

func TestCommands(t *testing.T) {
	t.Parallel()
	runScripts(t, "testdata/commands", func(*testing.T, *harness.Sandbox) {})
}

// runScripts runs each scenario in dir in a sandbox of its own.
func runScripts(t *testing.T, dir string, prepare func(*testing.T, *harness.Sandbox)) {
	files, _ := filepath.Glob(dir + "/*.txtar")
	require.NotEmpty(t, files)
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			prepare(t, s)
			testscript.Run(t, testscript.Params{
				Files: []string{file}, WorkdirRoot: s.Work, Cmds: scriptCommands, Deadline: time.Now().Add(5 * waitTimeout),
				Setup: func(env *testscript.Env) error {
					env.Vars = append(env.Vars, s.Environ("ROOT="+harness.Root(t), "BIN="+harness.Bin(t), "ESC=\x1b", "NL=\n", "CSI=\u009b")...)
					return os.Chmod(env.WorkDir, 0o777) // for a second user
				},
			})
		})
	}
}

var scriptCommands = map[string]func(ts *testscript.TestScript, neg bool, args []string){
	// payload FILE COLLECTION [NAME=VALUE...] writes a call of the probe.
	"payload": func(ts *testscript.TestScript, _ bool, args []string) {
		params := map[string]string{}
		for _, arg := range args[2:] {
			name, value, _ := strings.Cut(arg, "=")
			params[name] = value
		}
		ts.Check(os.WriteFile(ts.MkAbs(args[0]), probe(args[1], params), 0o644))
	},
	// status N COMMAND... is exec, for a command that must end with status N.
	"status": func(ts *testscript.TestScript, _ bool, args []string) {
		if err := ts.Exec(args[1], args[2:]...); fmt.Sprint(err) != "exit status "+args[0] {
			ts.Fatalf("got %v, not exit status %s", err, args[0])
		}
	},
	// await PATTERN COMMAND... repeats the command until its output matches.
	"await": func(ts *testscript.TestScript, _ bool, args []string) {
		pattern := regexp.MustCompile("(?m)" + args[0])
		eventually(ts, func() bool {
			_ = ts.Exec(args[1], args[2:]...)
			return pattern.MatchString(ts.ReadFile("stdout"))
		})
	},
	// capture NAME PATTERN sets a variable to the pattern's group in the last output.
	"capture": func(ts *testscript.TestScript, _ bool, args []string) {
		match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
		if match == nil {
			ts.Fatalf("no match for %s", args[1])
		}
		ts.Setenv(args[0], match[1])
	},
	// held NAME waits for the probe with hold=NAME to run, and sets that variable to its pid.
	"held": func(ts *testscript.TestScript, _ bool, args []string) {
		eventually(ts, func() bool {
			text, _ := os.ReadFile(ts.MkAbs(args[0] + ".pid"))
			ts.Setenv(args[0], strings.TrimSpace(string(text)))
			return len(text) > 0
		})
	},
	// release NAME lets that probe end.
	"release": func(ts *testscript.TestScript, _ bool, args []string) { ts.Check(release(ts.MkAbs(args[0]))) },
	// signal NAME PID signals a process of the scenario. STOP and KILL have taken effect when it returns.
	"signal": func(ts *testscript.TestScript, _ bool, args []string) {
		pid := pidOf(ts, args[1])
		ts.Check(unix.Kill(pid, unix.SignalNum("SIG"+args[0])))
		eventually(ts, func() bool {
			status, err := os.ReadFile("/proc/" + args[1] + "/status")
			switch args[0] {
			case "STOP":
				return strings.Contains(string(status), "\nState:\tT")
			case "KILL":
				return err != nil || (!harness.Alive(pid) && strings.Contains(string(status), "\nThreads:\t1\n"))
			}
			return true
		})
	},
	// [!] alive PID...
	"alive": func(ts *testscript.TestScript, neg bool, args []string) {
		for _, pid := range args {
			if harness.Alive(pidOf(ts, pid)) == neg {
				ts.Fatalf("pid %s: alive is %v", pid, neg)
			}
		}
	},
}

func pidOf(ts *testscript.TestScript, text string) int {
	pid, err := strconv.Atoi(text)
	if err != nil || pid <= 1 {
		ts.Fatalf("%q is not a pid", text)
	}
	return pid
}

func eventually(ts *testscript.TestScript, done func() bool) {
	deadline := time.Now().Add(waitTimeout)
	for pause := 5 * time.Millisecond; !done(); pause = min(2*pause, 250*time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("not so after %s", waitTimeout)
		}
		time.Sleep(pause)
	}
}
