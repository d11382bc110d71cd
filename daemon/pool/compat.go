package pool

import (
	"turbod/protocol"
	"turbod/reaper"
)

// New is Open for a log that takes no codes.
func New(home string, event func(kind, module, reason string)) (*Pool, error) {
	return Open(home, func(e protocol.Event) { event(e.Kind, e.Module, e.Reason) })
}

// RSS is reaper.RSS.
func RSS(pid int) uint64 { return reaper.RSS(pid) }
