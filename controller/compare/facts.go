package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"turbod/controller/compare/diff"
)

// measurements are facts that any program on the host moves, turbod included, and the marks of one login.
var measurements = []string{
	"ansible_date_time", "ansible_uptime_seconds", "ansible_loadavg", "ansible_memfree_mb", "ansible_memory_mb", "ansible_swapfree_mb",
	"size_available", "block_available", "block_used", "inode_available", "inode_used",
	"SSH_CLIENT", "SSH_CONNECTION", "SSH_TTY", "SUDO_COMMAND", "XDG_SESSION_ID",
}

// unorderedFacts have an order by chance, on which the stock runs often agree. Mounts come in the order
// that their threads end, and the others are short sets in Python.
var unorderedFacts = []string{"ansible_mounts", "ansible_interfaces", "ansible_virtualization_tech_guest", "ansible_virtualization_tech_host"}

// normalResult is diff.Normal, with what is known to vary in gathered facts.
func normalResult(result any) any {
	result = diff.Normal(result, "", nil)
	object, _ := result.(map[string]any)
	facts, ok := diff.Normal(object["ansible_facts"], "", measurements).(map[string]any)
	if !ok {
		return result
	}
	object["ansible_facts"] = facts
	for _, name := range unorderedFacts {
		items, _ := facts[name].([]any)
		slices.SortFunc(items, func(a, b any) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	}
	// "turbod run" carries the user's settings through ssh and become.
	environ, _ := facts["ansible_env"].(map[string]any)
	maps.DeleteFunc(environ, func(name string, _ any) bool {
		return strings.HasPrefix(name, "TURBO_") || name == "ANSIBLE_TURBO_LOOKUP_TTL"
	})
	return result
}
