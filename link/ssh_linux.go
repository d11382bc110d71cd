package link

import "syscall"

// childAttributes keeps ssh from asking anything at the terminal, and from outliving the helper.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}
