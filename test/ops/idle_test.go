package ops

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"turbod/protocol"
	"turbod/protocol/rundir"
)

func TestNoCommandMovesTheDeadline(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.Start(s.Command("sh", "-c", "exec turbod serve "+serveDemo))
	s.WaitFor("the daemon", func() bool { return len(s.List()) == 1 })
	for _, command := range []string{"inspect acme.demo", "reload acme.demo", "cancel acme.demo 1", "logs acme.demo", "doctor"} {
		s.Turbod(strings.Fields(command)...)
	}
	before := s.List()[0]
	time.Sleep(time.Second)
	s.Turbod("reload", "--all")
	after := s.List()[0]
	assert.LessOrEqual(t, after.ExitsInSeconds, before.ExitsInSeconds-1)
	assert.Zero(t, after.Calls)
	assert.Equal(t, "idle", after.State)
}

// A daemon that is wedged, unlike one that is stopped, looks healthy in /proc.
func TestASilentDaemonIsUnresponsive(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.Start(s.Command("sh", "-c", "exec turbod serve "+serveDemo))
	s.WaitFor("the daemon", func() bool { return len(s.List()) == 1 })
	sockets, _ := filepath.Glob(s.RuntimeDir + "/*@*/ops.sock")
	require.Len(t, sockets, 1)
	require.NoError(t, unix.Unlink(sockets[0]))
	silent, err := rundir.Listen(sockets[0])
	require.NoError(t, err)
	defer silent.Close()

	began := time.Now()
	assert.Equal(t, "unresponsive", s.List()[0].State)
	assert.Less(t, time.Since(began), protocol.Patience)
	assert.Zero(t, s.Turbod("kill", "acme.demo").Exit)
	assert.Empty(t, s.Daemons())
}

func TestAnIdleActivatedDaemonSeldomWakes(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	startManager(t, s, serveDemo)
	probeSucceeds(t, s)
	threads := fmt.Sprintf("/proc/%d/task/*/status", s.List()[0].PID)
	wakings := func() (counts []string) {
		files, _ := filepath.Glob(threads)
		require.NotEmpty(t, files)
		for _, file := range files {
			counts = append(counts, regexp.MustCompile(`voluntary_ctxt_switches:\s+\d+`).FindString(s.Read(file)))
		}
		return counts
	}
	// It looks at the free memory after a second for each 2 GiB of it.
	s.WaitFor("a second of sleep", func() bool {
		before := wakings()
		time.Sleep(time.Second)
		return slices.Equal(before, wakings())
	})
}
