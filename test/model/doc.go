// Package model checks the start and exit protocol by visiting every state
// that a few clients and their daemons can reach, in every order of steps.
//
// A step is one system call, or one critical section, of protocol/{dial,client},
// daemon/{socket,starter,call,runs}.go and reaper/{idle,lease}.go. Two tests tie the model to
// that code. One has the real deadline follow random walks through the model. The other, under the
// build tag "backends", traces the real programs and requires their system calls to be the model's
// steps, in an order that it allows.
//
// Time is left out: the deadline may pass whenever nothing holds the daemon, which
// covers every TTL, and a timeout is a fault that may strike at any step. A run's hold
// never times out, so the model shows that no exit depends on that. Clients retry without bound,
// and the runtime directory vanishes in one step. Workers, the queue and systemd activation are
// not modelled; test/chaos and test/ops try those on the real binaries.
package model
