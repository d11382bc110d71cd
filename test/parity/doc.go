// Package parity runs the same playbook stock and warm, and requires the same result and the same
// effect on disk from every task. harness.Diff lists what it normalises.
//
// Each file under testdata is a group: a list of tasks that works in its own directory, {{ dir }},
// and depends on no other group. PARITY_SEED picks the order of the groups, which exposes state
// that leaks between modules, and which of them use pipelining.
//
// So that two runs cannot agree by both being broken, a task must succeed under stock Ansible
// unless its name begins with one of:
//
//	fails:   it must fail
//	system:  its outcome depends on what the machine has installed
//
// A task that could change anything outside the sandbox runs in check mode.
//
// The build tag "backends" adds become and Kubernetes. The tag "matrix" runs every default
// group, on every release of ansible-core and Python or on those named in MATRIX.
package parity
