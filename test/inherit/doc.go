// Package inherit shows that the table of package protocol/inherit is complete.
//
// A probe module dumps all that /proc/self and the system calls tell it about itself. It runs stock
// and warm, on every route, from callers that each differ in one trait. Any difference that no
// harmless row of the table excuses is a failure. The tests need root.
package inherit
