// Package sessions tests resident workers: the VMware and AWS adapters, the
// replacement for cloud.common's turbo mode, and TURBO_MODE=resident.
package sessions
