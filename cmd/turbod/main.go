// Command turbod runs and operates the daemons that keep Ansible modules warm.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"turbod/protocol/rundir"
	"turbod/protocol/settings"
)

// commands make the subcommands. Each file adds its own.
var commands []func() *cobra.Command

func main() { os.Exit(run()) }

func run() int {
	if err := rootCommand().Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "turbod:", err)
		return 1
	}
	return 0
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "turbod",
		Short:         "Keep Ansible modules and their API sessions warm",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	for _, command := range commands {
		root.AddCommand(command())
	}
	return root
}

func runtimeDir() (string, error) {
	return rundir.Locate(settings.Lookup(os.Environ(), "TURBO_RUNTIME_DIR"))
}
