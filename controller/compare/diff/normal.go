package diff

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A difference that turbod causes belongs here only if docs/reliability.md lists it as known.
var (
	temporaryName = regexp.MustCompile(`(?:<sandbox>)?/\S*_payload\.zip|(ansible-(?:tmp|moduletmp|local)-)[\w.-]+|(_payload_|^tmp|/tmp|\.ansible_tmp)[a-z0-9_]{8}`)
	copiedContent = regexp.MustCompile(`^\.[a-z0-9_]{8}$`) // The file that copy makes, in core 2.17 to 2.20.
	frames        = regexp.MustCompile(`(?m)^  File ".*", line \d+.*\n(?:    .*\n)*`)
	timestamp     = regexp.MustCompile(`^\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d`)
)

// Normal returns a value of JSON without what differs between any two runs:
//
//  1. The run's own directory, unless that is empty, has one name.
//  2. The random part of a temporary name from Ansible or Python is dropped, and
//     so is the whole path of the payload's zip.
//  3. The frames of a traceback are dropped. Its exception and message stay.
//  4. Of clock readings (start, end, delta, elapsed, atime, mtime, ctime), only the type counts.
//  5. So too for the volatile keys.
//  6. Deprecations are sorted. A resident worker repeats those of its helpers' imports in the
//     order in which it first imported them.
func Normal(value any, dir string, volatile []string) any {
	switch value := value.(type) {
	case string:
		return normalText(value, dir)
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = Normal(item, dir, volatile)
		}
		return list
	case map[string]any:
		object := map[string]any{}
		for _, key := range keysOf(value) {
			item := value[key]
			if isClock(key, item) || slices.Contains(volatile, key) {
				item = "<any " + kindOf(item) + ">"
			}
			if name, ok := item.(string); ok && key == "_original_basename" {
				item = copiedContent.ReplaceAllString(name, ".*")
			}
			// A key may be a path. Two that become one must both stay.
			key = normalText(key, dir)
			for _, taken := object[key]; taken; _, taken = object[key] {
				key += "'"
			}
			object[key] = Normal(item, dir, volatile)
			// Only now, since a traceback's frames would decide the order.
			if list, ok := object[key].([]any); ok && key == "deprecations" {
				object[key] = sorted(list)
			}
		}
		return object
	}
	return value
}

func normalText(text, dir string) string {
	if dir != "" {
		text = strings.ReplaceAll(text, dir, "<sandbox>")
	}
	return frames.ReplaceAllString(temporaryName.ReplaceAllString(text, "$1$2*"), "")
}

// isClock is false for the start of a range of addresses, or a delta of two configurations.
func isClock(key string, value any) bool {
	switch key {
	case "start", "end":
		text, _ := value.(string)
		return timestamp.MatchString(text)
	case "delta", "elapsed", "atime", "mtime", "ctime":
		return kindOf(value) == "number" || kindOf(value) == "string"
	}
	return false
}

func sorted(list []any) []any {
	return slices.SortedFunc(slices.Values(list), func(a, b any) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
}
