package backend

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"

	"turbod/test/envs"
)

// VCenter is the simulator in test/vcsim. It has the datacenter DC0 and the machines DC0_H0_VM0,
// DC0_H0_VM1, DC0_C0_RP0_VM0 and DC0_C0_RP0_VM1. Restart forgets its sessions and counters.
//
// Any user name logs in with Password, which no two servers share.
type VCenter struct {
	*server
	Password string
	CAFile   string

	client *http.Client
}

// VCenterStats are the simulator's counters.
type VCenterStats struct {
	Logins, Logouts  int
	Open             int // Sessions that are valid now.
	Refused          int // Logins refused, for the password or the limit.
	Requests         int // API requests with a valid session, other than about the session itself.
	RequestsByUser   map[string]int
	RequestsByMethod map[string]int // Of the SOAP API.
	Unauthorized     int            // Requests without a valid session.
}

// StartVCenter builds and starts the simulator.
func StartVCenter() (*VCenter, error) {
	program, err := buildSimulator()
	if err != nil {
		return nil, err
	}
	s, err := newServer("vcenter")
	if err != nil {
		return nil, err
	}
	v := &VCenter{server: s, Password: rand.Text(), CAFile: s.path("ca.crt")}
	s.argv = []string{program, "-port", strconv.Itoa(s.Port), "-password", v.Password, "-cert", "server.crt", "-key", "server.key"}
	s.ready = func() error { return v.set("") }
	return v, s.launch(func() error {
		ca, err := s.writeCertificates()
		if err == nil {
			v.client = ca.client()
		}
		return err
	})
}

var buildSimulator = sync.OnceValues(func() (string, error) {
	root, err := envs.Root()
	if err != nil {
		return "", err
	}
	program := filepath.Join(root, ".cache/tools/vcsim")
	if err := os.MkdirAll(filepath.Dir(program), 0o755); err != nil {
		return "", err
	}
	// Test processes share the program. The first builds it, and the rest find it up to date.
	lock, err := os.Create(program + ".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	build := exec.Command("go", "build", "-buildvcs=false", "-o", program, ".")
	build.Dir = filepath.Join(root, "test/vcsim")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the vCenter simulator: %w\n%s", err, out)
	}
	return program, nil
})

// Environ returns the variables that point vmware_rest at this server.
func (v *VCenter) Environ() []string {
	return []string{"VMWARE_HOST=" + v.Addr(), "VMWARE_USER=admin", "VMWARE_PASSWORD=" + v.Password, "VMWARE_VALIDATE_CERTS=false"}
}

// SOAPEnviron is Environ for community.vmware and vmware.vmware, through a port of loopback: the
// server's own, or a proxy's.
func (v *VCenter) SOAPEnviron(port int) []string {
	return append(v.Environ()[1:], "VMWARE_HOST=127.0.0.1", "VMWARE_PORT="+strconv.Itoa(port))
}

// ControlURL lets a playbook do between two tasks what the methods below do. A request to it
// returns VCenterStats, after applying any of ?revoke, ?limit=N and ?logout-delay=DURATION.
func (v *VCenter) ControlURL() string { return "https://" + v.Addr() + "/control" }

// Stats returns the counters.
func (v *VCenter) Stats() (VCenterStats, error) {
	var stats VCenterStats
	response, err := v.client.Get(v.ControlURL())
	if err != nil {
		return stats, err
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&stats)
	return stats, err
}

// RevokeSessions ends every session, as their expiry would.
func (v *VCenter) RevokeSessions() error { return v.set("revoke") }

// SetPassword changes the password that a REST login needs, and leaves sessions valid.
func (v *VCenter) SetPassword(password string) error { return v.set("password=" + password) }

// LimitSessions refuses logins while this many sessions are open. Zero lifts the limit.
func (v *VCenter) LimitSessions(limit int) error { return v.set("limit=" + strconv.Itoa(limit)) }

// DelayLogouts makes each logout take this long.
func (v *VCenter) DelayLogouts(delay time.Duration) error {
	return v.set("logout-delay=" + delay.String())
}

func (v *VCenter) set(query string) error {
	return expectOK(v.client.Post(v.ControlURL()+"?"+query, "", nil))
}
