// Package chaos makes calls from 50 clients, with a TTL of milliseconds, while it
// kills, stops and robs every part of turbod. Then it holds each call's outcome
// against the file to which the modules appended their ids.
//
// CHAOS_CALLS sets the least number of calls. CHAOS_SEED repeats a run's calls
// and its order of faults; where each fault lands is up to the scheduler.
//
// A second test kills whole playbooks under "turbod run", and their helpers, beside one that must
// not notice. CHAOS_ROUNDS is how often it deals each of those faults.
package chaos
