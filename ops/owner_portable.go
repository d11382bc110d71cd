//go:build portable || !linux

package ops

import "turbod/protocol"

func (Daemon) asOwner(func() error) error { return protocol.ErrNoDaemon }
