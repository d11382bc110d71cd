package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"turbod/ops"
)

// followInterval paces the look for new lines.
const followInterval = 100 * time.Millisecond

func logsCommand() *cobra.Command {
	var flags opsFlags
	var follow bool
	var lines uint
	cmd := &cobra.Command{
		Use:   "logs [NS.NAME]",
		Short: "Show the logs, even after the daemons have gone",
		Long: `Show one collection's log, or with no name those of all in order of time: why
each daemon started and exited, its warm-ups and crashes, and why calls ran cold
or lost speed. Each line has the time in UTC, a pid, the event and its reason;
--json prints one object a line. Each log keeps its last 0.5 to 1 MiB,
and never holds a task's arguments, environment or output.`,
		Example: `  turbod logs
  turbod logs kubernetes.core -n 20
  turbod logs amazon.aws -f --json | jq 'select(.event == "cold")'`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			return oneCollection(cmd, args)
		},
		ValidArgsFunction: firstOnly(func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			scope, _ := flags.scope()
			return scope.Logged(), cobra.ShellCompDirectiveNoFileComp
		}),
		RunE: func(cmd *cobra.Command, args []string) error {
			scope, err := flags.scope()
			if err != nil {
				return err
			}
			log, err := scope.OpenLogs(cmp.Or(args...))
			if err != nil {
				return err
			}
			defer log.Close()
			events, err := log.Read()
			if len(events) == 0 && len(args) == 0 && err == nil && !follow && !flags.asJSON {
				cmd.PrintErrln("Nothing has been logged.")
			}
			if cmd.Flags().Changed("lines") && uint(len(events)) > lines {
				events = events[uint(len(events))-lines:]
			}
			for {
				if err := errors.Join(printEvents(events, flags.asJSON), err); err != nil || !follow {
					return err
				}
				time.Sleep(followInterval)
				events, err = log.Read()
			}
		},
	}
	flags.add(cmd)
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing new events, from one daemon to the next")
	cmd.Flags().UintVarP(&lines, "lines", "n", 0, "start with only the last `N` events")
	return cmd
}

func printEvents(events []ops.CollectionEvent, asJSON bool) error {
	w := bufio.NewWriter(os.Stdout) // Flush reports a failure
	for _, event := range events {
		if asJSON {
			_ = json.NewEncoder(w).Encode(event)
			continue
		}
		_, _ = fmt.Fprintln(w, collectionEventLine(event.Collection, event.Event))
	}
	return w.Flush()
}
