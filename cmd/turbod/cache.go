package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"turbod/controller/cache"
	"turbod/protocol/eventlog"
	"turbod/protocol/settings"
)

func init() { commands = append(commands, cacheCommand) }

// A cacheReport is the JSON of both commands. After clear, it counts what was removed.
type cacheReport struct {
	Directory string        `json:"directory"` // empty if the cache is off
	Format    string        `json:"format"`
	Problem   string        `json:"problem,omitempty"` // why runs keep nothing
	Kinds     []cache.Usage `json:"kinds"`
	Entries   int           `json:"entries"`
	Bytes     int64         `json:"bytes"`
	InUse     int           `json:"in_use,omitempty"` // copies of the plugins that clear left
}

func cacheCommand() *cobra.Command {
	asJSON := false
	run := func(act func(*cacheReport) error, print func(io.Writer, cacheReport) error) func(*cobra.Command, []string) error {
		return func(cmd *cobra.Command, _ []string) error {
			report, err := examineCache(act)
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(cmd.OutOrStdout(), report)
			case report.Directory == "":
				_, err := fmt.Fprintf(cmd.OutOrStdout(), "Nothing is kept between runs: %s.\n", report.Problem)
				return err
			}
			return print(cmd.OutOrStdout(), report)
		}
	}
	cmd := &cobra.Command{
		Use:   "cache",
		Short: "Show or clear what is kept between runs",
		Long: `Runs keep module payloads, bytecode and the names of what each playbook used, so
that the next run starts sooner. They are in TURBO_CACHE_DIR, or else in turbod
in your cache directory. Each entry is checked before it is used, so clearing the
cache is never needed after an edit or an upgrade. It is always safe.`,
		Example: "  turbod cache\n  turbod cache clear",
		Args:    cobra.NoArgs,
		RunE:    run(measureCache, printCache),
	}
	cmd.PersistentFlags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.AddCommand(
		&cobra.Command{Use: "show", Short: "Show what is kept, which is the default", Args: cobra.NoArgs, RunE: cmd.RunE},
		&cobra.Command{Use: "clear", Short: "Remove what is kept, even while playbooks run", Args: cobra.NoArgs, RunE: run(clearCache, printCleared)},
	)
	return cmd
}

func examineCache(act func(*cacheReport) error) (cacheReport, error) {
	report := cacheReport{Format: cache.Format, Kinds: []cache.Usage{}}
	set, err := settings.ParseRun([]string{"TURBO_CACHE_DIR=" + os.Getenv("TURBO_CACHE_DIR")})
	if err != nil {
		return report, err
	}
	if report.Directory, err = cache.Locate(set); errors.Is(err, cache.ErrOff) {
		report.Problem = err.Error()
		return report, nil
	} else if err != nil {
		return report, err
	}
	if err := cache.Check(report.Directory); err != nil {
		report.Problem = err.Error()
	}
	err = act(&report)
	for _, kind := range report.Kinds {
		report.Entries, report.Bytes = report.Entries+kind.Entries, report.Bytes+kind.Bytes
	}
	return report, err
}

func measureCache(report *cacheReport) (err error) {
	if report.Problem == "" {
		report.Kinds, err = cache.Measure(report.Directory)
	}
	return err
}

func clearCache(report *cacheReport) (err error) {
	if report.Problem != "" {
		return fmt.Errorf("nothing was removed: %s", report.Problem)
	}
	report.Kinds, report.InUse, err = cache.Clear(report.Directory)
	return err
}

func printCache(to io.Writer, report cacheReport) error {
	if report.Problem != "" {
		_, err := fmt.Fprintf(to, "Nothing is kept between runs: %s.\n", eventlog.Printable(report.Problem))
		return err
	}
	if _, err := fmt.Fprintf(to, "%s (format %s)\n", eventlog.Printable(report.Directory), report.Format); err != nil {
		return err
	}
	var t table
	t.add("KIND", "ENTRIES", "SIZE")
	for _, kind := range report.Kinds {
		t.add(kind.Kind, kind.Entries, diskSize(kind.Bytes))
	}
	t.add("total", report.Entries, diskSize(report.Bytes))
	return t.print(to)
}

// diskSize is size for what may be small.
func diskSize(bytes int64) string {
	if bytes < 10<<20 {
		return fmt.Sprintf("%dKiB", (bytes+1023)>>10)
	}
	return size(uint64(bytes))
}

func printCleared(to io.Writer, report cacheReport) error {
	text := fmt.Sprintf("Removed %s from %s.\n", diskSize(report.Bytes), eventlog.Printable(report.Directory))
	if report.InUse > 0 {
		text += "The plugins that a running playbook uses were left.\n"
	}
	_, err := io.WriteString(to, text)
	return err
}
