package main

import (
	"encoding/json"
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"turbod/daemon/ops"
)

func init() { commands = append(commands, listCommand) }

func listCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List this user's daemons",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := runtimeDir()
			if err != nil {
				return err
			}
			daemons, err := ops.Find(dir, os.Geteuid())
			if err != nil {
				return err
			}
			list := ops.List(daemons)
			if asJSON {
				return json.NewEncoder(cmd.OutOrStdout()).Encode(list)
			}
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			_, _ = fmt.Fprintln(table, "COLLECTION\tPID\tSTATE\tCALLS")
			for _, s := range list {
				_, _ = fmt.Fprintf(table, "%s\t%d\t%s\t%d\n", s.Collection, s.PID, s.State, s.Calls)
			}
			return table.Flush()
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
