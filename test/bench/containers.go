package main

import "turbod/test/backend"

func init() {
	const name = "role-podman"
	w := book{name: name, title: "The role in a podman container", collection: "ansible.builtin", directory: "role", start: startContainerRole, unforked: true, isNew: true}
	w.moreCollections = []string{"containers.podman"}
	register(w.workload())
	expect(
		speedUp(name, laterRun, stock, atLeast(5)),
		speedUp(name, laterRun, mitogen, atLeast(1.5)),
		speedUp(name, firstRun, mitogen, goal{}),
	)
}

// startContainerRole gives each run a new container, as molecule does.
func startContainerRole(string, int) (*setting, error) {
	engine, err := backend.StartEngine()
	if err != nil {
		return nil, err
	}
	return &setting{
		engine: engine,
		stage: stage{
			// Mitogen knows the plugin only by its short name.
			inventory: "target ansible_connection=podman\n", close: engine.Close,
			environ: append([]string{"TURBO_CONTAINERS=yes"}, farEnviron...),
		},
		reset: func(*site) ([]string, error) {
			_, err := engine.Shell(engine.RunCommand("target", "") + "; podman exec target mkdir /tmp/root")
			return []string{"-e", "root=/tmp/root"}, err
		},
	}, nil
}
