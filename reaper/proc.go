package reaper

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Look reads /proc/PID/stat for whichever process has pid now, even one that has ended.
func Look(pid int) (Process, error) {
	path := ProcessID{PID: pid}.Path("stat")
	text, err := os.ReadFile(path)
	if err != nil {
		return Process{}, err
	}
	// The second field is the command's name, which may hold anything.
	const state, parent, threads, start, exitCode = 0, 1, 17, 19, 49
	fields := strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:]))
	if len(fields) <= start {
		return Process{}, fmt.Errorf("%s is too short", path)
	}
	// The first thread shows as a zombie while others still hold the files open.
	zombie := fields[state] == "Z" && fields[threads] == "1"
	p := Process{ProcessID: ProcessID{PID: pid}, Stopped: fields[state] == "T", Ended: zombie || fields[state] == "X"}
	if zombie && len(fields) > exitCode {
		code, err := strconv.Atoi(fields[exitCode])
		p.status, p.hasStatus = unix.WaitStatus(code), err == nil
	}
	p.Parent, _ = strconv.Atoi(fields[parent])
	p.Start, err = strconv.ParseUint(fields[start], 10, 64)
	return p, err
}

// ProcessTable returns every process that /proc shows, with those that wait to be reaped.
func ProcessTable() []Process {
	entries, _ := os.ReadDir("/proc")
	var all []Process
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, err := Look(pid); err == nil {
				all = append(all, p)
			}
		}
	}
	return all
}

// RSS returns the resident memory of process pid in bytes, or 0 if it has gone.
func RSS(pid int) uint64 {
	text, _ := os.ReadFile(ProcessID{PID: pid}.Path("statm"))
	var size, pages uint64
	_, _ = fmt.Sscan(string(text), &size, &pages)
	return pages * uint64(os.Getpagesize())
}

// PSS is like RSS, but divides each page among the processes that share it. The kernel walks the
// process's page tables for it, which takes about a millisecond. Where it does not, PSS is RSS.
func PSS(pid int) uint64 {
	text, _ := os.ReadFile(ProcessID{PID: pid}.Path("smaps_rollup"))
	_, rest, _ := strings.Cut(string(text), "\nPss:")
	var kib uint64
	if _, err := fmt.Sscan(rest, &kib); err != nil {
		return RSS(pid)
	}
	return kib << 10
}
