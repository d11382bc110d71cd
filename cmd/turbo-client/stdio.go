//go:build linux && !portable

package main

import (
	"encoding/json"
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// A stream is one of the caller's descriptors. It may be non-blocking, and that
// flag is shared with the caller, so we wait instead of changing it.
type stream int

const (
	stdin  stream = 0
	stdout stream = 1
	stderr stream = 2
)

// read returns 0 at the end of input.
func (s stream) read(p []byte) (int, error) { return s.retry(unix.Read, p, unix.POLLIN) }

func (s stream) Write(p []byte) (written int, err error) {
	for written < len(p) {
		n, err := s.retry(unix.Write, p[written:], unix.POLLOUT)
		if err != nil {
			return written, err
		}
		written += n
	}
	return written, nil
}

func (s stream) retry(transfer func(int, []byte) (int, error), p []byte, ready int16) (int, error) {
	for {
		n, err := transfer(int(s), p)
		if errors.Is(err, unix.EAGAIN) {
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(s), Events: ready}}, -1)
		} else if !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}

func complain(err error) { _, _ = fmt.Fprintf(stderr, "turbo-client: %v\n", err) }

// failTask reports err as a module would, so that Ansible shows it as the
// task's message, and returns the exit status.
func failTask(err error) int {
	takeCharge()
	_, _ = fmt.Fprintf(stdout, "\n%s\n", failedResult(err))
	complain(err)
	return 1
}

func failedResult(err error) []byte {
	result, _ := json.Marshal(map[string]any{"failed": true, "msg": "turbo-client: " + err.Error()})
	return result
}

func strictError(whyCold error) error {
	return fmt.Errorf("TURBO_STRICT is set and this call would run cold: %w", whyCold)
}
