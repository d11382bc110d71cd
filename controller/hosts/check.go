package hosts

import (
	"context"
	_ "embed"
	"os"
	"strings"
	"sync"

	"turbod/link"
	"turbod/protocol"
	"turbod/protocol/dial"
)

//go:embed check.sh
var checkScript string

// sshAtOnce is how many "ssh -G" run side by side.
const sshAtOnce = 8

// A Verdict says whether a host would run warm.
type Verdict struct {
	Status
	// Agent says of the programs in Directory whether they are "installed", "uploaded" or "to upload".
	Agent     string `json:"agent,omitempty"`
	Directory string `json:"directory,omitempty"`
}

// Check changes nothing on the hosts.
func Check(args []string) ([]Verdict, error) {
	client, err := dial.FindClient()
	if err != nil {
		return nil, err
	}
	turbod, err := os.Executable()
	if err != nil {
		return nil, err
	}
	// The link's own script looks for the agent, so that the two cannot disagree.
	login := "look() (\n" + link.CheckScript(turbod, client) + ")\n" +
		`passed=$(look); printf '%s\n' "$passed"; case $passed in *"$mark found "*) passed=/${passed#*/} ;; *) exit ;; esac` + "\n"
	answers, err := visit(job{Login: login + checkScript, Become: checkScript, Check: true}, args)
	verdicts, turns := make([]Verdict, len(answers)), make(chan struct{}, sshAtOnce)
	var all sync.WaitGroup
	for i, a := range answers {
		turns <- struct{}{}
		all.Go(func() {
			verdicts[i] = a.verdict()
			<-turns
		})
	}
	all.Wait()
	return verdicts, err
}

func (a *answer) verdict() (v Verdict) {
	var found bool
	if v.Status, found = a.trouble(); found {
		return v
	}
	cold := func(why error) Verdict { return Verdict{Status: a.status(Cold, protocol.CodeOf(why), "%v", why)} }
	if err := link.CheckSSH(context.Background(), a.SSH); err != nil {
		return cold(err)
	}
	v.Status = a.status(Warm, "", "")
	for l := range a.lines() {
		first, rest, _ := strings.Cut(l.rest, " ")
		switch {
		case l.word == "refuse":
			return cold(link.Refusal(l.rest))
		case l.word == "found":
			v.Agent, v.Directory = strings.Replace(first, "_", " ", 1), rest
		case l.word == "cold" && v.State == Warm && l.become:
			v.Status = a.status(Cold, first, "as %s: %s", l.user, rest)
		case l.word == "cold" && v.State == Warm:
			v.Status = a.status(Cold, first, "%s", rest)
		}
	}
	return v
}
