//go:build !portable

package main

import (
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"turbod/link/agent"
)

// The commands that run in a container of "turbod run --containers".

func containerKeeperCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "container-keeper DESCRIPTOR DESCRIPTOR GREETING TOOL SHELL",
		Short:  "Run container-agent from memory, and tidy up after it",
		Hidden: true,
		Args:   cobra.ExactArgs(5),
		RunE: func(_ *cobra.Command, args []string) error {
			var programs [2]*os.File
			for i := range programs {
				fd, err := strconv.ParseUint(args[i], 10, 31)
				if err != nil {
					return err
				}
				programs[i] = os.NewFile(uintptr(fd), "program")
			}
			return agent.Keep(programs, append([]string{"turbod", "container-agent"}, args[2:]...))
		},
	}
}

func containerAgentCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "container-agent GREETING TOOL SHELL",
		Short:  `Serve a link of "turbod run --containers"`,
		Hidden: true,
		Args:   cobra.ExactArgs(3),
		RunE: func(_ *cobra.Command, args []string) error {
			return agent.ServeContainer(os.Stdin, os.Stdout, args[0], args[1], args[2])
		},
	}
}
