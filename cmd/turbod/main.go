// Command turbod runs and operates the daemons that keep Ansible modules warm. Each file has the
// flags and the printing of a subcommand, and leaves the work to package controller (run, helper),
// daemon (serve), link/agent (agent) or ops (most others).
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"turbod/controller"
	"turbod/ops"
	"turbod/protocol"
	"turbod/protocol/eventlog"
	"turbod/protocol/settings"
)

// An exitStatus, returned as a command's error, ends turbod with that status
// and no message. Joined to another error, it sets the status for that one.
type exitStatus int

func (exitStatus) Error() string { return "" }

const (
	statusFailed   exitStatus = 1
	statusUsage    exitStatus = 2
	statusNotFound exitStatus = 3
)

func main() { os.Exit(run()) }

func run() int {
	root := rootCommand()
	parsed := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		parsed = err == nil
		return err
	}
	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	complain(err)
	status := statusFailed
	switch notStarted, is := errors.AsType[*controller.StartError](err); {
	case is:
		return notStarted.Status
	case errors.As(err, &status):
	case !parsed:
		fmt.Fprintf(os.Stderr, "See '%s --help'.\n", cmd.CommandPath())
		status = statusUsage
	case errors.Is(err, ops.ErrNotFound):
		status = statusNotFound
	}
	return int(status)
}

// complain prints each line of an error, which may quote what a user typed.
func complain(err error) {
	for line := range strings.Lines(err.Error()) {
		if line = strings.TrimSpace(line); line != "" {
			fmt.Fprintln(os.Stderr, "turbod:", eventlog.Printable(line))
		}
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "turbod",
		Short: "Keep Ansible modules and their API sessions warm",
		Long: `turbod keeps Ansible modules and their API sessions warm. Each collection gets
one daemon, which starts with its first task and exits when it has been idle
for TURBO_TTL. The commands that operate daemons never start one, and never
make one stay longer.

Exit status: 0 done, 1 failed, 2 bad usage, 3 no such daemon, call or log.`,
		Example: `  turbod run ansible-playbook site.yml
  turbod list
  turbod stop --all`,
		Version:       protocol.Build(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("turbod {{.Version}}\n")
	root.AddCommand(runCommand(), compareCommand(), hostsCommand(), doctorCommand(), cacheCommand(), versionCommand())
	addDaemonCommands(root, listCommand(), inspectCommand(), logsCommand(), stopCommand(), killCommand(), reloadCommand(), cancelCommand())
	root.AddCommand(execCommand(), helperCommand(), manCommand())
	root.InitDefaultCompletionCmd()
	readValuesAsSettings(root)
	return root
}

// runtimeSetting reads TURBO_RUNTIME_DIR alone: a mistake in another setting
// must not keep an operator from a daemon.
func runtimeSetting() (string, error) {
	set, err := settings.Parse([]string{"TURBO_RUNTIME_DIR=" + os.Getenv("TURBO_RUNTIME_DIR")})
	return set.RuntimeDir, err
}
