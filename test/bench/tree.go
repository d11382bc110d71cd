package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"turbod/reaper"
)

const sampleInterval = 20 * time.Millisecond

// adoptOrphans keeps every process that we cause among our descendants, however it detaches.
// That is how daemons, turbo mode's servers and SSH masters are counted, and how we know that
// they are ours to end.
func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// A tree is the descendants that we have gained since it was made.
type tree struct {
	before map[int]bool // The back ends.
}

type process struct{ pid, parent int }

func newTree() tree {
	t := tree{before: map[int]bool{}}
	for _, p := range descendants() {
		t.before[p.pid] = true
	}
	return t
}

func (t tree) members() []process {
	return slices.DeleteFunc(descendants(), func(p process) bool { return t.before[p.pid] })
}

// kill ends and reaps the members. No exec.Cmd among them may still be waited for.
func (t tree) kill() error {
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(5 * time.Millisecond) {
		left := t.members()
		if len(left) == 0 {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("processes survived SIGKILL: %v", left)
		}
		for _, p := range left {
			_ = unix.Kill(p.pid, unix.SIGKILL)
			if p.parent == os.Getpid() {
				_, _ = unix.Wait4(p.pid, nil, unix.WNOHANG, nil)
			}
		}
	}
}

// pss is in MiB.
func (t tree) pss() (sum float64) {
	for _, p := range t.members() {
		sum += mebibytes(reaper.PSS(p.pid))
	}
	return sum
}

// watchPeak samples until the function that it returns is called, which gives the highest value.
func watchPeak(sample func() float64) func() float64 {
	stop, peak := make(chan struct{}), make(chan float64)
	go func() {
		highest := 0.0
		for {
			highest = max(highest, sample())
			select {
			case <-stop:
				peak <- highest
				return
			case <-time.After(sampleInterval):
			}
		}
	}()
	return func() float64 {
		close(stop)
		return <-peak
	}
}

func (p process) isTurboServer() bool {
	return slices.ContainsFunc(reaper.ProcessID{PID: p.pid}.Args(), func(arg string) bool { return strings.HasSuffix(arg, ".turbo.server") })
}

func descendants() []process {
	children := map[int][]process{}
	for _, p := range reaper.ProcessTable() {
		children[p.Parent] = append(children[p.Parent], process{p.PID, p.Parent})
	}
	found := children[os.Getpid()]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].pid]...)
	}
	return found
}

func mebibytes(bytes uint64) float64 { return float64(bytes) / (1 << 20) }

// cpuTime is exact, where /proc counts in ticks of 10 ms.
func cpuTime(pid int) (time.Duration, error) {
	var used unix.Timespec
	err := unix.ClockGettime(int32(^pid<<3|2), &used) // As clock_getcpuclockid(3) names it.
	return time.Duration(used.Nano()), err
}
