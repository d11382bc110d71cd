package main

import (
	"errors"

	"github.com/spf13/cobra"

	"turbod/collection/launch"
)

func init() { commands = append(commands, runCommand) }

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run COMMAND [ARGUMENT...]",
		Short: "Run an Ansible command with its local tasks warm",
		Long: `Run an Ansible command with its local tasks warm.

COMMAND is ansible-playbook, ansible, ansible-runner, or anything that starts
them. Tasks on remote hosts are left alone. The exit status is COMMAND's.`,
		Example: "  turbod run ansible-playbook site.yml",
		Args: func(_ *cobra.Command, argv []string) error {
			if len(argv) == 0 {
				return errors.New("run needs a command, as in: turbod run ansible-playbook site.yml")
			}
			return nil
		},
		RunE: func(_ *cobra.Command, argv []string) error {
			status, err := launch.Run(argv)
			if failed, ok := errors.AsType[*launch.StartError](err); ok {
				return errors.Join(err, exitStatus(failed.Status))
			}
			if err == nil {
				launch.ExitAs(status)
			}
			return err
		},
	}
	cmd.Flags().SetInterspersed(false) // flags after COMMAND are its own
	return cmd
}
