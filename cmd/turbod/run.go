package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"turbod/controller"
	"turbod/protocol/settings"
)

func runCommand() *cobra.Command {
	var ssh, containers, summary bool
	var flags controller.Flags
	cmd := &cobra.Command{
		Use:   "run [FLAG...] COMMAND [ARGUMENT...]",
		Short: "Run an Ansible command with its tasks warm",
		Long: `Run an Ansible command with its tasks warm.

COMMAND is ansible-playbook, ansible, ansible-pull, ansible-runner, or anything
that starts them. Flags come before it, and the exit status is COMMAND's. Tasks
on remote hosts are left alone unless you add --ssh, and those in containers
unless you add --containers.`,
		Example: `  turbod run ansible-playbook site.yml
  turbod run --ssh ansible-playbook -i inventory site.yml
  turbod run --containers --summary --report turbod.json molecule test`,
		Args: func(cmd *cobra.Command, argv []string) error {
			if len(argv) == 0 {
				return errors.New("run needs a command, as in: turbod run ansible-playbook site.yml")
			}
			if _, err := settings.ParseOptionalPath(flags.Report); err != nil {
				return fmt.Errorf("--report is not valid: %w", err)
			}
			return checkStrayValue(cmd, argv)
		},
		RunE: func(cmd *cobra.Command, argv []string) error {
			if cmd.Flags().Changed("ssh") {
				flags.SSH = &ssh
			}
			if cmd.Flags().Changed("containers") {
				flags.Containers = &containers
			}
			if cmd.Flags().Changed("summary") {
				flags.Summary = &summary
			}
			status, err := controller.Run(argv, flags)
			if err == nil {
				controller.ExitAs(status)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&ssh, "ssh", false, "run tasks on SSH hosts warm too (default TURBO_SSH)")
	cmd.Flags().BoolVar(&containers, "containers", false, "run tasks in podman and docker containers and chroots warm too (default TURBO_CONTAINERS)")
	cmd.Flags().BoolVar(&summary, "summary", false, "end with a summary on stderr (default TURBO_SUMMARY, else on a terminal)")
	cmd.Flags().StringVar(&flags.Report, "report", "", "write the summary to `FILE` as JSON (default TURBO_REPORT)")
	cmd.Flags().SetInterspersed(false) // flags after COMMAND are its own
	return cmd
}

func execCommand() *cobra.Command {
	return &cobra.Command{
		Use:                "exec SIGNALS PROGRAM NAME [ARGUMENT...]",
		Short:              `Become the command of "turbod run"`,
		Hidden:             true,
		DisableFlagParsing: true,
		Args:               cobra.MinimumNArgs(3),
		RunE: func(_ *cobra.Command, args []string) error {
			return controller.Exec(args[0], args[1], args[2:])
		},
	}
}
