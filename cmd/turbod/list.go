package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"turbod/ops"
	"turbod/protocol"
)

func init() { commands = append(commands, listCommand) }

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
		RunE: func(cmd *cobra.Command, _ []string) error {
			if onlyLinks {
				return listLinks(cmd.OutOrStdout(), flags)
			}
			find := func() ([]ops.Daemon, error) { return flags.daemons() }
			if everyone {
				find = ops.FindEveryones
			}
			daemons, err := find()
			if err != nil {
				return err
			}
			if flags.asJSON {
				return printJSON(cmd.OutOrStdout(), ops.List(daemons))
			}
			if err := printList(cmd.OutOrStdout(), ops.List(daemons), everyone); err != nil {
				return err
			}
			return appendLinks(cmd.OutOrStdout(), flags)
		},
	}
	flags.add(cmd)
	cmd.Flags().BoolVarP(&everyone, "all-users", "A", false, "as root, list every user's daemons")
	cmd.Flags().BoolVar(&onlyLinks, "links", false, `list only the links of "turbod run --ssh"`)
	cmd.MarkFlagsMutuallyExclusive("user", "all-users")
	cmd.MarkFlagsMutuallyExclusive("links", "all-users")
	return cmd
}

func printList(to io.Writer, list []protocol.Summary, withUser bool) error {
	if len(list) == 0 {
		_, err := fmt.Fprintln(to, "No daemon is running.")
		return err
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
	return t.print(to)
}
