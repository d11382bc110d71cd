package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"turbod/protocol"
)

func init() { commands = append(commands, logsCommand) }

func logsCommand() *cobra.Command {
	var flags opsFlags
	var follow bool
	var lines uint
	cmd := &cobra.Command{
		Use:   "logs NS.NAME",
		Short: "Show a collection's log, even after its daemon has gone",
		Long: `Show a collection's log: why each daemon started and exited, its warm-ups and
crashes, and why calls ran cold. Each line has the time in UTC, a pid, the event
and its reason; --json prints one object a line. The log keeps its last 0.5 to
1 MiB, and never holds a task's arguments, environment or output.`,
		Example: `  turbod logs kubernetes.core -n 20
  turbod logs amazon.aws -f --json | jq 'select(.event == "cold")'`,
		Args: oneCollection,
		ValidArgsFunction: firstOnly(func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			scope, _ := flags.scope()
			return scope.Logged(), cobra.ShellCompDirectiveNoFileComp
		}),
		RunE: func(cmd *cobra.Command, args []string) error {
			scope, err := flags.scope()
			if err != nil {
				return err
			}
			log, err := scope.OpenLog(args[0])
			if err != nil {
				return err
			}
			defer log.Close()
			show := func(events []protocol.Event) error { return printEvents(cmd.OutOrStdout(), events, flags.asJSON) }
			events, err := log.Read()
			if cmd.Flags().Changed("lines") && uint(len(events)) > lines {
				events = events[uint(len(events))-lines:]
			}
			if err := errors.Join(show(events), err); err != nil || !follow {
				return err
			}
			return log.Follow(cmd.Context(), show)
		},
	}
	flags.add(cmd)
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing new events, from one daemon to the next")
	cmd.Flags().UintVarP(&lines, "lines", "n", 0, "start with only the last `N` events")
	return cmd
}

func printEvents(to io.Writer, events []protocol.Event, asJSON bool) error {
	w := bufio.NewWriter(to) // Flush reports a failure
	for _, event := range events {
		if asJSON {
			_ = json.NewEncoder(w).Encode(event)
		} else {
			_, _ = fmt.Fprintln(w, eventLine(event))
		}
	}
	return w.Flush()
}
