//go:build portable || !linux

package home

// Bound is about a daemon's socket, and this build has no daemon.
func Bound(string) bool { return false }
