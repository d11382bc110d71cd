// Package doctor finds out why calls would not run warm, and says what to do.
// It leaves the user's daemons as they are.
package doctor

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"turbod/ops"
	"turbod/ops/advice"
	"turbod/protocol"
	"turbod/protocol/dial"
	"turbod/protocol/eventlog"
	"turbod/protocol/interpreter"
	"turbod/protocol/rundir"
	"turbod/protocol/settings"
	"turbod/protocol/system"
)

// programTimeout bounds each program that a check runs.
const programTimeout = time.Minute

// The verdicts of a check.
const (
	OK   = "ok"
	Warn = "warn" // tasks work, but something deserves a look
	Fail = "fail" // no call can run warm
)

// A Finding is the result of one check. Its JSON names are a public interface.
type Finding struct {
	Check   string `json:"check"`
	Verdict string `json:"status"`
	Detail  string `json:"detail"`
	Fix     string `json:"fix,omitempty"`
	Code    string `json:"code,omitempty"` // of the logged events that it reports
}

// A Report is all that the doctor found.
type Report struct {
	Findings   []Finding   `json:"checks"`
	OldServers []OldServer `json:"turbo_servers"`
}

// Failed reports whether any check did.
func (r *Report) Failed() bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Verdict == Fail })
}

func (r *Report) add(check, verdict, detail, fix string) {
	r.Findings = append(r.Findings, Finding{Check: check, Verdict: verdict, Detail: eventlog.Printable(detail), Fix: eventlog.Printable(fix)})
}

// Examine runs every check for a task that would have env. It ends the old
// turbo servers that end selects.
func Examine(ansible Ansible, env []string, end func(pid int) bool) *Report {
	r := &Report{}
	client := r.checkBinaries()
	set := r.checkSettings(env)
	if system.Portable {
		r.checkController(env, ansible)
		return r
	}
	python := r.checkPython(env, client)
	dir := r.checkRuntimeDir(set.RuntimeDir)
	throughClient := func(env []string, _ string) (string, error) { return callTwice(env, client) }
	switch hasAnsible := r.checkAnsible(env, ansible); {
	case r.Failed():
		r.add("warm call", Fail, "not tried, because of the above", "")
	case hasAnsible:
		r.checkWarmCall("warm call", env, dir, ansible.ping)
		r.checkWarmCall("client call", env, dir, throughClient)
	default:
		r.checkWarmCall("warm call", env, dir, throughClient)
	}
	if scope, err := ops.NewScope("", set.RuntimeDir); err == nil && dir != "" {
		r.checkDaemons(scope)
		r.checkLogs(scope, "cold calls", protocol.EventCold)
		r.checkLogs(scope, "lost speed", protocol.EventDegraded)
	}
	r.checkCloudCommon(env, python.Path)
	r.checkOldServers(end)
	return r
}

// checkBinaries returns the client's path, or "".
func (r *Report) checkBinaries() string {
	client, err := dial.FindClient()
	if err != nil {
		r.add("binaries", Fail, err.Error(), "Install both programs in one directory.")
	} else {
		r.add("binaries", OK, fmt.Sprintf("turbod %s, with %s", protocol.Build(), client), "")
	}
	return client
}

func (r *Report) checkSettings(env []string) settings.Settings {
	set, err := settings.Parse(env)
	if err == nil {
		_, err = settings.ParseRun(env)
	}
	switch {
	case err != nil:
		r.add("settings", Fail, err.Error(), advice.For(protocol.CodeBadSetting))
	case set.Mode == settings.Off:
		r.add("settings", Warn, "TURBO_MODE is off, so every call runs cold", "Unset TURBO_MODE.")
	default:
		r.add("settings", OK, fmt.Sprintf("mode %s, TTL %s", set.Mode, set.TTLOr(settings.DefaultTTL)), "")
	}
	return set
}

type pythonFacts struct {
	Version [3]int
	Path    []string
}

func (r *Report) checkPython(env []string, client string) (facts pythonFacts) {
	const fix = "Set TURBO_PYTHON to a Python of 3.8 or later that has your modules' libraries."
	python, err := interpreter.Find(env, client, client)
	if err != nil {
		r.add("python", Fail, err.Error(), "")
		return facts
	}
	out, err := output("/", env, nil, python, "-c", `import json, sys; print(""); print(json.dumps(dict(version=sys.version_info[:3], path=sys.path)))`)
	if err == nil && json.Unmarshal([]byte(lastLine(out)), &facts) != nil {
		err = errors.New("it does not answer as Python would")
	}
	version := fmt.Sprintf("%s is Python %d.%d.%d", python, facts.Version[0], facts.Version[1], facts.Version[2])
	switch {
	case err != nil:
		r.add("python", Fail, fmt.Sprintf("%s does not run: %v", python, err), fix)
	case slices.Compare(facts.Version[:], []int{3, 8}) < 0:
		r.add("python", Fail, version+", which is too old to run warm", fix)
	default:
		r.add("python", OK, version, "")
	}
	return facts
}

// checkRuntimeDir returns the directory, or "" if it cannot be used.
func (r *Report) checkRuntimeDir(setting string) string {
	dir, err := rundir.Locate(setting)
	if err == nil {
		err = rundir.Ensure(dir)
	}
	if err == nil && unix.Access(dir, unix.W_OK|unix.X_OK) != nil {
		err = fmt.Errorf("%s is not writable", dir)
	}
	if err != nil {
		r.add("runtime directory", Fail, err.Error(), advice.For(protocol.CodeRuntimeDir))
		return ""
	}
	r.add("runtime directory", OK, dir, "")
	return dir
}

func (r *Report) checkDaemons(scope ops.Scope) {
	daemons, err := scope.Find()
	if err != nil {
		r.add("daemons", Warn, err.Error(), "")
		return
	}
	list, before := ops.List(daemons), len(r.Findings)
	for _, s := range list {
		name := fmt.Sprintf("%s (pid %d)", s.Collection, s.PID)
		// Any other daemon of another build has a socket that this build never calls.
		servesAll := slices.ContainsFunc(daemons, func(d ops.Daemon) bool { return d.Process.PID == s.PID && d.Session == "" })
		if s.State == protocol.StateUnresponsive {
			r.add("daemons", Warn, name+" does not answer, so its calls wait and then run cold", "Run turbod kill "+s.Collection+".")
		} else if servesAll && s.Build != protocol.Build() && s.State != protocol.StateDraining {
			r.add("daemons", Warn, name+" is build "+s.Build+", and declines this build's calls", "Run turbod stop "+s.Collection+".")
		}
	}
	if len(r.Findings) == before {
		r.add("daemons", OK, fmt.Sprintf("%d running", len(list)), "")
	}
}

// output runs a program in dir, from which a Python would import. Its stderr is dropped, because it may quote the environment.
func output(dir string, env []string, stdin []byte, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), programTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.WaitDelay = dir, env, bytes.NewReader(stdin), time.Second
	out, err := cmd.Output()
	if ctx.Err() != nil {
		err = fmt.Errorf("no result after %s", programTimeout)
	}
	return string(out), err
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndexByte(text, '\n')+1:]
}
