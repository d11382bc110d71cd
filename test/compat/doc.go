// Package compat holds today's code to the last release, which test/envs/ensure builds from git.
//
// What must keep working is read from the release itself: its help pages, its JSON and its
// documented Python names. So there is no list here to keep up to date.
package compat
