package room

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestDiskVectors(t *testing.T) {
	text, err := os.ReadFile("testdata/disks.json")
	require.NoError(t, err)
	var vectors []struct {
		Name string
		unix.Statfs_t
		Size int64
		Fits bool
	}
	require.NoError(t, json.Unmarshal(text, &vectors))
	require.NotEmpty(t, vectors)
	for _, v := range vectors {
		assert.Equal(t, v.Fits, diskOf("", v.Statfs_t).Spare() >= v.Size, v.Name)
	}
}

func TestADirectoryThatIsNotMadeYetHasItsParentsRoom(t *testing.T) {
	dir := t.TempDir()
	assert.Equal(t, dir, Disk(dir+"/a/b").Of)
	assert.ErrorContains(t, MayWrite(dir+"/a/b", 1<<60), "nearly full")
}
