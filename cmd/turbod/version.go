package main

import (
	"runtime"

	"github.com/spf13/cobra"

	"turbod/protocol"
)

func versionCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "version",
		Short:             "Print the version",
		Long:              "Print the version. A daemon serves only clients of the same version.",
		Example:           "  turbod version --json",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			facts := map[string]string{"version": protocol.Build(), "go": runtime.Version(), "platform": runtime.GOOS + "/" + runtime.GOARCH}
			return show(asJSON, facts, "turbod "+protocol.Build()+"\n")
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
