package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"turbod/daemon"
	"turbod/protocol/rundir"
	"turbod/protocol/settings"
)

func init() { commands = append(commands, serveCommand) }

func serveCommand() *cobra.Command {
	var config daemon.Config
	var ttl string
	cmd := &cobra.Command{
		Use:     "serve --collection NS.NAME",
		Short:   "Run one collection's daemon in the foreground",
		Example: "  turbod serve --collection kubernetes.core --ttl 10m",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if err := rundir.CheckCollection(config.Place.Collection); err != nil {
				return fmt.Errorf("--collection: %w", err)
			}
			set, err := settings.Parse(os.Environ())
			if err != nil {
				return err
			}
			if config.TTL = set.TTLOr(settings.DefaultTTL); ttl != "" {
				if config.TTL, err = settings.ParseDuration(ttl); err != nil {
					return fmt.Errorf("--ttl %q is not valid: %w", ttl, err)
				}
			}
			if config.Place.Dir, err = runtimeDir(); err != nil {
				return err
			}
			if !config.Spawned {
				config.Console = os.Stderr
			}
			return daemon.Serve(config)
		},
	}
	cmd.Flags().StringVar(&config.Place.Collection, "collection", "", "the collection to serve")
	cmd.Flags().StringVar(&ttl, "ttl", "", "idle time before exit; a bare number is seconds (default TURBO_TTL, else 15)")
	cmd.Flags().BoolVar(&config.Spawned, "spawned", false, "set by turbo-client")
	_ = cmd.Flags().MarkHidden("spawned")
	_ = cmd.MarkFlagRequired("collection")
	return cmd
}
