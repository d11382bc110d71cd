package protocol

import "errors"

// The codes of why a call ran cold. They stand beside the reason in logs and
// reports, and keep their meaning when its wording changes.
const (
	CodeOther             = "other"
	CodeModeOff           = "mode_off"
	CodeBadSetting        = "bad_setting"
	CodeUnknownWrapper    = "unknown_wrapper"
	CodeTooLarge          = "too_large"
	CodeBadPayload        = "bad_payload"
	CodeRuntimeDir        = "runtime_dir"
	CodeNoDescriptors     = "no_descriptors"
	CodeNotInstalled      = "not_installed"
	CodeOtherBuild        = "other_build"
	CodeDaemonStart       = "daemon_start"
	CodeDaemonSilent      = "daemon_silent"
	CodeDaemonLeaving     = "daemon_leaving"
	CodeUnitBroken        = "unit_broken"
	CodeOverloaded        = "overloaded"
	CodeQueueFull         = "queue_full"
	CodeCallerIdentity    = "caller_identity"
	CodeCallerLimits      = "caller_limits"
	CodePythonStart       = "python_start"
	CodeWarmUp            = "warm_up"
	CodeUnusualCommand    = "unusual_command"
	CodeInterpreterArgs   = "interpreter_arguments"
	CodeInterpreterScript = "interpreter_script"
	CodeClientUnreachable = "client_unreachable"
	CodeUnsupportedSystem = "unsupported_system"
	CodeNoDaemon          = "no_daemon"
	CodeLowMemory         = "low_memory"
	CodeLowDisk           = "low_disk"
	CodeCopiedPython      = "copied_python"
	CodeNoTerminal        = "no_terminal"
	CodeTraced            = "traced"
	CodeFirstCall         = "first_call"
	CodeMadeWay           = "made_way" // no failure, even with TURBO_STRICT
)

// The codes of why a task never reached turbod.
const (
	CodeSSHOff          = "ssh_off"
	CodeContainersOff   = "containers_off"
	CodeMitogen         = "mitogen"
	CodeOtherConnection = "other_connection"
)

// CodeForked stands beside each reason why a task had a process of its own.
const CodeForked = "forked"

// The codes of why a host has no link.
const (
	CodeHostOff          = "host_off"
	CodeSSHOptions       = "ssh_options"
	CodeContainerOptions = "container_options"
	CodeContainerUnfit   = "container_unfit"
	CodeAgentInstall     = "agent_install"
	CodeAgentStart       = "agent_start"
	CodeAgentBroken      = "agent_broken"
	CodeLinkLost         = "link_lost"
)

// The codes of speed that was lost although the call ran warm.
const (
	CodeHookStep   = "hook_step"
	CodeHelperLost = "helper_lost"

	CodeLibraryUnshared = "library_unshared"
)

// The codes of logins and connections that a resident worker could not keep.
const (
	CodeAdapterFailed    = "adapter_failed"
	CodeAdapterPatch     = "adapter_patch"
	CodeConnectionSilent = "connection_silent"
	CodeUnknownCoreState = "unknown_core_state"
	CodeTokenNotKept     = "token_not_kept"
)

// The codes of speed that the pool lost.
const (
	CodeImportSkipped   = "import_skipped"
	CodeImportOrder     = "import_order"
	CodeSharingFailed   = "sharing_failed"
	CodeMemoryLimit     = "memory_limit"
	CodePoolFull        = "pool_full"
	CodeProcessLost     = "process_lost"
	CodeNoSpare         = "no_spare"
	CodeNoInotify       = "no_inotify"
	CodeNoCtypes        = "no_ctypes"
	CodeNoBytecodeCache = "no_bytecode_cache"
	CodeNoPrefault      = "no_prefault"
	CodeWorkerError     = "worker_error"
)

// ErrNoDaemon is why the portable build runs every local module cold.
var ErrNoDaemon = Coded(CodeNoDaemon, errors.New("daemons need Linux, so modules on this machine run cold"))

type codedError struct {
	error
	code string
}

func (e codedError) Unwrap() error { return e.error }

// Coded gives err a code, unless it is nil or has one: the code from nearest the cause is the most exact.
func Coded(code string, err error) error {
	if _, has := errors.AsType[codedError](err); err == nil || has || code == "" {
		return err
	}
	return codedError{err, code}
}

// CodeOf returns err's code, which is CodeOther if it was given none.
func CodeOf(err error) string {
	if coded, has := errors.AsType[codedError](err); has {
		return coded.code
	}
	return CodeOther
}
