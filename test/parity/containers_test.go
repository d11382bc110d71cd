//go:build backends

package parity

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"turbod/test/backend"
	"turbod/test/harness"
)

// "make test-remote" runs every group there.
func TestShortParityInContainers(t *testing.T) {
	t.Parallel()
	for _, tool := range []string{"podman", "chroot"} {
		for _, way := range []remoteWay{{pipelining: "yes"}, {pipelining: "no", guest: true}} {
			way.tool = tool
			t.Run(way.String(), func(t *testing.T) {
				t.Parallel()
				s := shortSuite(newest(t))
				s.python = harness.SystemPython
				s.compareOverTheLink(t, way)
			})
		}
	}
}

// playInContainer gives the book a new container or chroot, which shares the sandbox and our loopback.
func playInContainer(t *testing.T, sandbox *harness.Sandbox, book harness.Playbook, way remoteWay) *harness.Report {
	engine, err := backend.StartEngine(sandbox.Dir)
	require.NoError(t, err)
	defer engine.Close()
	if way.tool == "chroot" {
		root, err := engine.NewChroot()
		require.NoError(t, err)
		// Its tasks have the sandbox's HOME, and stock looks for a job's file in the account's.
		book.Inventory = "localhost ansible_connection=community.general.chroot ansible_async_dir=/var/tmp/async ansible_host=" + root
		if way.guest {
			book.Args = []string{"--become", "--become-user=app"}
		}
	} else {
		_, err = engine.Shell(engine.RunCommand("box", "--network host"))
		require.NoError(t, err)
		// Otherwise stock uploads through the container's own root, and misses the sandbox, which is a volume.
		book.Inventory = "localhost ansible_connection=containers.podman.podman ansible_host=box ansible_podman_mount_detection=false"
		if way.become {
			book.Inventory, book.Args = book.Inventory+" ansible_user=deploy", []string{"--become"}
		} else if way.guest {
			book.Inventory += " ansible_user=app"
		}
	}
	if way.guest {
		require.NoError(t, os.Chmod(sandbox.Data, 0o777))
	}
	// A chroot's tasks have the controller's environment, which must be the same in both runs.
	book.Environ = append(book.Environ, "TURBO_CONTAINERS=1", "TURBO_STRICT=1")
	cmd, results := sandbox.PlayCommand(book)
	cmd.Args = append(engine.Enter(cmd.Dir), cmd.Args...)
	cmd.Path = cmd.Args[0]
	played := sandbox.ReadReport(results, sandbox.Run(cmd))
	require.Zero(t, played.Exit, played.Output)
	return played
}
