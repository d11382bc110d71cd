package reaper

import (
	"context"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestKillSparesAReusedPID(t *testing.T) {
	t.Cleanup(func() { pidfdOpen = unix.PidfdOpen })
	for kernel, open := range map[string]func(int, int) (int, error){
		"new": unix.PidfdOpen,
		"old": func(int, int) (int, error) { return -1, unix.ENOSYS },
	} {
		t.Run(kernel, func(t *testing.T) {
			pidfdOpen = open
			child := exec.Command("sleep", "600")
			require.NoError(t, child.Start())
			defer func() { _, _ = child.Process.Kill(), child.Wait() }()
			found, err := Look(child.Process.Pid)
			require.NoError(t, err)
			id := found.ProcessID
			assert.Equal(t, os.Geteuid(), id.UID())

			former := ProcessID{PID: id.PID, Start: id.Start - 1}
			require.NoError(t, former.Kill())
			require.NoError(t, former.Wait(t.Context()))
			brief, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
			defer cancel()
			require.ErrorIs(t, id.Wait(brief), context.DeadlineExceeded)

			ended := make(chan error)
			go func() { ended <- id.Wait(t.Context()) }()
			require.NoError(t, id.Kill())
			require.NoError(t, <-ended) // though it is not reaped yet
		})
	}
}
