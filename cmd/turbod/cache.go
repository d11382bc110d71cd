package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"turbod/controller/cache"
	"turbod/protocol/eventlog"
	"turbod/protocol/settings"
)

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
	cmd := &cobra.Command{
		Use:   "cache",
		Short: "Show or clear what is kept between runs",
		Long: `Runs keep module payloads, bytecode and the names of what each playbook used, so
that the next run starts sooner. They are in TURBO_CACHE_DIR, or else in turbod
in your cache directory. Each entry is checked before it is used, so clearing the
cache is never needed after an edit or an upgrade. It is always safe.`,
		Example: "  turbod cache\n  turbod cache clear",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return showCache(asJSON) },
	}
	clearAll := func(*cobra.Command, []string) error { return clearCache(asJSON) }
	cmd.PersistentFlags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.AddCommand(
		&cobra.Command{Use: "show", Short: "Show what is kept, which is the default", Args: cobra.NoArgs, RunE: cmd.RunE},
		&cobra.Command{Use: "clear", Short: "Remove what is kept, even while playbooks run", Args: cobra.NoArgs, RunE: clearAll},
	)
	return cmd
}

// findCache returns a report with nothing counted yet.
func findCache() (cacheReport, error) {
	report := cacheReport{Format: cache.Format, Kinds: []cache.Usage{}}
	set, err := settings.ParseRun([]string{"TURBO_CACHE_DIR=" + os.Getenv("TURBO_CACHE_DIR")})
	if err != nil {
		return report, err
	}
	if report.Directory, err = cache.Locate(set); err == nil {
		err = cache.Check(report.Directory)
	} else if !errors.Is(err, cache.ErrOff) {
		return report, err
	}
	if err != nil {
		report.Problem = err.Error()
	}
	return report, nil
}

func (r *cacheReport) addUp() {
	for _, kind := range r.Kinds {
		r.Entries, r.Bytes = r.Entries+kind.Entries, r.Bytes+kind.Bytes
	}
}

func showCache(asJSON bool) error {
	report, err := findCache()
	if err != nil {
		return err
	}
	if report.Problem != "" {
		return show(asJSON, report, "Nothing is kept between runs: "+eventlog.Printable(report.Problem)+".\n")
	}
	if report.Kinds, err = cache.Measure(report.Directory); err != nil {
		return err
	}
	report.addUp()
	var t table
	t.add("KIND", "ENTRIES", "SIZE")
	for _, kind := range report.Kinds {
		t.add(kind.Kind, kind.Entries, diskSize(kind.Bytes))
	}
	t.add("total", report.Entries, diskSize(report.Bytes))
	return show(asJSON, report, fmt.Sprintf("%s (format %s)\n%s", eventlog.Printable(report.Directory), report.Format, &t))
}

func clearCache(asJSON bool) error {
	report, err := findCache()
	switch {
	case err != nil:
		return err
	case report.Directory == "":
		return showCache(asJSON)
	case report.Problem != "":
		return fmt.Errorf("nothing was removed: %s", report.Problem)
	}
	if report.Kinds, report.InUse, err = cache.Clear(report.Directory); err != nil {
		return err
	}
	report.addUp()
	text := fmt.Sprintf("Removed %s from %s.\n", diskSize(report.Bytes), eventlog.Printable(report.Directory))
	if report.InUse > 0 {
		text += "The plugins that a running playbook uses were left.\n"
	}
	return show(asJSON, report, text)
}

// diskSize is size for what may be small.
func diskSize(bytes int64) string {
	if bytes < 10<<20 {
		return fmt.Sprintf("%dKiB", (bytes+1023)>>10)
	}
	return size(uint64(bytes))
}
