package main

import (
	"os"

	"github.com/spf13/cobra"

	"turbod/link/agent"
)

func init() { commands = append(commands, agentCommand) }

func agentCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "agent GREETING",
		Short:  `Serve a link of "turbod run --ssh" on a remote host`,
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE:   func(_ *cobra.Command, args []string) error { return agent.Serve(os.Stdin, os.Stdout, args[0]) },
	}
}
