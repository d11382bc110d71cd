//go:build portable || !linux

// Command turbo-client stands where Python would. This build has no daemon, so it becomes the real
// Python: an inventory that names it as the interpreter works on every controller.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"turbod/protocol"
	"turbod/protocol/ansiballz"
	"turbod/protocol/settings"
	"turbod/protocol/system"
)

func main() {
	env := os.Environ()
	if set, _ := settings.Parse(env); set.Strict {
		if err := refuseModule(os.Args[1:]); err != nil {
			result, _ := json.Marshal(map[string]any{"failed": true, "msg": "turbo-client: " + err.Error()})
			fmt.Printf("\n%s\n", result)
			os.Exit(1)
		}
	}
	python, err := findPython(env)
	if err == nil {
		env, err = countDepth(python, env)
	}
	if err == nil {
		err = syscall.Exec(python, append([]string{python}, os.Args[1:]...), env)
		err = fmt.Errorf("run %s (TURBO_PYTHON): %w", python, err)
	}
	fmt.Fprintln(os.Stderr, "turbo-client:", err)
	os.Exit(127)
}

// refuseModule returns an error if Python is asked to run a payload, as the sole argument or on stdin.
func refuseModule(args []string) (err error) {
	var script *os.File
	if len(args) == 0 && !system.IsTerminal(os.Stdin) {
		if script, err = spoolStdin(); err != nil {
			return fmt.Errorf("read standard input: %w", err)
		}
	} else if len(args) == 1 {
		if info, err := os.Stat(args[0]); err == nil && info.Mode().IsRegular() {
			script, _ = os.Open(args[0]) // Python reports the error
		}
	}
	head := make([]byte, ansiballz.HeadSize)
	if n, _ := script.ReadAt(head, 0); ansiballz.IsWrapper(head[:n]) {
		return fmt.Errorf("TURBO_STRICT is set and this call would run cold: %w", protocol.ErrNoDaemon)
	}
	return nil
}

// spoolStdin puts a file without a name in its place, so that both we and Python can read it.
func spoolStdin() (*os.File, error) {
	spool, err := os.CreateTemp("", "turbo-client-")
	if err == nil {
		err = os.Remove(spool.Name())
	}
	if err == nil {
		_, err = io.Copy(spool, os.Stdin)
	}
	if err != nil {
		return nil, err
	}
	_, err = spool.Seek(0, io.SeekStart)
	return spool, errors.Join(err, unix.Dup2(int(spool.Fd()), 0))
}
