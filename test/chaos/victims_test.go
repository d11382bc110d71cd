package chaos

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"turbod/protocol"
	"turbod/protocol/rundir"
)

// Each of these returns a process of the sandbox, or nil. Who is alive is down to timing, so the
// choice takes nothing from the seed.

func (r *run) aClient() *os.Process {
	var pids []int
	for pid := range r.clients.Range {
		pids = append(pids, pid.(int))
	}
	return r.oneOf(pids)
}

// aDaemon may be one that is starting, exiting or stopped, and so answers nobody.
func (r *run) aDaemon() *os.Process {
	var pids []int
	for _, daemon := range r.Daemons() {
		pids = append(pids, daemon.PID)
	}
	return r.oneOf(pids)
}

// aWorker prefers one that runs a call.
func (r *run) aWorker() *os.Process {
	var pids []int
	for _, status := range r.statuses() {
		for _, call := range status.Running {
			if call.WorkerPID != 0 {
				pids = append(pids, call.WorkerPID)
			}
		}
	}
	if len(pids) == 0 {
		return r.aPython(protocol.RoleResident)
	}
	return r.oneOf(pids)
}

func (r *run) aTemplate() *os.Process { return r.aPython(protocol.RoleTemplate) }
func (r *run) aBase() *os.Process     { return r.aPython(protocol.RoleBase) }

func (r *run) aPython(role string) *os.Process {
	var pids []int
	for _, status := range r.statuses() {
		for _, process := range status.Processes {
			if process.Role == role {
				pids = append(pids, process.PID)
			}
		}
	}
	return r.oneOf(pids)
}

// oneOf takes its handle before it checks whose the process is, so a reused pid is never signalled.
func (r *run) oneOf(pids []int) *os.Process {
	for _, i := range rand.Perm(len(pids)) {
		process, err := os.FindProcess(pids[i])
		if err != nil {
			continue
		}
		if environ, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pids[i])); bytes.Contains(environ, []byte(r.Dir)) {
			return process
		}
		_ = process.Release()
	}
	return nil
}

// statuses asks the daemons directly: by the time that "turbod inspect" had printed a worker, it
// would be gone.
func (r *run) statuses() []protocol.Status {
	var all []protocol.Status
	sockets, _ := filepath.Glob(r.place.HomePrefix() + "*/*.sock")
	for _, path := range sockets {
		socket, err := rundir.Connect(path, os.Geteuid(), time.Second)
		if err != nil {
			continue
		}
		_ = socket.SetDeadline(time.Now().Add(time.Second))
		conn := protocol.NewConn(socket)
		_ = conn.Write(protocol.KindStatus, nil, nil) // Read fails too
		var status protocol.Status
		if frame, err := conn.Read(); err == nil && frame.Decode(&status) == nil {
			all = append(all, status)
		}
		_ = socket.Close()
	}
	return all
}
