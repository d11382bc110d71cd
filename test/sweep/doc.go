// Package sweep calls a random sample of all modules in the "ansible" package, each with one
// argument that it does not know: once stock and twice warm. A module has run all of its imports by
// the time that it refuses the argument, so this tries the imports of collections that no other
// test knows.
//
// Nobody has checked what those modules do, so they run in namespaces of their own: with only
// loopback, every file of the machine read-only, and none of root's powers. Making those needs root.
//
// The build tag is "sweep". SWEEP_MODULES is the size of the sample, SWEEP_SEED repeats one, and
// SWEEP_ONLY names modules in its place.
package sweep
