package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"turbod/link"
	"turbod/ops"
	"turbod/protocol"
)

func listCommand() *cobra.Command {
	var flags opsFlags
	var everyone, onlyLinks bool
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls", "ps"},
		Short:   "List the running daemons",
		Long: `List this user's daemons. The state is idle, busy, draining (finishing its
calls, and taking no more) or unresponsive (stopped, or silent for a second).
MEMORY is the resident memory of the daemon and all its Python processes. They
share most of it: PSS counts each shared page once, and is what they really cost.
HELD BY has the pid of each Ansible run that keeps the daemon from expiring.

A second table has the open links of "turbod run --ssh", each with the pid of
its Ansible run. For those as JSON, use --links --json.`,
		Example: `  turbod list
  turbod list --json | jq -r '.[] | select(.state == "busy").collection'
  sudo turbod list --all-users`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			if onlyLinks {
				links, err := flags.links()
				if err != nil {
					return err
				}
				return show(flags.asJSON, links, linkTable(links))
			}
			find := func() ([]ops.Daemon, error) { return flags.daemons() }
			if everyone {
				find = ops.FindEveryones
			}
			daemons, err := find()
			if err != nil {
				return err
			}
			list := ops.List(daemons)
			if err := show(flags.asJSON, list, daemonTable(list, everyone)); err != nil || flags.asJSON {
				return err
			}
			if links, _ := flags.links(); len(links) > 0 {
				_, err = fmt.Print("\n", linkTable(links))
			}
			return err
		},
	}
	flags.add(cmd)
	cmd.Flags().BoolVarP(&everyone, "all-users", "A", false, "as root, list every user's daemons")
	cmd.Flags().BoolVar(&onlyLinks, "links", false, `list only the links of "turbod run --ssh"`)
	cmd.MarkFlagsMutuallyExclusive("user", "all-users")
	cmd.MarkFlagsMutuallyExclusive("links", "all-users")
	return cmd
}

func daemonTable(list []protocol.Summary, withUser bool) string {
	if len(list) == 0 {
		return "No daemon is running.\n"
	}
	var t table
	add := func(user string, cells ...any) {
		if withUser {
			cells = append([]any{user}, cells...)
		}
		t.add(cells...)
	}
	add("USER", "COLLECTION", "PID", "STATE", "UPTIME", "EXITS IN", "RUNNING", "QUEUED", "CALLS", "WORKERS", "MEMORY", "PSS", "HELD BY")
	for _, s := range list {
		if user := ops.UserName(s.UID); s.State == protocol.StateUnresponsive {
			add(user, s.Collection, s.PID, s.State, span(s.Uptime), "", "", "", "", "", size(s.RSS), "", "")
		} else {
			add(user, s.Collection, s.PID, s.State, span(s.Uptime), exitsIn(s), s.Active, s.Queued, s.Calls, s.Workers, size(s.RSS), size(s.PSS), heldBy(s))
		}
	}
	return t.String()
}

// links returns the open links of the runs in these flags' scope.
func (f *opsFlags) links() ([]link.Info, error) {
	scope, err := f.scope()
	links := []link.Info{}
	for _, dir := range scope.Dirs {
		links = append(links, link.List(dir, scope.UID)...)
	}
	return links, err
}

func linkTable(links []link.Info) string {
	if len(links) == 0 {
		return "No link is open.\n"
	}
	var t table
	t.add("LINK TO", "ADDRESS", "RUN", "UPTIME", "CLOSES IN", "RUNNING", "COMMANDS")
	for _, l := range links {
		closes := span(l.ClosesIn)
		if l.Active > 0 {
			closes = ""
		}
		t.add(l.Host, l.Address, l.Controller, span(l.Uptime), closes, l.Active, l.Commands)
	}
	return t.String()
}
