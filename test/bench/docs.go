package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"turbod/test/envs"
)

const (
	beginMark = "<!-- make bench BENCH=-write replaces from here... -->\n"
	endMark   = "<!-- ...to here. -->\n"
)

func writeDocs(opts options, r *results, tables string) error {
	root, err := envs.Root()
	if err != nil {
		return err
	}
	path := filepath.Join(root, "docs/benchmarks.md")
	page, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	setting, err := describeSetting(opts)
	if err != nil {
		return err
	}
	text, err := splice(string(page), "![A chart of the times in the first two tables](benchmarks.svg)\n\n"+setting+"\n"+tables)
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
for name in sys.argv[1:]:
    print(",", name, importlib.metadata.version(name), end="")
`

// describeSetting names the hardware and software that the figures came from.
func describeSetting(opts options) (string, error) {
	processor := runtime.GOARCH
	info, _ := os.ReadFile("/proc/cpuinfo")
	if match := regexp.MustCompile(`model name\s*: (.+)`).FindSubmatch(info); match != nil {
		processor = string(match[1])
	}
	text := fmt.Sprintf("- Measured on %s, in %d rounds, on %d cores (%s).\n",
		time.Now().Format(time.DateOnly), opts.rounds, runtime.NumCPU(), processor)
	for _, env := range []struct {
		name, use string
		packages  []string
	}{
		{"new", "All but `vcenter_vm_info`", []string{"ansible-core", "ansible", "mitogen", "kubernetes", "boto3"}},
		{"old", "`vcenter_vm_info`", []string{"ansible-core", "ansible", "aiohttp"}},
	} {
		venv, err := envs.Path(env.name)
		if err != nil {
			return "", err
		}
		out, err := exec.Command(filepath.Join(venv, "bin/python"), append([]string{"-c", listVersions}, env.packages...)...).CombinedOutput()
		if err != nil {
			return "", fmt.Errorf("list the versions in %s: %w\n%s", venv, err, out)
		}
		text += fmt.Sprintf("- %s: %s.\n", env.use, out)
	}
	return text, nil
}
