//go:build linux && !portable

package main

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"turbod/daemon"
	"turbod/daemon/systemd"
	"turbod/protocol/rundir"
	"turbod/protocol/settings"
	"turbod/protocol/transient"
)

func serveCommand() *cobra.Command {
	var config daemon.Config
	var ttl string
	cmd := &cobra.Command{
		Use:   "serve --collection NS.NAME",
		Short: "Run one collection's daemon in the foreground",
		Long: `Run one collection's daemon in the foreground, with its log on stderr, until it
has been idle for its TTL. turbo-client and systemd run this for you.

SIGTERM and SIGINT drain it, a second SIGINT cancels its calls, and SIGHUP
reloads it. Under systemd it uses the socket that it is passed, and reports
its state. To have systemd start it on demand:

  systemctl --user enable --now turbod@NS.NAME.socket`,
		Example: "  turbod serve --collection kubernetes.core --ttl 10m",
		Args: func(cmd *cobra.Command, args []string) error {
			return refuseActivation(cmd, cmp.Or(cobra.NoArgs(cmd, args), cmd.ValidateRequiredFlags()))
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) (err error) {
			if config.Activated, err = systemd.Socket(); err == nil {
				err = serve(config, ttl)
			}
			if err != nil && config.Activated != nil {
				daemon.Refuse(config.Activated, err)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&config.Place.Collection, "collection", "", "the collection to serve")
	cmd.Flags().StringVar(&ttl, "ttl", "", "idle time before exit; a bare number is seconds (default TURBO_TTL, else 15)")
	cmd.Flags().StringVar(&config.Place.Session, "spawned", "", "set by turbo-client, to the session that it serves")
	_ = cmd.Flags().MarkHidden("spawned")
	_ = cmd.MarkFlagRequired("collection")
	cmd.SetFlagErrorFunc(refuseActivation)
	return cmd
}

// refuseActivation keeps a mistyped command line in a unit file from failing the socket.
func refuseActivation(_ *cobra.Command, usage error) error {
	if usage != nil {
		if activated, _ := systemd.Socket(); activated != nil {
			daemon.Refuse(activated, usage)
		}
	}
	return usage
}

func serve(config daemon.Config, ttl string) error {
	if err := rundir.CheckCollection(config.Place.Collection); err != nil {
		return fmt.Errorf("--collection: %w", err)
	}
	setting, err := runtimeSetting()
	if err != nil {
		return err
	}
	if config.Place.Dir, err = rundir.Locate(setting); err != nil {
		return err
	}
	// Under systemd nobody watches the start, and the default TTL beats no daemon.
	if config.TTL, config.TTLIsSet, config.Ignored = ownTTL(ttl); config.Ignored != nil && config.Activated == nil {
		return config.Ignored
	}
	config.Spawned = config.Place.Session != ""
	defer transient.Hold(config.Place.Dir)()
	return daemon.Serve(config)
}

// ownTTL returns a usable TTL even with an error.
func ownTTL(flag string) (ttl time.Duration, isSet bool, err error) {
	set, err := settings.Parse(os.Environ())
	ttl, isSet = set.TTLOr(settings.DefaultTTL), set.TTL != nil
	if flag == "" {
		return ttl, isSet, err
	}
	flagged, flagErr := settings.ParseDuration(flag)
	if flagErr != nil {
		return ttl, isSet, cmp.Or(err, fmt.Errorf("--ttl %q is not valid: %w", flag, flagErr))
	}
	return flagged, true, err
}
