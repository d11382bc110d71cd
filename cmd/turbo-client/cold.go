//go:build linux && !portable

package main

import (
	"fmt"
	"os"

	"turbod/protocol/inherit"
)

// stubMark tells the hook's stub that a client has had its payload already, so that it now runs that cold.
const stubMark = "TURBO_STUB=cold"

// execPython becomes the real Python. It returns only on failure.
func execPython(python string, s script, env []string, signals inherit.Signals) error {
	env, err := countDepth(python, env)
	if err != nil {
		return err
	}
	if s.fromStdin {
		if err := replay(s.text); err != nil {
			return err
		}
	}
	takeCharge()
	err = signals.Exec(python, append([]string{python}, os.Args[1:]...), env)
	return fmt.Errorf("run %s (TURBO_PYTHON): %w", python, err)
}
