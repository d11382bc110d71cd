// Package parity runs the same playbook stock and warm, and requires the same result and the same
// effect on disk from every task. diff.Normal lists what it normalises.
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
// With no build tag, the groups in "short" run on two releases of ansible-core. The tag "backends"
// runs them on every release, and all other groups on the newest, locally and over the link. The tag
// "matrix" runs the default groups on every release of core and Python, or on those named in MATRIX.
package parity
