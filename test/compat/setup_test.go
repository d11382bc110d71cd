package compat

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

func TestEachSetUpWithoutTheWrapperRunsWarm(t *testing.T) {
	t.Parallel()
	for _, line := range promised(t, "set-ups") {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			daemons := playWithoutTheWrapper(t, line, today(t), today(t)).List()
			require.Len(t, daemons, 1)
			assert.GreaterOrEqual(t, daemons[0].Calls, 4)
		})
	}
}

// playWithoutTheWrapper installs a collection, turns it on with a line of "set-ups", and runs tasks.
func playWithoutTheWrapper(t *testing.T, line string, collection, programs build) *harness.Sandbox {
	s := newSandbox(t)
	require.NoError(t, os.CopyFS(s.Home+"/.ansible/collections/ansible_collections/turbod", os.DirFS(collection.source+"/collection/ansible_collections/turbod")))
	book := harness.Playbook{
		Env: harness.Env(t, "old"), Tasks: fmt.Sprintf(tasks, ""),
		Environ: []string{"PATH=" + programs.bin + ":/usr/bin:/bin", fmt.Sprint("TURBO_STRICT=", collection == programs)},
	}
	switch place, setting, _ := strings.Cut(line, ": "); place {
	case "ansible.cfg":
		s.Write("ansible.cfg", "[defaults]\n"+setting+"\n")
	case "environment":
		book.Environ = append(book.Environ, setting)
	case "host":
		book.Inventory = "localhost " + setting + "\n"
	}
	s.Play(book)
	assert.Equal(t, "1\n2\n3\n4\n", s.Read("data/ran"))
	return s
}
