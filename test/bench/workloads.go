package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"turbod/test/backend"
)

// A contender is a way to run a playbook.
type contender string

const (
	stock       contender = "stock"
	mitogen     contender = "mitogen"
	oldTurbo    contender = "turbo"
	interpreter contender = "interpreter"
	turbodRun   contender = "run"
	floor       contender = "floor"
)

var contenders = []contender{stock, mitogen, oldTurbo, interpreter, turbodRun, floor}

var titles = map[contender]string{
	stock: "Stock", mitogen: "Mitogen", oldTurbo: "Turbo mode",
	interpreter: "turbod as interpreter", turbodRun: "turbod run", floor: "Floor",
}

// A workload is a playbook whose size can vary.
type workload struct {
	name, title string
	env         string // See test/envs.
	collection  string
	// whole says that the figure is the time of the whole playbook. Otherwise its tasks are all
	// alike, and the figures are the first one's time and the time of each of the rest.
	whole bool
	// sizes names the contenders, and how many results each produces in a timed run.
	sizes map[contender]int
	// once is a contender so slow that one timed run is all that the time budget allows.
	once contender
	// memorySize is enough results to reach the peak.
	memorySize int
	start      func(dir string) (*stage, error)
	play       func(s *stage, size int) play
}

// A stage is a running back end.
type stage struct {
	environ   []string
	url       string
	inventory string
	close     func()
}

// A play is a list of tasks, each of which runs on every host.
type play struct {
	inventory string // Empty means implicit localhost.
	hosts     int
	tasks     []task
}

// A task is one line of YAML, and what its result must be.
type task struct {
	yaml    string
	changed bool
	want    string // Part of the result's JSON.
}

var ping = task{yaml: "ansible.builtin.ping: {}", want: `"ping": "pong"`}

var workloads = []workload{
	{
		name: "k8s", title: "k8s_info", env: "new", collection: "kubernetes.core", start: startKube, memorySize: 2,
		sizes: map[contender]int{stock: 3, mitogen: 30, interpreter: 30, turbodRun: 30, floor: 30},
		play: func(_ *stage, size int) play {
			return repeat(task{yaml: "kubernetes.core.k8s_info: {kind: Namespace, name: default}", want: `"phase": "Active"`}, size)
		},
	},
	{
		name: "ec2", title: "ec2_vpc_net_info", env: "new", collection: "amazon.aws", start: startMoto, memorySize: 2,
		sizes: map[contender]int{stock: 3, mitogen: 6, interpreter: 10, turbodRun: 12, floor: 12},
		play: func(s *stage, size int) play {
			yaml := fmt.Sprintf("amazon.aws.ec2_vpc_net_info: {endpoint_url: %q, region: us-east-1}", s.url)
			return repeat(task{yaml: yaml, want: `"cidr_block": "172.31.0.0/16"`}, size)
		},
	},
	{
		name: "ping", title: "ping", env: "new", collection: "ansible.builtin", start: startNothing, memorySize: 2,
		sizes: map[contender]int{stock: 4, mitogen: 30, interpreter: 30, turbodRun: 30, floor: 30},
		play:  func(_ *stage, size int) play { return repeat(ping, size) },
	},
	{
		// This release of the collection cannot run without turbo mode, so there is no stock.
		name: "vmware", title: "vcenter_vm_info", env: "old", collection: "vmware.vmware_rest", start: startVCenter, memorySize: 2,
		sizes: map[contender]int{oldTurbo: 5, interpreter: 12, turbodRun: 12, floor: 12},
		play: func(_ *stage, size int) play {
			return repeat(task{yaml: "vmware.vmware_rest.vcenter_vm_info: {}", want: "DC0_H0_VM0"}, size)
		},
	},
	{
		name: "ssh", title: "ping over SSH", env: "new", collection: "ansible.builtin", start: startSSHD, memorySize: 2,
		sizes: map[contender]int{stock: 4, mitogen: 12, interpreter: 12},
		play: func(s *stage, size int) play {
			p := repeat(ping, size)
			p.inventory = s.inventory
			return p
		},
	},
	{
		name: "sleep", title: "20 hosts delegating sleep 1", env: "new", collection: "ansible.builtin", start: startNothing,
		whole: true, once: mitogen, memorySize: 20,
		sizes: map[contender]int{stock: 20, mitogen: 20, interpreter: 20, turbodRun: 20},
		play: func(_ *stage, size int) play {
			return play{
				inventory: fmt.Sprintf("h[1:%d] ansible_connection=local\n", size), hosts: size,
				tasks: []task{{"ansible.builtin.command: sleep 1, delegate_to: localhost", true, `"rc": 0`}},
			}
		},
	},
	{
		name: "mixed", title: "50 mixed Kubernetes tasks", env: "new", collection: "kubernetes.core", start: startKube,
		whole: true, once: stock, memorySize: 10,
		sizes: map[contender]int{stock: 50, mitogen: 50, interpreter: 50, turbodRun: 50},
		play:  mixedPlay,
	},
}

func repeat(t task, size int) play {
	p := play{hosts: 1}
	for range size {
		p.tasks = append(p.tasks, t)
	}
	return p
}

// lifecycle creates, reads, changes and deletes the objects called NAME.
var lifecycle = []task{
	{"k8s: {WHERE, kind: ConfigMap, definition: {data: {colour: red}}}", true, `"colour": "red"`},
	{"k8s: {WHERE, kind: Secret, definition: {stringData: {word: open}}}", true, `"kind": "Secret"`},
	{"k8s: {WHERE, kind: Deployment, api_version: apps/v1, definition: {spec: {selector: {matchLabels: {app: NAME}}, " +
		"template: {metadata: {labels: {app: NAME}}, spec: {containers: [{name: app, image: app}]}}}}}", true, `"replicas": 1`},
	{"k8s_json_patch: {WHERE, kind: ConfigMap, patch: [{op: replace, path: /data/colour, value: blue}]}", true, `"colour": "blue"`},
	{"k8s_info: {WHERE, kind: ConfigMap}", false, `"colour": "blue"`},
	{"k8s_scale: {WHERE, kind: Deployment, api_version: apps/v1, replicas: 3, wait: false}", true, `"replicas": 3`},
	{"k8s_info: {WHERE, kind: Deployment, api_version: apps/v1}", false, `"replicas": 3`},
	{"k8s: {WHERE, kind: Deployment, api_version: apps/v1, state: absent}", true, `"method": "delete"`},
	{"k8s: {WHERE, kind: Secret, state: absent}", true, `"method": "delete"`},
	{"k8s: {WHERE, kind: ConfigMap, state: absent}", true, `"method": "delete"`},
}

// mixedPlay rounds size up to whole life cycles, so that each run finds the cluster empty.
func mixedPlay(_ *stage, size int) play {
	p := play{hosts: 1}
	for cycle := 0; len(p.tasks) < size; cycle++ {
		name := fmt.Sprintf("app%d", cycle)
		fill := strings.NewReplacer("WHERE", "namespace: default, name: "+name, "NAME", name)
		for _, t := range lifecycle {
			t.yaml = "kubernetes.core." + fill.Replace(t.yaml)
			p.tasks = append(p.tasks, t)
		}
	}
	return p
}

func startNothing(string) (*stage, error) { return &stage{close: func() {}}, nil }

func startKube(dir string) (*stage, error) {
	kube, err := backend.StartKube()
	if err != nil {
		return nil, err
	}
	config := filepath.Join(dir, "kubeconfig")
	if err := kube.WriteKubeconfig(config, backend.Kubeconfig{}); err != nil {
		kube.Close()
		return nil, err
	}
	return &stage{environ: []string{"KUBECONFIG=" + config}, close: kube.Close}, nil
}

func startMoto(string) (*stage, error) {
	moto, err := backend.StartMoto()
	if err != nil {
		return nil, err
	}
	return &stage{environ: moto.Environ(), url: moto.URL, close: moto.Close}, nil
}

func startVCenter(string) (*stage, error) {
	vcenter, err := backend.StartVCenter()
	if err != nil {
		return nil, err
	}
	return &stage{environ: vcenter.Environ(), close: vcenter.Close}, nil
}

func startSSHD(string) (*stage, error) {
	sshd, err := backend.StartSSHD()
	if err != nil {
		return nil, err
	}
	return &stage{inventory: sshd.Inventory("target"), close: sshd.Close}, nil
}
