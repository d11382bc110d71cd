package protocol

// A daemon's states.
const (
	StateIdle         = "idle"
	StateBusy         = "busy"
	StateDraining     = "draining"
	StateUnresponsive = "unresponsive" // never sent: what an ops command concludes from silence
)

// A Summary is one line of `turbod list`. Its JSON names are a public interface.
type Summary struct {
	Collection string  `json:"collection"`
	PID        int     `json:"pid"`
	UID        int     `json:"uid"`
	State      string  `json:"state"`
	Socket     string  `json:"socket"`
	Build      string  `json:"build"`
	Activated  bool    `json:"activated"` // systemd owns the socket
	Uptime     float64 `json:"uptime_seconds"`
	TTL        float64 `json:"ttl_seconds"`
	// ExitsIn is the time left if the running calls ended now and no other came.
	ExitsIn float64 `json:"exits_in_seconds"`
	Active  int     `json:"active"`
	Queued  int     `json:"queued"`
	Calls   uint64  `json:"calls"`     // committed so far
	Workers int     `json:"workers"`   // running a call, resident or spare
	RSS     uint64  `json:"rss_bytes"` // summed over the daemon and its Python processes
	PSS     uint64  `json:"pss_bytes"` // the same, with each shared page counted once
	// HeldBy has the pid of each Ansible run that keeps the daemon from expiring.
	HeldBy []int `json:"held_by"`
}

// A Status is all that a daemon tells about itself. It never holds arguments,
// environment values or module output.
type Status struct {
	Summary
	Processes []Process     `json:"processes"`
	Running   []RunningCall `json:"running"`
	Modules   []ModuleStats `json:"modules"`
	Warmups   uint64        `json:"warmups"`
	Crashes   uint64        `json:"crashes"`
	Declines  uint64        `json:"declines"`
	Events    []Event       `json:"events"` // the latest, oldest first
}

// A process's roles.
const (
	RoleBase     = "base"
	RoleTemplate = "template"
	RoleForked   = "forked"
	RoleResident = "resident"
	RoleSpare    = "spare"
)

// A Process is one of a daemon's Python processes.
type Process struct {
	PID    int     `json:"pid"`
	Role   string  `json:"role"`
	Python string  `json:"python"`
	Module string  `json:"module"` // what it was warmed for or last ran; empty for a base
	Age    float64 `json:"age_seconds"`
	Calls  uint64  `json:"calls"`
	RSS    uint64  `json:"rss_bytes"`
	PSS    uint64  `json:"pss_bytes"` // its share of the pages that it uses
	// The sessions and tokens that its adapters obtained, and the calls that found one kept.
	Logins       uint64 `json:"logins"`
	LoginsReused uint64 `json:"logins_reused"`
}

// A call's phases.
const (
	PhaseQueued  = "queued"
	PhaseWarming = "warming"
	PhaseRunning = "running"
)

// A RunningCall is a call that holds the daemon.
type RunningCall struct {
	ID        uint64  `json:"id"`
	Module    string  `json:"module"`
	Phase     string  `json:"phase"`
	ClientPID int     `json:"client_pid"`
	WorkerPID int     `json:"worker_pid"` // 0 until it runs
	Seconds   float64 `json:"seconds"`
}

// ModuleStats counts one module's finished calls, timed from request to result.
type ModuleStats struct {
	Module string  `json:"module"`
	Calls  uint64  `json:"calls"`
	Failed uint64  `json:"failed"` // ended with anything but status 0
	Mean   float64 `json:"mean_seconds"`
	Max    float64 `json:"max_seconds"`
}

// An Event is one line of a collection's log.
type Event struct {
	Time    string  `json:"time"` // RFC 3339, UTC
	PID     int     `json:"pid"`  // who wrote it
	Kind    string  `json:"event"`
	Module  string  `json:"module,omitempty"`
	Reason  string  `json:"reason,omitempty"`
	Code    string  `json:"code,omitempty"`    // of a cold, decline or degraded event
	Seconds float64 `json:"seconds,omitempty"` // how long a warm-up took
	Run     string  `json:"-"`                 // the Call.Run whose report gets a copy
}

// The kinds of event.
const (
	EventStart    = "start"
	EventDrain    = "drain"
	EventExit     = "exit"
	EventError    = "error"
	EventWarmup   = "warmup"
	EventSkip     = "skip"     // an import is left out of a warm-up
	EventDegraded = "degraded" // calls still run warm, but some speed was lost
	EventRetire   = "retire"
	EventReload   = "reload"
	EventCrash    = "crash"
	EventCancel   = "cancel"
	EventDetach   = "detach"
	EventDecline  = "decline"
	EventCold     = "cold" // written by the client
)
