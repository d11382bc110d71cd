// Package unforked tests that tasks which run in Ansible's main process give stock's events and
// output, under each builtin strategy, and that they do run there.
//
// A task of these playbooks must end in the main process, unless its tags say otherwise:
//
//	fork       It must end in a fork.
//	either     It may end in either.
//	varies     Two stock runs differ in its result, so only its status counts.
//
// testdata/project/callback_plugins/watch.py records the events and processes, and acts on a few more tags.
// Before core 2.19 every task must fork.
package unforked
