package reaper

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
)

// A ProcessID names one process for good: a pid is reused, but not with the
// same start time.
type ProcessID struct {
	PID   int    `json:"pid"`
	Start uint64 `json:"start_ticks"`
}

// Identify returns the identity of the process that has pid now.
func Identify(pid int) (ProcessID, error) {
	path := "/proc/" + strconv.Itoa(pid) + "/stat"
	text, err := os.ReadFile(path)
	if err != nil {
		return ProcessID{}, err
	}
	// The second field is the command's name, which may hold anything.
	const startField = 19
	fields := bytes.Fields(text[bytes.LastIndexByte(text, ')')+1:])
	if len(fields) <= startField {
		return ProcessID{}, fmt.Errorf("%s is too short", path)
	}
	start, err := strconv.ParseUint(string(fields[startField]), 10, 64)
	return ProcessID{PID: pid, Start: start}, err
}
