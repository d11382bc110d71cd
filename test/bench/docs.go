package main

import (
	"errors"
	"fmt"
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

func writeDocs(r *results, tables string) error {
	for _, name := range workloadNames() {
		if found := r.records[name]; found != nil && found.Partial {
			return fmt.Errorf("-write replaces every figure, and the workload %q has not been measured in full", name)
		}
	}
	root, err := envs.Root()
	if err != nil {
		return err
	}
	path := filepath.Join(root, "docs/benchmarks.md")
	page, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	text, err := splice(string(page), "![A chart of the times in the first two tables](benchmarks.svg)\n\n"+describeSetting(r)+"\n"+tables)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return errors.Join(
		os.WriteFile(path, []byte(text), 0o644),
		os.WriteFile(filepath.Join(root, "docs/benchmarks.svg"), []byte(chart(r)), 0o644),
	)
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

// describeSetting names the hardware and software that the figures came from. A line that does
// not hold for every workload names those that it holds for.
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
		for _, line := range lines {
			if len(lines) > 1 {
				line += ": " + strings.Join(users[line], ", ")
			}
			text += "- " + line + ".\n"
		}
	}
	if missing := slices.DeleteFunc(workloadNames(), func(name string) bool { return r.records[name] != nil }); len(missing) > 0 {
		text += "- Not measured: `" + strings.Join(missing, "`, `") + "`.\n"
	}
	return text
}
