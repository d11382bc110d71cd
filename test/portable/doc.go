// Package portable runs, on Linux, the build that macOS controllers get. test/parity runs it over
// the link, and test/install builds the packages for macOS itself.
package portable
