// Package compare tests "turbod compare" with real playbooks. "make bench BENCH='-compare -rounds 5'"
// runs it on the benchmark's.
package compare
