package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"turbod/test/backend"
)

var ping = task{yaml: "ansible.builtin.ping: {}", want: `"ping": "pong"`}

var basicWorkloads = []workload{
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
			p.inventory, p.sharesFiles = s.inventory, true
			return p
		},
	},
	{
		name: "sleep", title: "20 hosts delegating sleep 1", env: "new", collection: "ansible.builtin", start: startNothing,
		whole: true, once: []contender{mitogen}, memorySize: 20,
		sizes: map[contender]int{stock: 20, mitogen: 20, interpreter: 20, turbodRun: 20},
		play: func(_ *stage, size int) play {
			return play{
				inventory: fmt.Sprintf("h[1:%d] ansible_connection=local\n", size), hosts: size,
				tasks: []task{{yaml: "ansible.builtin.command: sleep 1, delegate_to: localhost", changed: true, want: `"rc": 0`}},
			}
		},
	},
	{
		name: "mixed", title: "50 mixed Kubernetes tasks", env: "new", collection: "kubernetes.core", start: startKube,
		whole: true, once: []contender{stock}, memorySize: 10,
		sizes: map[contender]int{stock: 50, mitogen: 50, interpreter: 50, turbodRun: 50},
		play:  mixedPlay,
	},
}

func init() {
	for _, w := range basicWorkloads {
		register(w.withBaselines())
	}
	expect(
		speedUp("k8s", turbodRun, stock, atLeast(20)),
		speedUp("k8s", turbodRun, mitogen, atLeast(1.25)),
		cost("k8s", taskMillis, turbodRun, floor, atMost(1.3)),
		cost("k8s", firstMillis, turbodRun, stock, atMost(1.2)),
		speedUp("k8s", interpreter, stock, atLeast(10)),
		cost("k8s", firstMillis, interpreter, stock, atMost(1.2)),
		speedUp("ec2", turbodRun, stock, atLeast(10)),
		speedUp("ec2", turbodRun, mitogen, atLeast(3)),
		speedUp("ec2", interpreter, stock, atLeast(6)),
		speedUp("ping", turbodRun, stock, atLeast(10)),
		speedUp("ping", turbodRun, mitogen, atLeast(1)),
		speedUp("vmware", turbodRun, oldTurbo, atLeast(4)),
		speedUp("ssh", interpreter, stock, atLeast(3)),
		speedUp("ssh", interpreter, mitogen, goal{}),
		speedUp("sleep", turbodRun, stock, atLeast(2)),
		speedUp("sleep", turbodRun, mitogen, atLeast(7)),
		speedUp("mixed", turbodRun, stock, atLeast(8)),
		speedUp("mixed", turbodRun, mitogen, above(1)),
	)
}

func repeat(t task, size int) play {
	p := play{hosts: 1}
	for range size {
		p.tasks = append(p.tasks, t)
	}
	return p
}

// lifecycle creates, reads, changes and deletes the objects called NAME.
var lifecycle = []struct {
	yaml    string
	changed bool
	want    string
}{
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
			p.tasks = append(p.tasks, task{yaml: "kubernetes.core." + fill.Replace(t.yaml), changed: t.changed, want: t.want})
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
