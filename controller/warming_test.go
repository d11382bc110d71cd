package controller

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"turbod/collection"
	"turbod/protocol"
	"turbod/protocol/ansiballz"
)

// warmUpOf takes a name such as "ns.col.module".
func warmUpOf(name string, env ...string) warmUp {
	dot := strings.LastIndexByte(name, '.')
	payload := collection.Wrap("ansible_collections."+name[:dot]+".plugins.modules"+name[dot:], []byte("zip"), "{}")
	return warmUp{protocol.WarmUp{Python: "/usr/bin/python3", Env: env}, payload}
}

// daemons stand in for the client and all behind it. A warm-up lasts until it is answered.
type daemons struct {
	answers chan bool
	mu      sync.Mutex
	modules []string
}

func startQueue(t *testing.T) (*warmingQueue, *daemons) {
	d := &daemons{answers: make(chan bool)}
	q := startWarming(func(ctx context.Context, w warmUp) bool {
		payload, _ := ansiballz.Parse(w.payload)
		d.mu.Lock()
		d.modules = append(d.modules, payload.Module())
		d.mu.Unlock()
		select {
		case more := <-d.answers:
			return more
		case <-ctx.Done():
			return false
		}
	})
	t.Cleanup(q.close)
	return q, d
}

func (d *daemons) asked() []string {
	synctest.Wait()
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.modules
}

func TestWarmUpsGoOneAtATimeInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, d := startQueue(t)
		q.add(warmUp{payload: []byte("no wrapper")})
		for _, name := range []string{"a.a.one", "b.b.two", "a.a.three"} {
			q.add(warmUpOf(name))
		}
		assert.Equal(t, []string{"a.a.one"}, d.asked())
		d.answers <- true
		assert.Equal(t, []string{"a.a.one", "b.b.two"}, d.asked())
		d.answers <- true
		assert.Equal(t, []string{"a.a.one", "b.b.two", "a.a.three"}, d.asked())
	})
}

func TestEnoughAppliesToOneCollectionInOneEnvironment(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, d := startQueue(t)
		otherPython := warmUpOf("a.a.python")
		otherPython.Python = "/opt/python"
		for _, w := range []warmUp{warmUpOf("a.a.first"), warmUpOf("a.a.sibling"), warmUpOf("a.a.env", "A=1"), otherPython, warmUpOf("b.b.other")} {
			q.add(w)
		}
		for range 3 {
			d.answers <- false
		}
		assert.Equal(t, []string{"a.a.first", "a.a.env", "a.a.python", "b.b.other"}, d.asked())
	})
}

func TestASlowWarmUpDelaysNeitherTheControllerNorItsExit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // which fails if add or close blocks
		q, d := startQueue(t)
		for range 2 * maxWarmUps {
			q.add(warmUpOf("a.a.slow"))
		}
		require.Len(t, d.asked(), 1)
		q.close()
		assert.Len(t, d.asked(), 1)
	})
}

func TestCodeThatHasChangedIsNotWarmed(t *testing.T) {
	for name, change := range map[string]func(dir string) error{
		"an edit":         func(dir string) error { return os.WriteFile(dir+"/utils/deep/a.py", nil, 0o644) },
		"a set-back time": func(dir string) error { return os.Chtimes(dir+"/utils/deep/a.py", time.Unix(1, 0), time.Unix(1, 0)) },
		"a new file":      func(dir string) error { _, err := os.MkdirTemp(dir+"/utils", ""); return err },
		"a link's target": func(dir string) error { return os.WriteFile(dir+"/outside.py", nil, 0o644) },
		"a removal":       func(dir string) error { return os.RemoveAll(dir + "/utils") },
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			for _, file := range []string{"utils/deep/a.py", "utils/__pycache__/a.pyc", "outside.py"} {
				write(t, filepath.Join(dir, file), "")
			}
			require.NoError(t, os.Symlink("../outside.py", dir+"/utils/link.py"))
			require.NoError(t, os.Symlink("utils", dir+"/source"))
			w := warmUpOf("a.a.m")
			w.Sources, w.Made = []string{dir + "/source"}, nextTick(t)
			write(t, dir+"/utils/__pycache__/a.pyc", "bytecode is no source")
			warmed := func() (asked int) {
				synctest.Test(t, func(t *testing.T) {
					q, d := startQueue(t)
					q.add(w)
					asked = len(d.asked())
				})
				return asked
			}
			require.Equal(t, 1, warmed())
			require.NoError(t, change(dir))
			assert.Zero(t, warmed())
		})
	}
}

// nextTick returns a change time that is later than any so far, and no later than any to come.
func nextTick(t *testing.T) int64 {
	path := t.TempDir() + "/clock"
	now := func() int64 {
		write(t, path, "tick")
		var info unix.Stat_t
		require.NoError(t, unix.Stat(path, &info))
		return info.Ctim.Nano()
	}
	for before := now(); ; time.Sleep(time.Millisecond) {
		if after := now(); after > before {
			return after
		}
	}
}

func write(t *testing.T, path, text string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o700))
}

func TestTheClientGetsTheWarmUpUnlessTheSettingsForbidIt(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/turbo-client", "#!/bin/sh\n{ echo \"$@\" $MARK; /bin/cat; } >"+dir+"/got\nexit $STATUS\n")
	t.Setenv("PATH", dir)
	send := func(env ...string) bool {
		return sendByClient(t.Context(), warmUp{protocol.WarmUp{Python: "/python", Cwd: "/cwd", Run: "run", Compiled: "/compiled", Env: env}, []byte("payload")})
	}
	for _, setting := range []string{"TURBO_MODE=off", "TURBO_MAX_WORKERS=1", "TURBO_TTL=4", "TURBO_TTL=never"} {
		assert.False(t, send("STATUS=0", setting), setting)
		require.NoFileExists(t, dir+"/got", setting)
	}
	assert.False(t, send("STATUS=1"))
	assert.True(t, send("STATUS=0", "MARK=mark"))
	got, err := os.ReadFile(dir + "/got")
	require.NoError(t, err)
	assert.Equal(t, "--turbod-warm /python /cwd run /compiled mark\npayload", string(got))
}
