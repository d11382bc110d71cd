// Package limits takes the real binaries to each of their limits, and starves them
// of disk, descriptors, processes and memory. Past a limit the daemon must refuse
// quickly and clearly; starved, a call must end cold or in a clear error; and in
// both cases the daemon must still exit by itself.
//
// BenchmarkGrowth shows that below the limits, time and memory follow the size.
package limits
