package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"turbod/ops"
	"turbod/protocol/eventlog"
	"turbod/protocol/rundir"
)

func stopCommand() *cobra.Command {
	timeout := duration(30 * time.Second)
	var noWait bool
	cmd := control(&cobra.Command{
		Use:   "stop {NS.NAME... | --all}",
		Short: "Let daemons finish their calls and exit",
		Long: `Make daemons take no more calls, and wait until they have finished those that
run and have exited. A new call starts a new daemon at once. After the timeout
the command fails, and the daemon goes on draining.`,
		Example: `  turbod stop kubernetes.core
  turbod stop --all --timeout 5m || turbod kill --all`,
	}, func(d ops.Daemon) (string, error) {
		if noWait {
			return "draining", d.Drain()
		}
		return "stopped", d.Stop(time.Duration(timeout))
	})
	cmd.Flags().Var(&timeout, "timeout", "how long to wait; a bare number is seconds, and 0 is no limit")
	cmd.Flags().BoolVar(&noWait, "no-wait", false, "return as soon as the daemons take no more calls")
	cmd.MarkFlagsMutuallyExclusive("timeout", "no-wait")
	return cmd
}

func killCommand() *cobra.Command {
	return control(&cobra.Command{
		Use:   "kill {NS.NAME... | --all}",
		Short: "End daemons and their workers now",
		Long: `End daemons and all their workers with SIGKILL, even if they do not answer, and
remove their files. Running tasks fail with an unknown outcome and are not run
again. What finished tasks left running, such as a service, is not touched.`,
		Example: `  turbod kill amazon.aws
  sudo turbod kill --all --user awx`,
	}, func(d ops.Daemon) (string, error) { return "killed", d.Kill() })
}

func reloadCommand() *cobra.Command {
	return control(&cobra.Command{
		Use:   "reload {NS.NAME... | --all}",
		Short: "Drop daemons' cached code and API sessions",
		Long: `Drop cached code and API sessions, so that the next call imports and logs in
afresh. Running calls finish as they are. SIGHUP does the same.`,
		Example: "  turbod reload kubernetes.core",
	}, func(d ops.Daemon) (string, error) { return "reloaded", d.Reload() })
}

// An outcome is what a command did to one daemon. Its JSON names are a public interface.
type outcome struct {
	Collection string `json:"collection"`
	PID        int    `json:"pid"`
	Result     string `json:"result"`
	Error      string `json:"error,omitempty"`

	err error
}

// control completes a command that does act to each daemon named.
func control(cmd *cobra.Command, act func(ops.Daemon) (result string, err error)) *cobra.Command {
	var flags opsFlags
	var all bool
	flags.add(cmd)
	flags.addPID(cmd)
	cmd.Flags().BoolVarP(&all, "all", "a", false, "all of this user's daemons")
	cmd.ValidArgsFunction = flags.completeRunning
	cmd.Args = func(_ *cobra.Command, names []string) error {
		if all && len(names) > 0 {
			return errors.New("give collection names or --all, not both")
		}
		if !all && len(names) == 0 && flags.pid == 0 {
			return errors.New("name a collection, such as kubernetes.core, or give --all")
		}
		for _, name := range names {
			if err := rundir.CheckCollection(name); err != nil {
				return err
			}
		}
		return nil
	}
	cmd.RunE = func(_ *cobra.Command, names []string) error {
		daemons, missing := flags.daemons(names...)
		if missing != nil && !errors.Is(missing, ops.ErrNotFound) {
			return missing
		}
		outcomes := ops.Each(daemons, func(d ops.Daemon) outcome {
			result, err := act(d)
			if errors.Is(err, ops.ErrNotFound) { // it left by itself, and took its state along
				result = "exited"
			} else if err != nil {
				return outcome{d.Collection, d.Process.PID, "failed", eventlog.Printable(err.Error()), errors.Join(about(d, err), statusFailed)}
			}
			return outcome{Collection: d.Collection, PID: d.Process.PID, Result: result}
		})
		return errors.Join(missing, printOutcomes(outcomes, flags.asJSON))
	}
	return cmd
}

// printOutcomes returns the errors among them.
func printOutcomes(outcomes []outcome, asJSON bool) (err error) {
	text := ""
	for _, o := range outcomes {
		if err = errors.Join(err, o.err); o.err == nil {
			text += fmt.Sprintf("%s (pid %d): %s\n", o.Collection, o.PID, o.Result)
		}
	}
	return errors.Join(show(asJSON, outcomes, text), err)
}

// about says which daemon err, which may be nil, is about.
func about(d ops.Daemon, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, ops.ErrUnresponsive):
		return fmt.Errorf("%s: %w; turbod kill ends it", d, err)
	}
	return fmt.Errorf("%s: %w", d, err)
}
