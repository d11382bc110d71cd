package harness

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"unicode/utf16"
	"unicode/utf8"
)

//go:embed plugins/build_payload.py
var buildPayloadPlugin string

// Module is an Ansible module.
type Module struct {
	// Name is "probe" for a library/ module, or "acme.demo.probe" for one in a collection.
	Name string
	// Source is its code. Without it, Name must be installed, like "ansible.builtin.ping".
	Source string
	// Utils holds files by path, such as "helper.py", for the playbook's module_utils directory
	// or the collection's.
	Utils map[string]string
}

// Install writes a module where the sandbox's playbooks find it.
func (s *Sandbox) Install(module Module) {
	s.t.Helper()
	modules, utils := "library/", "module_utils/"
	parts := strings.Split(module.Name, ".")
	if len(parts) == 3 {
		plugins := fmt.Sprintf("collections/ansible_collections/%s/%s/plugins/", parts[0], parts[1])
		modules, utils = plugins+"modules/", plugins+"module_utils/"
	}
	s.Write(modules+parts[len(parts)-1]+".py", module.Source)
	for name, source := range module.Utils {
		s.Write(utils+name, source)
	}
}

// Args are a module's arguments. They may override Ansible's own, such as "_ansible_check_mode".
type Args = map[string]any

// Payload is an AnsiballZ payload that real Ansible built, with room for any arguments.
type Payload struct {
	Env    Environment
	Module Module

	before, after string // The text around the literal that holds the arguments.
	internal      Args   // The _ansible_* arguments.
}

type cachedPayload struct {
	mu      sync.Mutex
	payload *Payload
}

var payloads sync.Map // environment and module → *cachedPayload

// Payload has Ansible build a module's payload. That takes a second or two, once per process.
func (e Environment) Payload(t T, module Module) *Payload {
	t.Helper()
	entry, _ := payloads.LoadOrStore(fmt.Sprintf("%q %q", e.Dir, module), &cachedPayload{})
	cached := entry.(*cachedPayload)
	cached.mu.Lock()
	defer cached.mu.Unlock()
	if cached.payload == nil {
		cached.payload = e.buildPayload(t, module)
	}
	return cached.payload
}

var argsLiteral = regexp.MustCompile(`(?m)^(?: +ANSIBALLZ_PARAMS = |params=)('\{.*\}'),?$`)

func (e Environment) buildPayload(t T, module Module) *Payload {
	t.Helper()
	built, failures := e.Payloads(t, module)
	if len(built) == 0 {
		t.Fatalf("harness: %v", failures[0])
		return nil
	}
	return built[0]
}

// Payloads has one run of Ansible build many payloads, which it does not keep. Each module that
// Ansible cannot build, or that is not of the new style, gives an error in place of its payload.
func (e Environment) Payloads(t T, modules ...Module) (built []*Payload, failures []error) {
	t.Helper()
	s := newSandbox(t)
	defer s.close()
	var tasks strings.Builder
	for i, module := range modules {
		if module.Source != "" {
			s.Install(module)
		}
		fmt.Fprintf(&tasks, "- {build_payload: {module: %s}, environment: {NUMBER: %d}, ignore_errors: true}\n", module.Name, i)
	}
	s.Write("action_plugins/build_payload.py", buildPayloadPlugin)
	report := s.Play(Playbook{
		Env:        e,
		Pipelining: true,
		Python:     s.Write("capture", "#!/bin/sh\ncat >"+s.Path("payload")+"$NUMBER && echo {}\n"),
		Tasks:      tasks.String(),
		// The default follows HOME, so it suits whichever sandbox runs the payload.
		Environ: []string{"ANSIBLE_REMOTE_TMP"},
	})
	for i, module := range modules {
		if task := report.Tasks[i]; task.Status == "failed" {
			failures = append(failures, fmt.Errorf("cannot build %s: %v", module.Name, task.Result["msg"]))
		} else if payload, err := e.parsePayload(module, s.Read(fmt.Sprint("payload", i))); err != nil {
			failures = append(failures, err)
		} else {
			built = append(built, payload)
		}
	}
	return built, failures
}

func (e Environment) parsePayload(module Module, text string) (*Payload, error) {
	_, text, _ = strings.Cut(text, "\n")
	text = "#!" + e.Python + "\n" + text
	at := argsLiteral.FindStringSubmatchIndex(text)
	if at == nil {
		return nil, fmt.Errorf("%s is not a new-style module: it must import from ansible.module_utils", module.Name)
	}
	var params struct {
		Args Args `json:"ANSIBLE_MODULE_ARGS"`
	}
	unquoted := strings.NewReplacer(`\\`, `\`, `\'`, `'`).Replace(text[at[2]+1 : at[3]-1])
	err := json.Unmarshal([]byte(unquoted), &params)
	return &Payload{Env: e, Module: module, before: text[:at[2]], after: text[at[3]:], internal: params.Args}, err
}

// Text returns the payload with these arguments. It panics if they have no JSON form.
func (p *Payload) Text(args Args) string {
	all := maps.Clone(p.internal)
	maps.Copy(all, args)
	encoded, err := json.Marshal(Args{"ANSIBLE_MODULE_ARGS": all})
	if err != nil {
		panic(err)
	}
	// Ansible writes the Python repr of ASCII-only JSON.
	var text strings.Builder
	text.WriteString(p.before + "'")
	for _, r := range string(encoded) {
		switch {
		case r == '\\' || r == '\'':
			text.WriteByte('\\')
			text.WriteRune(r)
		case r < utf8.RuneSelf-1:
			text.WriteRune(r)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&text, `\\u%04x`, unit)
			}
		}
	}
	text.WriteString("'" + p.after)
	return text.String()
}

// Call describes one run of a payload, as Ansible would start it.
type Call struct {
	Payload *Payload
	Args    Args
	Stock   bool     // Run the real Python in place of turbo-client.
	Stdin   bool     // Send the payload on standard input, as pipelining does, not as a file.
	Python  string   // The real interpreter, if not that of the payload's environment.
	Environ []string // Changes, as for Sandbox.Environ.
}

// Call is StartCall and then Wait.
func (s *Sandbox) Call(call Call) Output {
	s.t.Helper()
	return s.StartCall(call).Wait()
}

// StartCall starts a call. As in Ansible, a payload's file is removed when its call ends.
func (s *Sandbox) StartCall(call Call) *Process {
	s.t.Helper()
	cmd := s.CallCommand(call)
	return s.start(cmd, func() {
		if !call.Stdin {
			_ = os.RemoveAll(filepath.Dir(cmd.Args[1]))
		}
	})
}

// CallCommand returns a call's command, for a test that must adjust it before Start or Run.
func (s *Sandbox) CallCommand(call Call) *exec.Cmd {
	s.t.Helper()
	program := cmp.Or(call.Python, call.Payload.Env.Python)
	var defaults map[string]string
	if !call.Stock {
		defaults = map[string]string{"TURBO_PYTHON": program, "TURBO_STRICT": "1"}
		program = Client(s.t)
	}
	cmd := s.Command(program)
	cmd.Env = s.environ(defaults, call.Environ)
	text := call.Payload.Text(call.Args)
	if call.Stdin {
		cmd.Stdin = strings.NewReader(text)
		return cmd
	}
	name := call.Payload.Module.Name
	name = name[strings.LastIndexByte(name, '.')+1:]
	path := fmt.Sprintf("%s/calls/ansible-tmp-%d/AnsiballZ_%s.py", s.Dir, s.serial.Add(1), name)
	cmd.Args = append(cmd.Args, s.Write(path, text))
	return cmd
}
