// Package advice says what a user can do about each reason to run cold or lose speed. The run's
// report and doctor show it.
package advice

import "turbod/protocol"

const oneBuild = "Install turbod and turbo-client of one version in one directory, then run turbod stop --all."

const newerLibrary = "Upgrade turbod, which may not know this release of the collection or of its SDK."

// Fallback is for a code that has no advice of its own.
const Fallback = "Set TURBO_STRICT=1 to have such a task fail with its reason, and see turbod logs."

var byCode = map[string]string{
	protocol.CodeModeOff:        "Unset TURBO_MODE, unless the task must run cold.",
	protocol.CodeBadSetting:     "Correct or unset it: every task fails until then.",
	protocol.CodeUnknownWrapper: "Upgrade turbod, or turn off Ansible's module coverage or debugger.",
	protocol.CodeTooLarge:       "Pass large data as a file, not as a module argument.",
	protocol.CodeBadPayload:     "Run the task with TURBO_MODE=off to see whether Python can read its payload.",
	protocol.CodeRuntimeDir:     "Set TURBO_RUNTIME_DIR to a directory of your own, with mode 700 and free space, on a local file system.",
	protocol.CodeNoDescriptors:  "Raise the limit on open files (ulimit -n).",
	protocol.CodeNotInstalled:   oneBuild,
	protocol.CodeOtherBuild:     oneBuild,
	protocol.CodeDaemonStart:    "Run turbod serve --collection NS.NAME to see its error.",
	protocol.CodeDaemonSilent:   "The daemon was stopped or starved of CPU. If turbod list shows it as unresponsive, run turbod kill NS.NAME.",
	protocol.CodeDaemonLeaving:  "Wait for its calls, or end them with turbod cancel; turbod inspect lists them.",
	protocol.CodeUnitBroken:     "Correct the unit: see systemctl --user status 'turbod@*'.",
	protocol.CodeOverloaded:     "Lower Ansible's forks, or pass large data as files.",
	protocol.CodeQueueFull:      "Raise TURBO_MAX_WORKERS, or lower Ansible's forks.",
	protocol.CodeCallerIdentity: "The daemon that systemd or turbod serve started has other groups, privileges or namespaces than the task. " +
		"Remove sandboxing from its unit, and restart the user manager after a change of groups.",
	protocol.CodeCallerLimits:      "The task's limits or priority do not suit a daemon. Raise them for its user, or in the daemon's systemd unit.",
	protocol.CodeLowMemory:         "turbod keeps Pythons only while memory is ample. Give the machine or its cgroup more, or accept the lost speed.",
	protocol.CodeLowDisk:           "Make room on that file system, or set TURBO_RUNTIME_DIR to a directory on another.",
	protocol.CodeFirstCall:         "This saves memory, and needs no action. With TURBO_STRICT=1, every first call starts a daemon.",
	protocol.CodeMadeWay:           "turbod left the host so that the task could unmount a file system or change an account. This needs no action.",
	protocol.CodeCopiedPython:      "Make the virtualenv without --copies.",
	protocol.CodeNoTerminal:        "Mount /dev/pts, or raise kernel.pty.max.",
	protocol.CodeTraced:            "sudo's log_subcmds and intercept, and any other tracer, must see the module itself. This needs no action.",
	protocol.CodePythonStart:       "Check that this interpreter runs in the task's environment and is Python 3.8 or later, or set TURBO_PYTHON.",
	protocol.CodeWarmUp:            "An import fails or hangs when it is loaded ahead of the call. Run the task with TURBO_MODE=off to see its error.",
	protocol.CodeUnusualCommand:    "Use sh, bash, dash or ash as Ansible's executable and ansible_shell_executable.",
	protocol.CodeInterpreterScript: "Set ansible_python_interpreter, or TURBO_PYTHON, to the real Python.",
	protocol.CodeInterpreterArgs:   "Set ansible_python_interpreter to a path alone.",
	protocol.CodeClientUnreachable: "Install turbod in a directory that the become user can read, such as /usr/local/bin.",
	protocol.CodeNoDaemon:          "On macOS, turbod speeds up Ansible itself and the Linux hosts of --ssh and --containers. This needs no action.",
	protocol.CodeUnsupportedSystem: "turbod needs Linux, on amd64 or arm64. Set turbod_ssh: false for a host that is something else.",

	protocol.CodeSSHOff:        "Add --ssh to turbod run, or set TURBO_SSH=1.",
	protocol.CodeContainersOff: "Add --containers to turbod run, or set TURBO_CONTAINERS=1.",
	protocol.CodeMitogen:       "Remove Mitogen's strategy from ansible.cfg, ANSIBLE_STRATEGY and the play.",
	protocol.CodeOtherConnection: "turbod serves Ansible's own local and ssh connections, and with --containers those named podman, docker and chroot. " +
		"On another, install turbod on the host and set ansible_python_interpreter to turbo-client.",

	protocol.CodeForked: "Such a task gets a process of its own, as without turbod. This needs no action.",

	protocol.CodeAdapterFailed:    newerLibrary,
	protocol.CodeAdapterPatch:     newerLibrary,
	protocol.CodeUnknownCoreState: "Upgrade turbod, which does not know all that this ansible-core keeps of a task. Until then each task logs in afresh.",
	protocol.CodeConnectionSilent: "A firewall or load balancer drops idle connections, or the server is slow. Tasks are not harmed.",
	protocol.CodeTokenNotKept: "Use turbod run. If no identity changes during a run, you can also set TURBO_KEEP_TOKENS=yes. " +
		"A token without an expiry, or of a one-time login, cannot be kept.",

	protocol.CodeHostOff:      "Remove turbod_ssh or turbod_containers from the host's variables, unless the host must be left alone.",
	protocol.CodeSSHOptions:   "A link needs ssh's shared connection, and no forced terminal. Keep -o ControlMaster=auto -o ControlPersist=60s in ssh_args.",
	protocol.CodeAgentInstall: "Install this build as root (the role turbod.core.install, with turbod_set_interpreter: false), name a directory that may hold programs in turbod_agent_dir, or set turbod_ssh: false for the host.",
	protocol.CodeAgentStart:   "If the host's policy or shell does not allow turbod's agent, set turbod_ssh: false for the host.",
	protocol.CodeAgentBroken:  "Look for a login script that prints in the background. If there is none, do not trust the host.",
	protocol.CodeLinkLost:     "Find out what ends \"turbod agent\" on the host, or what keeps changing its login scripts.",

	protocol.CodeContainerOptions: "Only the connection plugin itself can honour that option. Remove it, or set turbod_containers: false for the host.",
	protocol.CodeContainerUnfit:   "turbod needs Python 3.8 or later, /proc and /dev/null there. For a chroot, mount /proc and /dev in it.",

	protocol.CodeHookStep:   "Upgrade turbod, which may not know this release of ansible-core.",
	protocol.CodeHelperLost: "Find out what ended the process \"turbod helper\". Calls after that are missing from the counts.",

	protocol.CodeLibraryUnshared: "A lookup, filter or action plugin imports this library in each task, as without turbod. " +
		"Use it in fewer tasks: set_fact keeps a lookup's result.",
}

// For returns one or more sentences of advice.
func For(code string) string {
	if text, known := byCode[code]; known {
		return text
	}
	return Fallback
}
