package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"turbod/controller"
	"turbod/link"
	"turbod/ops/doctor"
	"turbod/protocol/system"
)

func doctorCommand() *cobra.Command {
	var asJSON, kill bool
	var pids []int
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the set-up, and say why calls ran cold",
		Long: `Check the binaries, the settings, Python and the runtime directory. Name the
Ansible that turbod run would start, and make a real warm call through it and a
private daemon that is gone afterwards. Then say why calls ran cold or lost
speed in the last 24 hours, and how to fix that. Run it in your project's
directory, as the user and with the TURBO_* settings that your tasks have.

It also lists this user's cloud.common turbo servers, which can leak and then
ignore SIGTERM. It ends them only with --kill-turbo-servers.

The exit status is 1 if a check fails. A warning leaves it 0.`,
		Example: `  turbod doctor
  TURBO_PYTHON=/opt/venv/bin/python turbod doctor
  turbod doctor --kill-turbo-servers`,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("pid") && !kill {
				return errors.New("--pid needs --kill-turbo-servers")
			}
			return cobra.NoArgs(cmd, args)
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			var ansible doctor.Ansible
			if program, passedOver, err := controller.FindCommand("ansible-playbook"); err == nil {
				ansible = doctor.Ansible{Playbook: program, PassedOver: passedOver}
			}
			report := doctor.Examine(ansible, os.Environ(), func(pid int) bool {
				return kill && (!cmd.Flags().Changed("pid") || slices.Contains(pids, pid))
			})
			if self, err := system.Executable(); err == nil && system.Portable {
				report.CheckAgents(link.MissingAgents(self, ""))
			}
			err = show(asJSON, report, diagnosis(report))
			if report.Failed() {
				err = errors.Join(err, statusFailed)
			}
			for _, pid := range pids {
				if !slices.ContainsFunc(report.OldServers, func(s doctor.OldServer) bool { return s.PID == pid }) {
					err = errors.Join(err, fmt.Errorf("pid %d is no turbo server of this user", pid), statusNotFound)
				}
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&kill, "kill-turbo-servers", false, "end this user's cloud.common turbo servers with SIGKILL")
	cmd.Flags().IntSliceVar(&pids, "pid", nil, "end only the turbo servers with these `pids`")
	return cmd
}

func diagnosis(report *doctor.Report) string {
	var text strings.Builder
	const row = "%-4s  %-17s  %s\n"
	for _, f := range report.Findings {
		verdict, check := f.Verdict, f.Check
		lines := wrap(f.Detail)
		if f.Fix != "" {
			lines = append(lines, wrap("Fix: "+f.Fix)...)
		}
		for _, line := range lines {
			fmt.Fprintf(&text, row, verdict, check, line)
			verdict, check = "", ""
		}
	}
	section(&text, "Turbo servers", report.OldServers, []any{"PID", "STATE", "MEMORY", "SOCKET"}, func(s doctor.OldServer) []any {
		state := "running"
		if s.Ended {
			state = "ended"
		}
		return []any{s.PID, state, size(s.RSS), s.Socket}
	})
	return text.String()
}

// wrap breaks text between words, to fit beside the first two columns.
func wrap(text string) []string {
	const width = 75
	var lines []string
	for _, word := range strings.Fields(text) {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+1+len(word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}
