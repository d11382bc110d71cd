package main

import (
	"os"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"turbod/controller"
	"turbod/protocol"
)

// The commands that turbod's own parts run, and users do not.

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

func manCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "man DIR",
		Short:  "Write the manual pages, dated SOURCE_DATE_EPOCH if that is set",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := os.MkdirAll(args[0], 0o755); err != nil {
				return err
			}
			cmd.Root().DisableAutoGenTag = true
			return doc.GenManTree(cmd.Root(), &doc.GenManHeader{Section: "1", Source: "turbod " + protocol.Build(), Manual: "turbod manual"}, args[0])
		},
	}
}
