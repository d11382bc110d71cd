package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"turbod/controller/hosts"
	"turbod/ops/advice"
)

func hostsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "hosts",
		Short: "Look after turbod on the SSH hosts of an inventory",
		Long: `Look after what "turbod run --ssh" has on the hosts of an inventory.

Each command takes a pattern and the options of the ansible command, and reaches
the hosts as that would. It acts as the login user, and again under become if
the inventory or --become asks for that. If only your plays do, add --become.

Exit status: 0 done, 1 some host is cold, busy, failed or unreachable, 2 bad
usage, 3 no host matches.`,
		Example: `  turbod hosts check all -i inventory
  turbod hosts logs web1 -i inventory --become -n 20
  turbod hosts clean all -i inventory --become --ask-become-pass`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return errors.Join(errors.New("hosts needs check, logs or clean, as in: turbod hosts check all -i inventory"), statusUsage)
		},
	}
	logs := hostsSubcommand(showHostLogs, "logs", "Show the daemons' logs on the hosts",
		`Show each host's logs in order of time, as "turbod logs" would there. Root, as
the login or become user, shows those of every user.`)
	logs.Flags().UintP("lines", "n", 0, "show only the last `N` events of each host")
	cmd.AddCommand(logs,
		hostsSubcommand(checkHosts, "check", "Say whether each host would run warm, and why not",
			`Say for each host whether "turbod run --ssh" would run its tasks warm, and why
not. It writes nothing there, and starts none of turbod's programs.`),
		hostsSubcommand(cleanHosts, "clean", "End turbod's processes on the hosts, and remove its files",
			`End the agents and daemons on each host, and remove the uploaded programs and
the runtime directories. Root, as the login or become user, also cleans up after
any other user that a play has become. A running task is never ended: its host
is reported as busy. An install stays. With --check, it only says what it would do.`))
	return cmd
}

// hostsFlags are our own flags, which may stand anywhere among Ansible's.
type hostsFlags struct {
	asJSON, help bool
	lines        int
	ansible      []string
}

func hostsSubcommand(run func(hostsFlags) error, name, short, long string) *cobra.Command {
	var flags hostsFlags
	cmd := &cobra.Command{
		Use: name + " PATTERN [ANSIBLE OPTION...]", Short: short, Long: long,
		Example:            "  turbod hosts " + name + " all -i inventory --become",
		DisableFlagParsing: true,
		Args:               func(cmd *cobra.Command, args []string) error { return flags.parse(cmd, args) },
		RunE: func(cmd *cobra.Command, _ []string) error {
			if flags.help {
				return cmd.Help()
			}
			err := run(flags)
			if failure, is := errors.AsType[hosts.AnsibleError](err); is && (failure.Status == 2 || failure.Status == 5) {
				return statusUsage // Ansible's, for bad options
			} else if errors.Is(err, hosts.ErrNoHosts) {
				return errors.Join(err, statusNotFound)
			}
			return err
		},
	}
	cmd.Flags().Bool("json", false, "print JSON")
	return cmd
}

func (f *hostsFlags) parse(cmd *cobra.Command, args []string) (err error) {
	for i := 0; i < len(args); i++ {
		name, value, joined := strings.Cut(args[i], "=")
		if rest, short := strings.CutPrefix(name, "-n"); short && rest != "" {
			name, value, joined = "-n", rest, true
		}
		switch {
		case args[i] == "-h" || args[i] == "--help":
			f.help = true
			return nil
		case args[i] == "--json":
			f.asJSON = true
		case (name == "-n" || name == "--lines") && cmd.Flags().Lookup("lines") != nil:
			if !joined && i+1 < len(args) {
				i++
				value = args[i]
			}
			if f.lines, err = strconv.Atoi(value); err != nil || f.lines < 1 {
				return fmt.Errorf("%s needs a number above 0, not %q", name, value)
			}
		default:
			f.ansible = append(f.ansible, args[i])
		}
	}
	if len(f.ansible) == 0 {
		return fmt.Errorf("name the hosts, as in: %s all -i inventory", cmd.CommandPath())
	}
	return hosts.CheckArguments(f.ansible)
}

func checkHosts(flags hostsFlags) error {
	verdicts, err := hosts.Check(flags.ansible)
	if err != nil {
		return err
	}
	var rows hostTable
	var tips []string
	for _, v := range verdicts {
		rows.add(v.Status, "agent "+v.Agent+" in "+v.Directory)
		if tip := v.Code + ": " + advice.For(v.Code) + "\n"; v.State == hosts.Cold && !slices.Contains(tips, tip) {
			tips = append(tips, tip)
		}
	}
	return errors.Join(show(flags.asJSON, verdicts, rows.String()+strings.Join(tips, "")), rows.outcome())
}

func cleanHosts(flags hostsFlags) error {
	cleanings, err := hosts.CleanUp(flags.ansible)
	if err != nil {
		return err
	}
	var rows hostTable
	for _, c := range cleanings {
		ended, removed, did := "ended", "removed", []string{}
		if c.DryRun {
			ended, removed = "would end", "would remove"
		}
		if c.Ended > 0 {
			did = append(did, fmt.Sprintf("%s %d of turbod's processes", ended, c.Ended))
		}
		if len(c.Removed) > 0 {
			did = append(did, removed+" "+strings.Join(c.Removed, ", "))
		}
		if len(did) == 0 {
			did = append(did, "nothing to remove")
		}
		rows.add(c.Status, strings.Join(did, "; "))
		for _, left := range c.Left {
			rows.table.add(c.Host, "note", left)
		}
	}
	return errors.Join(show(flags.asJSON, cleanings, rows.String()), rows.outcome())
}

func showHostLogs(flags hostsFlags) error {
	events, missed, err := hosts.Logs(flags.ansible, flags.lines)
	if err != nil {
		return err
	}
	var hostWidth, userWidth int
	for _, e := range events {
		hostWidth, userWidth = max(hostWidth, len(e.Host)), max(userWidth, len(e.User))
	}
	w := bufio.NewWriter(os.Stdout) // Flush reports a failure
	for _, e := range events {
		if flags.asJSON {
			_ = json.NewEncoder(w).Encode(e)
		} else {
			_, _ = fmt.Fprintf(w, "%-*s  %-*s  %s\n", hostWidth, e.Host, userWidth, e.User, collectionEventLine(e.Collection, e.Event))
		}
	}
	err = w.Flush()
	for _, s := range missed {
		if fmt.Fprintf(os.Stderr, "turbod: %s: %s: %s\n", s.Host, s.State, s.Reason); !s.Good() {
			err = errors.Join(err, statusFailed)
		}
	}
	if len(events) == 0 && err == nil && !flags.asJSON {
		fmt.Fprintln(os.Stderr, "Nothing has been logged. If your plays use become, add --become.")
	}
	return err
}

// A hostTable has a row for each host, and counts them by state.
type hostTable struct {
	table  table
	states []string
	counts map[string]int
	failed bool
}

// add shows detail for a host that has no reason.
func (t *hostTable) add(s hosts.Status, detail string) {
	if t.counts == nil {
		t.counts = map[string]int{}
		t.table.add("HOST", "STATE", "DETAIL")
	}
	if t.counts[s.State]++; t.counts[s.State] == 1 {
		t.states = append(t.states, s.State)
	}
	if s.State == hosts.Cold {
		detail = s.Code + ": " + s.Reason
	} else if s.Reason != "" {
		detail = s.Reason
	}
	t.table.add(s.Host, s.State, detail)
	t.failed = t.failed || !s.Good()
}

func (t *hostTable) String() string {
	var counts []string
	for _, state := range t.states {
		counts = append(counts, fmt.Sprint(t.counts[state], " ", state))
	}
	return t.table.String() + "\n" + strings.Join(counts, ", ") + "\n"
}

func (t *hostTable) outcome() error {
	if t.failed {
		return statusFailed
	}
	return nil
}
