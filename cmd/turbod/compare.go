package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"turbod/controller/compare"
	"turbod/protocol/eventlog"
)

// The exit statuses of compare, which are those of diff(1).
const (
	statusDifferent = statusFailed
	statusTrouble   = statusUsage
)

// How much of a result the text shows. --json has all.
const (
	valuesOfATask = 8
	valueWidth    = 160
)

func compareCommand() *cobra.Command {
	var options compare.Options
	var asJSON bool
	shared := pflag.NewFlagSet("run", pflag.ContinueOnError)
	runCommand().Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "summary" && flag.Name != "report" { // the verdict takes their place
			shared.AddFlag(flag)
		}
	})
	cmd := &cobra.Command{
		Use:   "compare [FLAG...] ansible-playbook [ARGUMENT...]",
		Short: "Run a playbook in check mode, stock and warm, and show what differs",
		Long: `Run a playbook in check mode, stock and warm. Print each task and host whose
status or result differs, then both times. If any differs, another stock run
shows what varies anyway.

compare adds --check itself. It asks before a task with check_mode: false runs.
Each password is asked for once, and no_log and vault values stay hidden.

Exit status: 0 the same, 1 different, 2 trouble.`,
		Example: `  turbod compare ansible-playbook site.yml
  turbod compare --ssh ansible-playbook -i inventory site.yml -K`,
		Args: func(cmd *cobra.Command, argv []string) error {
			if len(argv) == 0 {
				return errors.New("compare needs a command, as in: turbod compare ansible-playbook site.yml")
			}
			return checkStrayValue(cmd, argv)
		},
		RunE: func(cmd *cobra.Command, argv []string) error {
			shared.VisitAll(func(flag *pflag.Flag) {
				if flag.Changed {
					options.RunFlags = append(options.RunFlags, "--"+flag.Name+"="+flag.Value.String())
				}
			})
			ctx, stop := signal.NotifyContext(cmd.Context(), stopSignals()...)
			defer stop()
			verdict, err := compare.Run(ctx, argv, options)
			if err == nil {
				err = show(asJSON, verdict, differenceLines(verdict.Differences)+verdictLines(verdict))
			}
			if err != nil {
				return errors.Join(err, statusTrouble)
			} else if !verdict.Same {
				return statusDifferent
			}
			return nil
		},
	}
	cmd.Flags().AddFlagSet(shared)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVarP(&options.Yes, "yes", "y", false, "let tasks with check_mode: false run, without asking")
	cmd.Flags().SetInterspersed(false) // flags after the command are its own
	return cmd
}

// stopSignals leaves a hang-up ignored under nohup.
func stopSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}

func differenceLines(differences []compare.Difference) string {
	var text strings.Builder
	line := func(format string, args ...any) {
		text.WriteString(eventlog.Printable(fmt.Sprintf(format, args...)) + "\n")
	}
	var last compare.Place
	shown := 0
	for _, d := range differences {
		task := compare.Place{Host: d.Host, Task: d.Task, Path: d.Path}
		if task != last {
			last, shown = task, 0
			if d.Host == "" {
				line("ansible-playbook")
			} else {
				line("%s: %s  (%s)", d.Host, d.Task, d.Path)
			}
		}
		switch shown++; {
		case shown == valuesOfATask+1:
			line("  and more; --json shows all")
		case shown > valuesOfATask:
		case d.Hidden:
			line("  %s: differs, and is hidden as a secret", d.Field)
		default:
			stock, warm := excerpts(valueText(d.Field, d.Stock), valueText(d.Field, d.Warm))
			line("  %s", d.Field)
			line("    stock: %s", stock)
			line("    warm:  %s", warm)
		}
	}
	return text.String()
}

func valueText(field string, value *any) string {
	if value == nil && field == "status" {
		return "not run"
	} else if value == nil {
		return "absent"
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(*value) // it came from JSON
	return strings.TrimSpace(text.String())
}

// excerpts cuts long values to the part in which they begin to differ.
func excerpts(stock, warm string) (string, string) {
	a, b := []rune(stock), []rune(warm)
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	from := max(0, min(same-valueWidth/4, max(len(a), len(b))-valueWidth))
	cut := func(value []rune) string {
		to := min(len(value), from+valueWidth)
		return strings.Repeat("…", min(from, 1)) + string(value[from:to]) + strings.Repeat("…", min(len(value)-to, 1))
	}
	return cut(a), cut(b)
}

func verdictLines(v compare.Verdict) string {
	count := func(n int, noun string) string {
		if n != 1 {
			noun += "s"
		}
		return fmt.Sprint(n, " ", noun)
	}
	found := "No difference"
	if !v.Same {
		found = "\n" + count(len(v.Differences), "difference")
	}
	text := fmt.Sprintf("%s in %s on %s.\n", found, count(v.Results, "result"), count(v.Hosts, "host"))
	if len(v.Varying) > 0 {
		text += fmt.Sprintf("Left out, for varying between stock runs too: %s. --json lists them.\n", count(len(v.Varying), "value"))
	}
	if v.StockExit != 0 {
		text += fmt.Sprintf("The playbook fails in stock's check mode (exit status %d), so some tasks may not have been compared.\n", v.StockExit)
	}
	if v.CallsWarm == 0 && v.CallsNotWarm > 0 {
		text += "No module ran warm. Remote hosts need --ssh, and containers --containers; \"turbod run --summary\" gives the reasons.\n"
	} else if v.CallsWarm > 0 {
		text += fmt.Sprintf("%d of %s ran warm.\n", v.CallsWarm, count(v.CallsWarm+v.CallsNotWarm, "module call"))
	}
	return text + fmt.Sprintf("Stock took %.1f s and warm %.1f s: %.2f times as fast.\n", v.StockSeconds, v.WarmSeconds, v.Ratio)
}
