package main

import (
	"fmt"
	"strings"
	"time"

	"turbod/test/backend"
)

// runSSH keeps Ansible's default of no pipelining. Stock has it turned on, and Mitogen needs none.
var runSSH = newContender("run-ssh", way{
	title: "turbod run --ssh",
	adjust: func(s *site, l *launch) error {
		l.environ = append(l.environ, "ANSIBLE_PIPELINING=false")
		return underRun("--ssh", "--report", s.path("report.json"))(s, l)
	},
	warmCalls: reportedCalls,
})

// A remoteKind is one kind of task over SSH.
type remoteKind struct {
	name, title string
	task        task // {N} in it stands for its number.
	calls       int  // The modules that it runs.
	// The least speed-up over Mitogen, with no delay and with one.
	near, far float64
}

var remoteKinds = func() (kinds []remoteKind) {
	plain := []remoteKind{
		{"ping", "ping", task{yaml: "ansible.builtin.ping: {}", want: "pong"}, 1, 1.5, 1.25},
		{"command", "command", task{yaml: "ansible.builtin.command: echo word{N}", changed: true, want: `"stdout": "word`}, 1, 1.5, 1.25},
		{"file", "file", task{yaml: "ansible.builtin.file: {path: /tmp/KIND{N}, state: directory}", changed: true, want: "directory"}, 1, 1.5, 1.25},
	}
	kinds = append(kinds, plain...)
	for _, kind := range plain {
		kind.name, kind.title, kind.near, kind.far = kind.name+"-sudo", kind.title+" with sudo", 1.25, 1.05
		kind.task.yaml += ", become: true"
		kinds = append(kinds, kind)
	}
	return append(kinds, remoteKind{"template", "template that changes a file", task{
		yaml: "ansible.builtin.template: {src: number.j2, dest: /tmp/number}, vars: {number: {N}}", changed: true, want: "checksum",
	}, 2, 1.1, 1.1})
}()

func init() {
	registerRemoteTasks("link", "over SSH", 0)
	registerRemoteTasks("link-30ms", "over SSH, 30 ms away", 30*time.Millisecond)
}

func registerRemoteTasks(name, where string, roundTrip time.Duration) {
	rowName := func(kind remoteKind) string { return strings.TrimSuffix(name+"-"+kind.name, "-ping") }
	var far *farHost
	w := workload{
		name: name, title: "ping " + where + ", own host", env: "new", collection: "ansible.builtin",
		sizes: map[contender]int{stock: 2, mitogen: 9, runSSH: 9}, once: []contender{stock},
		start: func(string) (_ *stage, err error) {
			if far, err = startFarHost(roundTrip); err != nil {
				return nil, err
			}
			return &stage{environ: farEnviron, close: far.close}, nil
		},
		play: func(_ *stage, size int) play {
			p := play{
				hosts: 1, inventory: far.inventory("target"), files: map[string]string{"number.j2": "{{ number }}\n"},
				prepare: func(*site) error { return far.Restart() }, unforked: true,
			}
			for _, kind := range remoteKinds {
				for n := range size + 2 { // The first two uses warm up.
					t := kind.task
					t.yaml = strings.NewReplacer("{N}", fmt.Sprint(n), "KIND", kind.name).Replace(t.yaml)
					t.row, t.untimed = rowName(kind), n < 2
					p.tasks, p.calls = append(p.tasks, t), p.calls+kind.calls
				}
			}
			return p
		},
	}
	for _, kind := range remoteKinds[1:] {
		w.rows = append(w.rows, row{name: rowName(kind), title: kind.title + " " + where})
	}
	register(w)
	for _, kind := range remoteKinds {
		least := kind.near
		if roundTrip > 0 {
			least = kind.far
		}
		expect(speedUp(rowName(kind), runSSH, mitogen, atLeast(least)))
	}
}

var farEnviron = []string{"ANSIBLE_REMOTE_TMP=~/.ansible/tmp", "ANSIBLE_PYTHON_INTERPRETER=/usr/bin/python3"}

// A farHost is a host with files of its own, behind a proxy.
type farHost struct {
	*backend.Host
	proxy *backend.DelayProxy
}

func startFarHost(roundTrip time.Duration) (*farHost, error) {
	host, err := backend.StartHost()
	if err != nil {
		return nil, err
	}
	proxy, err := backend.StartDelayProxy(host.Addr(), roundTrip)
	if err != nil {
		host.Close()
		return nil, err
	}
	return &farHost{host, proxy}, nil
}

// inventory gives each name that the pattern stands for a connection of its own.
func (f *farHost) inventory(pattern string) string {
	return strings.Replace(f.InventoryLine(pattern, "deploy", f.proxy.Port), " ansible_host=127.0.0.1", "", 1)
}

func (f *farHost) close() {
	f.proxy.Close()
	f.Close()
}
