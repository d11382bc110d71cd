// Package ops tests the commands that operate daemons, and systemd activation,
// on the real binaries. The scenarios are the text files in testdata.
package ops
