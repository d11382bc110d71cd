package launch

import (
	"bufio"
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"turbod/protocol/eventlog"
)

const maxReasons = 3

// summarize reads a tally: a line for each call, "warm" or "cold REASON".
func summarize(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return fmt.Sprintf("the calls were not counted: %v", err)
	}
	defer func() { _ = file.Close() }()
	warm, cold, counts := 0, 0, map[string]int{}
	for lines := bufio.NewScanner(file); lines.Scan(); {
		if reason, ok := strings.CutPrefix(lines.Text(), "cold "); ok {
			cold++
			counts[eventlog.Printable(reason)]++
		} else if lines.Text() == "warm" {
			warm++
		}
	}
	noun := "calls"
	if warm == 1 {
		noun = "call"
	}
	line := fmt.Sprintf("%d %s warm, %d cold", warm, noun, cold)
	if cold == 0 {
		return line
	}
	reasons := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	var parts []string
	for _, reason := range reasons[:min(len(reasons), maxReasons)] {
		parts = append(parts, fmt.Sprintf("%d: %s", counts[reason], reason))
		cold -= counts[reason]
	}
	if cold > 0 {
		parts = append(parts, fmt.Sprintf("%d: see turbod logs", cold))
	}
	return line + " (" + strings.Join(parts, "; ") + ")"
}
