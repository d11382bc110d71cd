// Package faults tries, on the real binaries, each kind of fault that a tool like this one is
// known for. A test is named after its kind of fault: L for lifecycle, P for place
// and identity, R for results, S for state between calls and C for cached sessions.
//
// Lifecycle and settings tests call the client with a tiny payload, which costs milliseconds. R, S
// and C tests run the task files in testdata stock and warm, and compare the two. The "backends"
// tag adds the large counts, the other Ansible releases, and what needs root or a cluster.
package faults
