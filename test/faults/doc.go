// Package faults tries, on the real binaries, each kind of fault that a tool like this one is
// known for: in the daemon's lifecycle, in place and identity, in results, in state between calls
// and in cached sessions.
//
// Lifecycle and settings tests call the client with a tiny payload, which costs milliseconds. The
// others run the task files in testdata stock and warm, and compare the two. The "backends" tag
// adds the other Ansible releases, and what needs root or a cluster. "scale" adds the large counts.
package faults
