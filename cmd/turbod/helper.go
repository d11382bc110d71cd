package main

import (
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"turbod/controller"
)

func init() { commands = append(commands, helperCommand) }

func helperCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "helper DESCRIPTOR",
		Short:  "Serve one Ansible controller; turbod's hook starts this",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			fd, err := strconv.ParseUint(args[0], 10, 31)
			if err != nil {
				return err
			}
			return controller.ServeHelper(os.NewFile(uintptr(fd), "the run's socket"), os.Stdin)
		},
	}
}
