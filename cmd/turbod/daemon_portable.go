//go:build portable || !linux

package main

import (
	"github.com/spf13/cobra"

	"turbod/protocol"
)

// addDaemonCommands keeps the flags, output and status that each has on Linux while no daemon
// runs, so that a team's scripts work everywhere. Each first says why none does.
func addDaemonCommands(root *cobra.Command, operating ...*cobra.Command) {
	const needsLinux = " (daemons need Linux)"
	root.AddCommand(&cobra.Command{
		Use:                "serve",
		Short:              "Run one collection's daemon in the foreground" + needsLinux,
		DisableFlagParsing: true,
		RunE:               func(*cobra.Command, []string) error { return protocol.ErrNoDaemon },
	})
	for _, cmd := range operating {
		cmd.Short += needsLinux
		cmd.PreRun = func(*cobra.Command, []string) { complain(protocol.ErrNoDaemon) }
		root.AddCommand(cmd)
	}
}
