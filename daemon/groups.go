package daemon

import (
	"os"
	"os/user"
	"slices"
	"strconv"
)

// groupsAreOutdated reports whether the account's groups have changed since this daemon started.
// Every new login or sudo then differs from it, and a successor would serve them.
func groupsAreOutdated(differences []string, callerGroups []string) bool {
	if slices.ContainsFunc(differences, func(trait string) bool { return trait != "groups" && trait != "gid" }) {
		return false
	}
	account, err := user.LookupId(strconv.Itoa(os.Geteuid()))
	if err != nil {
		return false
	}
	current, err := account.GroupIds()
	if err != nil {
		return false
	}
	// A caller that still has older groups must not send a daemon away in its turn.
	return slices.Equal(asSet(current), asSet(callerGroups)) && !slices.Equal(asSet(current), asSet(ownGroups()))
}

func ownGroups() []string {
	ids, _ := os.Getgroups()
	var groups []string
	for _, id := range ids {
		groups = append(groups, strconv.Itoa(id))
	}
	return groups
}

func asSet(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }
