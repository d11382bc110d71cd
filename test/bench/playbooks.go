package main

import (
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"turbod/test/backend"
)

//go:embed playbooks
var playbookFiles embed.FS

func init() {
	const builtin = "ansible.builtin"
	for _, b := range []struct {
		name, title, collection, directory string
		start                              func(string, int) (*setting, error)
		later, first                       float64 // The least speed-up over Mitogen.
	}{
		{"role", "The role, local", builtin, "role", startLocalRole, 2.5, 1.25},
		{"role-ssh", "The role over SSH with sudo", builtin, "role", startRemoteRole(0), 1.6, 1.1},
		{"role-ssh-30ms", "The same, 30 ms away", builtin, "role", startRemoteRole(30 * time.Millisecond), 1.5, 1.1},
		{"reconcile", "The reconcile", "kubernetes.core", "reconcile", startReconcile, 2, 1.4},
		{"provision", "The AWS play", "amazon.aws", "aws", startProvisioning, 4, 2.5},
	} {
		register(book{name: b.name, title: b.title, collection: b.collection, directory: b.directory, start: b.start, unforked: b.collection == builtin}.workload())
		expect(
			speedUp(b.name, laterRun, mitogen, atLeast(b.later)),
			speedUp(b.name, firstRun, mitogen, atLeast(b.first)),
			speedUp(b.name, laterRun, stock, goal{}),
		)
	}
}

// A book is a realistic playbook, timed as a whole command.
type book struct {
	name, title, collection string
	moreCollections         []string
	directory               string // Below playbooks.
	start                   func(dir string, size int) (*setting, error)
	size                    int    // If start makes a part of it.
	env                     string // If not the newest core.
	long                    bool   // See workload.
	isNew                   bool   // No baseline can run it warm.
	noModules               bool   // No task reaches a host.
	unforked                bool   // None of its tasks uses a collection's plugin, or computes so much that forks are quicker.
}

// A setting is a book's back end.
type setting struct {
	stage
	host   *backend.Host     // Nil unless it is reached over SSH.
	files  map[string]string // More than the book's own.
	args   []string
	engine *backend.Engine // Set if Ansible must run on its machine.
	// reset undoes the last run, and returns the next one's arguments.
	reset func(*site) ([]string, error)
}

// enter returns the words that go before a site's command.
func (where *setting) enter(s *site) []string {
	if where.engine == nil {
		return nil
	}
	return where.engine.Enter(s.dir)
}

// files returns the book's own files, by their path beside site.yml.
func (b book) files() (map[string]string, error) {
	root, err := fs.Sub(playbookFiles, "playbooks/"+b.directory)
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	return files, fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(root, path)
		files[path] = string(text)
		return err
	})
}

func startLocalRole(string, int) (*setting, error) {
	return &setting{
		stage: stage{inventory: "target ansible_connection=local\n", close: func() {}},
		reset: func(s *site) ([]string, error) {
			root := s.path("root")
			return []string{"-e", "root=" + root}, errors.Join(os.RemoveAll(root), os.Mkdir(root, 0o755))
		},
	}, nil
}

func startRemoteRole(roundTrip time.Duration) func(string, int) (*setting, error) {
	return func(string, int) (*setting, error) {
		host, err := backend.StartHost()
		if err != nil {
			return nil, err
		}
		port, closeAll := host.Port, host.Close
		if roundTrip > 0 {
			proxy, err := backend.StartDelayProxy(host.Addr(), roundTrip)
			if err != nil {
				host.Close()
				return nil, err
			}
			port, closeAll = proxy.Port, func() { proxy.Close(); host.Close() }
		}
		return &setting{
			host: host,
			stage: stage{
				inventory: host.InventoryLine("target", "deploy", port), close: closeAll,
				environ: []string{"TURBO_SSH=yes", "ANSIBLE_REMOTE_TMP=~/.ansible/tmp", "ANSIBLE_PYTHON_INTERPRETER=/usr/bin/python3"},
			},
			// A restart ends the host's daemons and empties its /tmp. The agent stays installed.
			reset: func(*site) ([]string, error) {
				if err := host.Restart(); err != nil {
					return nil, err
				}
				_, err := host.Shell("mkdir /tmp/root")
				return []string{"--become", "-e", "root=/tmp/root"}, err
			},
		}, nil
	}
}

func startReconcile(dir string, _ int) (*setting, error) {
	kube, err := startKube(dir)
	if err != nil {
		return nil, err
	}
	return &setting{stage: *kube, reset: func(*site) ([]string, error) {
		return []string{"-e", fmt.Sprint("instance=dashboard-", strings.ToLower(rand.Text()[:8]))}, nil
	}}, nil
}

func startProvisioning(string, int) (*setting, error) {
	moto, err := backend.StartMoto()
	if err != nil {
		return nil, err
	}
	return &setting{
		stage: stage{environ: moto.Environ(), close: moto.Close},
		reset: func(*site) ([]string, error) { return nil, moto.Reset() },
	}, nil
}
