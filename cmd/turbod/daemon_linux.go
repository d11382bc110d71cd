//go:build !portable

package main

import (
	"os"

	"github.com/spf13/cobra"

	"turbod/link/agent"
)

// addDaemonCommands adds those that start a daemon or an agent, and those that operate daemons.
func addDaemonCommands(root *cobra.Command, operating ...*cobra.Command) {
	root.AddCommand(serveCommand(), agentCommand(), containerKeeperCommand(), containerAgentCommand())
	root.AddCommand(operating...)
}

func agentCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "agent GREETING",
		Short:  `Serve a link of "turbod run --ssh" on a remote host`,
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE:   func(_ *cobra.Command, args []string) error { return agent.Serve(os.Stdin, os.Stdout, args[0]) },
	}
}
