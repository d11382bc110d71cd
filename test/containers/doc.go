// Package containers tests "turbod run --containers" with real podman, the real docker client against
// podman's API, chroots and molecule. Its tests need root and the tag "backends". test/parity has
// the parity suite's routes into a container and a chroot.
package containers
