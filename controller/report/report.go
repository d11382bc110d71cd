// Package report counts what happened to a run's calls, and where its time went. It reports only what was
// measured, and holds no argument, environment value or output.
package report

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"turbod/ops/advice"
	"turbod/protocol"
	"turbod/protocol/eventlog"
)

// Limits on what a run's senders can make a report hold.
const (
	maxReasons = 200 // of each kind; later ones count under their code alone
	maxHosts   = 100_000
	maxTasks   = 10
)

// A Report is the outcome of one run. Its JSON names are a public interface.
type Report struct {
	Controllers        int             `json:"controllers"` // Ansible commands that ran with turbod turned on
	CallsWarm          int             `json:"calls_warm"`
	CallsCold          int             `json:"calls_cold"`
	CallsBypassed      int             `json:"calls_bypassed"`
	CallsByInterpreter int             `json:"calls_by_interpreter"` // given to a turbo-client that cannot report
	Cold               []Reason        `json:"cold"`
	Bypassed           []Reason        `json:"bypassed"`
	Degraded           []Reason        `json:"degraded"`
	TasksForked        int             `json:"tasks_forked"` // once for each host, as is the next
	TasksUnforked      int             `json:"tasks_unforked"`
	Forks              []Reason        `json:"forks"`
	Warmups            int             `json:"warmups"`
	WarmupSeconds      float64         `json:"warmup_seconds"`
	Hosts              map[string]Host `json:"hosts"`

	// Seconds is the controllers' time, of which the next four are the parts. It is 0 if that was not measured.
	Seconds           float64 `json:"seconds"`
	AnsibleSeconds    float64 `json:"ansible_seconds"`
	HostWaitSeconds   float64 `json:"host_wait_seconds"`
	WarmupWaitSeconds float64 `json:"warmup_wait_seconds"`
	PauseSeconds      float64 `json:"pause_seconds"`
	SlowestTasks      []Task  `json:"slowest_tasks"`
}

// A Task is one task of a playbook, and for how long it was running on any host.
type Task struct {
	Name    string  `json:"name"` // as it is written, or else its action
	Path    string  `json:"path"` // FILE:LINE, or empty
	Seconds float64 `json:"seconds"`
	Runs    int     `json:"runs"` // once for each host
}

// A Reason is one cause, and how often it was met.
type Reason struct {
	Code   string `json:"code"`
	Reason string `json:"reason"`
	Count  int    `json:"count"`
	Hint   string `json:"hint"`
}

// A Host says how one host's tasks travelled. Reason says why any took Ansible's own path.
type Host struct {
	Route  string `json:"route"`
	Code   string `json:"code"`
	Reason string `json:"reason"`
}

// routes are in the order in which one replaces another, for a host whose tasks take several.
var routes = []string{protocol.RouteLocal, protocol.RouteStock, protocol.RouteLink}

type cause struct{ code, reason string }

// A Counter is safe for concurrent use. The zero value is empty.
type Counter struct {
	mu      sync.Mutex
	totals  Report
	causes  map[string]map[cause]int // by the kind of note
	running int                      // controllers whose helper has more to say
	ended   chan struct{}            // closed when running reaches zero; may be nil
}

// Add counts one note.
func (c *Counter) Add(note protocol.Note) {
	why := cause{eventlog.Printable(note.Code), eventlog.Printable(note.Reason)}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch note.Kind {
	case protocol.NoteController:
		c.totals.Controllers++
		c.running++
	case protocol.NoteEnded:
		if c.running--; c.running == 0 && c.ended != nil {
			close(c.ended)
			c.ended = nil
		}
	case protocol.NoteWarm:
		c.totals.CallsWarm++
	case protocol.NoteInterpreter:
		c.totals.CallsByInterpreter++
	case protocol.NoteWarmup:
		c.totals.Warmups++
		if isTime(note.Seconds) {
			c.totals.WarmupSeconds += note.Seconds
		}
	case protocol.NoteTimes:
		c.addTimes(note.Times)
	case protocol.NoteTask:
		c.addTask(Task{eventlog.Printable(note.Task), eventlog.Printable(note.Path), note.Seconds, note.Count})
	case protocol.NoteCold, protocol.NoteBypassed, protocol.NoteDegraded:
		c.count(note.Kind, why, 1)
	case protocol.NoteForked:
		c.count(note.Kind, why, note.Count)
	case protocol.NoteUnforked:
		c.totals.TasksUnforked += max(note.Count, 0)
	}
	if note.Host != "" && slices.Contains(routes, note.Route) {
		c.route(eventlog.Printable(note.Host), note.Route, why)
	}
}

func (c *Counter) addTimes(times []float64) {
	r := &c.totals
	for activity, part := range [protocol.Activities]*float64{
		protocol.Work: &r.AnsibleSeconds, protocol.HostWait: &r.HostWaitSeconds,
		protocol.WarmUpWait: &r.WarmupWaitSeconds, protocol.Pause: &r.PauseSeconds,
	} {
		if activity < len(times) && isTime(times[activity]) {
			*part += times[activity]
			r.Seconds += times[activity]
		}
	}
}

// addTask adds up a task that several controllers ran, as molecule's do.
func (c *Counter) addTask(task Task) {
	if !isTime(task.Seconds) {
		return
	}
	tasks := c.totals.SlowestTasks
	if i := slices.IndexFunc(tasks, func(t Task) bool { return t.Name == task.Name && t.Path == task.Path }); i >= 0 {
		tasks[i].Seconds += task.Seconds
		tasks[i].Runs += task.Runs
	} else {
		tasks = append(tasks, task)
	}
	slices.SortStableFunc(tasks, func(a, b Task) int { return cmp.Compare(b.Seconds, a.Seconds) })
	c.totals.SlowestTasks = tasks[:min(len(tasks), maxTasks)]
}

func (c *Counter) count(kind string, why cause, n int) {
	if n <= 0 {
		return
	}
	if c.causes == nil {
		c.causes = map[string]map[cause]int{protocol.NoteCold: {}, protocol.NoteBypassed: {}, protocol.NoteDegraded: {}, protocol.NoteForked: {}}
	}
	counts := c.causes[kind]
	if counts[why] == 0 && len(counts) >= maxReasons {
		why.reason = seeLogs
	}
	if counts[why] == 0 && len(counts) >= 2*maxReasons {
		why.code = protocol.CodeOther
	}
	counts[why] += n
}

func (c *Counter) route(name, route string, why cause) {
	if c.totals.Hosts == nil {
		c.totals.Hosts = map[string]Host{}
	}
	host, known := c.totals.Hosts[name]
	if slices.Index(routes, route) > slices.Index(routes, host.Route) {
		host.Route = route
	}
	if why.reason != "" {
		host.Code, host.Reason = why.code, why.reason
	}
	if known || len(c.totals.Hosts) < maxHosts {
		c.totals.Hosts[name] = host
	}
}

// AwaitControllers returns when every controller's helper has finished, or after timeout.
func (c *Counter) AwaitControllers(timeout time.Duration) {
	ended := make(chan struct{})
	c.mu.Lock()
	if c.ended = ended; c.running <= 0 {
		close(ended)
		c.ended = nil
	}
	c.mu.Unlock()
	select {
	case <-ended:
	case <-time.After(timeout):
	}
}

// Report returns the counts so far.
func (c *Counter) Report() Report {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.totals
	r.Hosts = map[string]Host{}
	maps.Copy(r.Hosts, c.totals.Hosts)
	r.SlowestTasks = append([]Task{}, c.totals.SlowestTasks...)
	r.Cold, r.CallsCold = reasons(c.causes[protocol.NoteCold])
	r.Bypassed, r.CallsBypassed = reasons(c.causes[protocol.NoteBypassed])
	r.Forks, r.TasksForked = reasons(c.causes[protocol.NoteForked])
	r.Degraded, _ = reasons(c.causes[protocol.NoteDegraded])
	if c.running > 0 {
		lost, _ := reasons(map[cause]int{{protocol.CodeHelperLost, "a run's helper process did not finish"}: c.running})
		r.Degraded = append(r.Degraded, lost...)
	}
	return r
}

// reasons puts the most frequent first.
func reasons(counts map[cause]int) (list []Reason, total int) {
	list = []Reason{}
	for why, count := range counts {
		list, total = append(list, Reason{why.code, why.reason, count, advice.For(why.code)}), total+count
	}
	slices.SortFunc(list, func(a, b Reason) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Reason, b.Reason)) })
	return list, total
}
