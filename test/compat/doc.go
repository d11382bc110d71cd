// Package compat holds today's code to what the releases promised.
//
// testdata/promised.txtar lists what their user docs show, and each of its sections has a test.
// Programs of different builds are mixed too: today's with a second build of the same source, and
// under the tag "backends" with the last release, which test/envs/ensure builds from git.
package compat
