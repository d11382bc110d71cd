package main

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"turbod/ops"
	"turbod/protocol/rundir"
)

func cancelCommand() *cobra.Command {
	var flags opsFlags
	var id uint64
	cmd := &cobra.Command{
		Use:   "cancel NS.NAME ID",
		Short: "End one call and leave the rest",
		Long: `End one call, by the ID that turbod inspect shows. Its module's process group is
killed, and its task fails and is not run again. Other calls go on.`,
		Example: `  turbod inspect kubernetes.core
  turbod cancel kubernetes.core 42`,
		Args: func(_ *cobra.Command, args []string) (err error) {
			if len(args) != 2 {
				return errors.New("name a collection and the ID of one of its calls, as turbod inspect shows it")
			}
			if id, err = strconv.ParseUint(args[1], 10, 64); err != nil {
				return fmt.Errorf("%q is not a call's ID; turbod inspect shows them", args[1])
			}
			return rundir.CheckCollection(args[0])
		},
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) != 1 {
				return firstOnly(flags.completeRunning)(cmd, args, typed)
			}
			var calls []string
			daemons, _ := flags.daemons(args...)
			for _, d := range daemons {
				status, _ := d.Inspect()
				for _, c := range status.Running {
					calls = append(calls, cobra.CompletionWithDesc(fmt.Sprint(c.ID), c.Module+", "+span(c.Seconds)))
				}
			}
			return calls, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(_ *cobra.Command, args []string) error {
			daemons, err := flags.daemons(args[0])
			if err != nil {
				return err
			}
			d, err := ops.Cancel(daemons, id)
			if err != nil {
				return err
			}
			done := outcome{Collection: d.Collection, PID: d.Process.PID, Result: fmt.Sprintf("cancelled call %d", id)}
			return printOutcomes([]outcome{done}, flags.asJSON)
		},
	}
	flags.add(cmd)
	flags.addPID(cmd)
	return cmd
}
