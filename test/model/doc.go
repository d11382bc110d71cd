// Package model checks the start and exit protocol by visiting every state
// that a few clients and their daemons can reach, in every order of steps.
//
// A step is one system call, or one critical section, of protocol/dial,
// cmd/turbo-client/call.go, daemon/{socket,starter,call}.go and reaper/idle.go.
// A change to the order of things there needs the same change here.
//
// Time is left out: the deadline may pass whenever nothing holds the daemon, which
// covers every TTL, and running out of patience is a fault that may strike at any
// step. Clients retry without bound, and the runtime directory vanishes in one
// step. Workers, the queue and systemd activation are not modelled; test/chaos
// and test/ops try those on the real binaries.
package model
