package harness

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// The normalisations that Diff documents. A difference that turbod causes belongs here only if
// docs/reliability.md lists it as known.
var (
	temporaryName = regexp.MustCompile(`/\S*_payload\.zip|(ansible-(?:tmp|moduletmp|local)-)[\w.-]+|(_payload_|^tmp|/tmp|\.ansible_tmp)[a-z0-9_]{8}`)
	copiedContent = regexp.MustCompile(`^\.[a-z0-9_]{8}$`) // The file that copy makes, in core 2.17 to 2.20.
	frames        = regexp.MustCompile(`(?m)^  File ".*", line \d+.*\n(?:    .*\n)*`)
	clockKeys     = []string{"start", "end", "delta", "elapsed", "atime", "mtime", "ctime"}
)

// Diff compares two runs of a playbook: the exit status and, for each task and host, the status,
// the result and the effect on Data. It returns a line for each difference that is left after
// these normalisations:
//
//  1. Each run's sandbox directory has one name.
//  2. The random part of a temporary name from Ansible or Python is dropped, and
//     so is the whole path of the payload's zip.
//  3. The frames of a traceback are dropped. Its exception and message stay.
//  4. Of clock readings (start, end, delta, elapsed, atime, mtime, ctime), only the type counts.
//  5. So too for the keys that a task lists in its variable "volatile", because they differ
//     between any two stock runs: "vars: {volatile: [inode]}".
//  6. Deprecations are sorted. A resident worker repeats those of its helpers' imports in the
//     order in which it first imported them.
func Diff(stock, warm *Report) []string {
	lines := diffValues("exit status", stock.Exit, warm.Exit)
	// Hosts finish in any order, but each host's tasks keep theirs.
	byHost := func(a, b TaskResult) int { return cmp.Compare(a.Host, b.Host) }
	left := slices.SortedStableFunc(slices.Values(stock.Tasks), byHost)
	right := slices.SortedStableFunc(slices.Values(warm.Tasks), byHost)
	for i := range min(len(left), len(right)) {
		a, b := left[i], right[i]
		if a.Name != b.Name || a.Host != b.Host {
			return append(lines, fmt.Sprintf("stock ran %q on %s where warm ran %q on %s", a.Name, a.Host, b.Name, b.Host))
		}
		lines = append(lines, diffValues(fmt.Sprintf("%q on %s: ", a.Name, a.Host), a.normal(stock.sandbox), b.normal(warm.sandbox))...)
	}
	return append(lines, diffValues("number of results", len(left), len(right))...)
}

// DiffCalls is Diff for two direct calls: it compares their exit status and both streams.
func DiffCalls(stock, warm Output, volatile ...string) []string {
	return diffValues("", stock.normal(volatile), warm.normal(volatile))
}

func (r TaskResult) normal(sandbox string) any {
	return normalise(map[string]any{"status": r.Status, "result": r.Result, "disk": r.Disk}, sandbox, r.Volatile)
}

func (o Output) normal(volatile []string) any {
	before, result, after := splitResult(o.Stdout)
	return normalise(map[string]any{
		"exit": o.Exit, "signal": o.Signal, "stderr": o.Stderr, "stdout": before + "<result>" + after, "result": result,
	}, o.sandbox, volatile)
}

func normalise(value any, sandbox string, volatile []string) any {
	switch value := value.(type) {
	case string:
		if sandbox != "" {
			value = strings.ReplaceAll(value, sandbox, "<sandbox>")
		}
		return frames.ReplaceAllString(temporaryName.ReplaceAllString(value, "$1$2*"), "")
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = normalise(item, sandbox, volatile)
		}
		return list
	case map[string]any:
		object := map[string]any{}
		for key, item := range value {
			if slices.Contains(clockKeys, key) || slices.Contains(volatile, key) {
				item = fmt.Sprintf("<any %T>", item)
			}
			if name, ok := item.(string); ok && key == "_original_basename" {
				item = copiedContent.ReplaceAllString(name, ".*")
			}
			// A key may be a path. Two that become one must both stay.
			key = normalise(key, sandbox, nil).(string)
			for _, taken := object[key]; taken; _, taken = object[key] {
				key += "'"
			}
			object[key] = normalise(item, sandbox, volatile)
			// Only now, since a traceback's frames would decide the order.
			if list, ok := object[key].([]any); ok && key == "deprecations" {
				slices.SortFunc(list, func(a, b any) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
			}
		}
		return object
	}
	return value
}

type absent struct{}

func (absent) GoString() string { return "nothing" }

func diffValues(path string, stock, warm any) (lines []string) {
	if reflect.DeepEqual(stock, warm) {
		return nil
	}
	switch a := stock.(type) {
	case map[string]any:
		if b, ok := warm.(map[string]any); ok {
			keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
			slices.Sort(keys)
			for _, key := range slices.Compact(keys) {
				lines = append(lines, diffValues(path+"."+key, member(a, key), member(b, key))...)
			}
			return lines
		}
	case []any:
		if b, ok := warm.([]any); ok && len(a) == len(b) {
			for i := range a {
				lines = append(lines, diffValues(fmt.Sprintf("%s[%d]", path, i), a[i], b[i])...)
			}
			return lines
		}
	}
	show := func(value any) string { return clip(fmt.Sprintf("%#v", value), 1200) }
	return []string{fmt.Sprintf("%s: stock has %s, warm has %s", path, show(stock), show(warm))}
}

func member(object map[string]any, key string) any {
	if value, ok := object[key]; ok {
		return value
	}
	return absent{}
}
