package harness

import (
	_ "embed"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
)

//go:embed race_init.go.txt
var raceInit string

// raceBuild says that turbod is built with the race detector. The client never is: it would start
// too slowly.
var raceBuild = os.Getenv("TURBOD_RACE") != ""

// UseRaceBuild has a package's tests drive a race build of turbod whenever they run with -race
// themselves. Call it from an init function. TURBOD_RACE=1 does the same for any package.
func UseRaceBuild() {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		raceBuild = true
	}
}

// IsRaceBuild reports whether Turbod has the race detector, which makes it larger and slower.
func IsRaceBuild() bool { return raceBuild && os.Getenv("TURBOD_BIN") == "" }

// raceFlags returns go build's flags for a turbod that leaves its race reports in bin/races. A
// detached daemon has neither GORACE nor a stderr, so an overlay adds a file that sees to it.
func raceFlags(root, bin string) ([]string, error) {
	reports, source, overlay := filepath.Join(bin, "races"), filepath.Join(bin, "race_init.go"), filepath.Join(bin, "overlay.json")
	mapping, err := json.Marshal(map[string]any{"Replace": map[string]string{filepath.Join(root, "cmd/turbod/a_race_init.go"): source}})
	return []string{"-race", "-overlay", overlay, "-ldflags", "-w -X main.raceReports=" + reports}, errors.Join(
		err,
		os.Mkdir(reports, 0o700),
		os.Chmod(reports, 0o777), // Daemons of other users report too.
		os.WriteFile(source, []byte(raceInit), 0o600),
		os.WriteFile(overlay, mapping, 0o600),
	)
}

// TakeRaceReports removes and returns the reports of the sandbox's processes, and of those that
// belong to no sandbox. Any that are left when the test ends fail it.
func (s *Sandbox) TakeRaceReports() (reports []string) {
	bin := builtIn.Load()
	if bin == nil {
		return nil
	}
	paths, _ := filepath.Glob(filepath.Join(*bin, "races/*"))
	for _, path := range paths {
		if owner, _, _ := strings.Cut(filepath.Base(path), "."); owner == filepath.Base(s.Dir) || owner == "unknown" {
			if text, err := os.ReadFile(path); err == nil && os.Remove(path) == nil {
				reports = append(reports, string(text))
			}
		}
	}
	return reports
}
