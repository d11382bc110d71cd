package protocol

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestPeerOf(t *testing.T) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	require.NoError(t, err)
	require.NoError(t, unix.Close(pair[1]))
	socket := os.NewFile(uintptr(pair[0]), "socket")
	uid, pid, err := PeerOf(socket)
	require.NoError(t, err)
	assert.Equal(t, []int{os.Geteuid(), os.Getpid()}, []int{uid, pid})

	require.NoError(t, socket.Close())
	uid, _, err = PeerOf(socket)
	assert.Error(t, err)
	assert.Equal(t, -1, uid, "a failure must not look like root")
}
