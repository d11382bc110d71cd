package hosts

import (
	_ "embed"
	"maps"
	"slices"
	"strings"
)

//go:embed clean.sh
var cleanScript string

// A Cleaning is what was done to a host, or would be but for Ansible's --check.
type Cleaning struct {
	Status
	DryRun  bool     `json:"dry_run"`
	Ended   int      `json:"ended"`   // agents and daemons
	Removed []string `json:"removed"` // directories
	Left    []string `json:"left"`    // a sentence for each thing that has turbod's name, and stays
}

// CleanUp ends turbod's processes on the hosts, and removes its files.
func CleanUp(args []string) ([]Cleaning, error) {
	answers, err := visit(job{Login: cleanScript, Become: cleanScript}, args)
	var done []Cleaning
	for _, a := range answers {
		done = append(done, a.cleaning())
	}
	return done, err
}

func (a *answer) cleaning() Cleaning {
	c := Cleaning{Status: a.status(Clean, "", ""), Removed: []string{}, Left: []string{}}
	ended, left := map[string]bool{}, map[string]string{} // become may do what the login user could not
	for l := range a.lines() {
		dir, user, _ := strings.Cut(l.rest, " ")
		switch l.word {
		case "dry":
			c.DryRun = true
		case "ended":
			ended[l.rest] = true
		case "removed":
			if delete(left, l.rest); !slices.Contains(c.Removed, l.rest) {
				c.Removed = append(c.Removed, l.rest)
			}
		case "left":
			left[dir] = l.rest
		case "unreached":
			left[dir] = dir + " belongs to " + user + ", whom only --become reaches"
		case "theirs":
			left[dir] = dir + " belongs to " + user + ", who has an agent of their own or runs turbod there"
		case Busy, Failed:
			c.Status = a.status(l.word, "", "%s", l.rest)
		}
	}
	if status, found := a.trouble(); found {
		c.Status = status
	}
	for _, dir := range slices.Sorted(maps.Keys(left)) {
		if !slices.Contains(c.Removed, dir) {
			c.Left = append(c.Left, strings.TrimSpace(left[dir]))
		}
	}
	c.Ended = len(ended)
	return c
}
