package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"turbod/test/envs"
)

const (
	beginMark = "<!-- make bench BENCH=-write replaces from here... -->\n"
	endMark   = "<!-- ...to here. -->\n"
)

// headlines are the workloads of the README's table, under titles that need no context.
var headlines = []struct{ name, title string }{
	{"role", "A configuration role of about 50 tasks, local"},
	{"role-ssh-30ms", "The same with `--ssh` and sudo, 30 ms away"},
	{"role-podman", "The same with `--containers`, in podman"},
	{"hardening", "A hardening role of 600 tasks, with `--ssh` and sudo"},
	{"reconcile", "A Kubernetes operator's reconcile"},
}

func writeDocs(r *results) error {
	for _, name := range workloadNames() {
		if found := r.records[name]; found != nil && found.Partial {
			return fmt.Errorf("-write replaces every figure, and the workload %q has not been measured in full", name)
		}
	}
	root, err := envs.Root()
	if err != nil {
		return err
	}
	files, err := documents(r, os.DirFS(root))
	if err != nil {
		return err
	}
	for path, text := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(root, path), []byte(text), 0o644))
	}
	return err
}

// documents returns the new text of each file that holds figures. Users' pages get what tells
// turbod from its rivals, and the project's own gets everything, with the targets.
func documents(r *results, checkout fs.FS) (map[string]string, error) {
	files := map[string]string{"docs/benchmarks.svg": chart(r)}
	for path, generated := range map[string]string{
		"README.md":             headlineTable(r),
		"docs/benchmarks.md":    describeSetting(r) + "\n" + publishedTables(r) + "\n![A chart of the times](benchmarks.svg)\n",
		"test/bench/results.md": describeSetting(r) + "\n" + report(r),
	} {
		page, err := fs.ReadFile(checkout, path)
		if err != nil {
			return nil, err
		}
		if files[path], err = splice(string(page), generated); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return files, nil
}

// headlineTable leaves out a workload that lacks a figure.
func headlineTable(r *results) string {
	lines := [][]string{{"Whole command, from a cold start", "Stock", "Mitogen", "`turbod run`", "Faster than stock"}}
	for _, h := range headlines {
		line := []string{h.title}
		var seconds []float64
		for _, c := range []contender{stock, mitogen, laterRun} {
			if samples := r.get(cell{h.name, c}, wholeSeconds); samples != nil {
				line, seconds = append(line, number(median(samples))+" s"), append(seconds, median(samples))
			}
		}
		if len(seconds) == 3 {
			lines = append(lines, append(line, fmt.Sprintf("%.1f×", seconds[0]/seconds[2])))
		}
	}
	return markdownTable(lines)
}

func publishedTables(r *results) string {
	var sections []string
	for _, m := range []metric{wholeSeconds, taskMillis, controllerCPU, hostsCPU, peakMiB, hostPeak, hostLeft} {
		sections = append(sections, section(m.table().heading, grid(r, m)))
	}
	return joinSections(sections)
}

// splice replaces what lies between the marks.
func splice(page, generated string) (string, error) {
	before, rest, _ := strings.Cut(page, beginMark)
	_, after, ok := strings.Cut(rest, endMark)
	if !ok {
		return "", fmt.Errorf("want the line %q and then the line %q", beginMark, endMark)
	}
	return before + beginMark + "\n" + generated + "\n" + endMark + after, nil
}

const listVersions = `
import importlib.metadata, platform, sys
print("Python", platform.python_version(), end="")
installed = {found.name.lower(): found.version for found in importlib.metadata.distributions()}
for name in filter(installed.get, sys.argv[1:]):
    print(",", name, installed[name], end="")
`

var namedPackages = []string{"ansible-core", "ansible", "mitogen", "kubernetes", "boto3", "aiohttp", "pyvmomi", "openstacksdk"}

func describeSoftware(env string) (string, error) {
	venv, err := envs.Path(env)
	if err != nil {
		return "", err
	}
	out, err := exec.Command(filepath.Join(venv, "bin/python"), append([]string{"-c", listVersions}, namedPackages...)...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("list the versions in %s: %w\n%s", venv, err, out)
	}
	return string(out), nil
}

func describeMachine() string {
	processor := runtime.GOARCH
	info, _ := os.ReadFile("/proc/cpuinfo")
	if match := regexp.MustCompile(`model name\s*: (.+)`).FindSubmatch(info); match != nil {
		processor = string(match[1])
	}
	return fmt.Sprintf("on %s, on %d cores (%s)", time.Now().Format(time.DateOnly), runtime.NumCPU(), processor)
}

// describeSetting names the hardware and software that the figures came from. The commonest line
// comes first, and each other names the workloads that it holds for.
func describeSetting(r *results) (text string) {
	for _, describe := range []func(*record) string{
		func(found *record) string {
			return fmt.Sprintf("Measured %s, in %d round%s", found.Machine, found.Rounds, strings.Repeat("s", min(max(found.Rounds-1, 0), 1)))
		},
		func(found *record) string { return found.Software },
	} {
		var lines []string
		users := map[string][]string{}
		for _, name := range workloadNames() {
			if found := r.records[name]; found != nil {
				line := describe(found)
				if !slices.Contains(lines, line) {
					lines = append(lines, line)
				}
				users[line] = append(users[line], "`"+name+"`")
			}
		}
		slices.SortStableFunc(lines, func(a, b string) int { return len(users[b]) - len(users[a]) })
		for i, line := range lines {
			if i > 0 {
				line = "For " + strings.Join(users[line], ", ") + ": " + line
			}
			text += "- " + line + ".\n"
		}
	}
	if missing := slices.DeleteFunc(workloadNames(), func(name string) bool { return r.records[name] != nil }); len(missing) > 0 {
		text += "- Not measured: `" + strings.Join(missing, "`, `") + "`.\n"
	}
	return text
}
