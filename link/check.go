package link

import (
	"context"
	"os"

	"turbod/link/wire"
)

// What "turbod hosts check" asks, without opening a link.

// CheckScript returns start.sh in the form that changes and starts nothing. It needs mark and named,
// and ends with "found HOW DIRECTORY", or with "refuse" and the words that Refusal reads.
func CheckScript(turbod, client string) string {
	return "check=yes " + scriptFor(findBuilds(turbod, client))
}

// CheckSSH returns why the builtin plugin's command line would allow no link, or nil.
func CheckSSH(ctx context.Context, argv []string) error {
	cwd, err := os.Getwd()
	if err != nil {
		return err
	}
	if len(argv) == 0 {
		return errNeedCommand
	}
	_, err = findMaster(ctx, wire.SSH{Argv: argv, Env: os.Environ(), Cwd: cwd})
	return err
}
