// Package remote tests "turbod run --ssh" against a real sshd whose host has files of its own.
// Its tests need root, and carry the build tag "backends".
//
// Most run one scenario twice, on a fresh host each: stock, and over the link. With REMOTE_FULL=1,
// as under "make test-remote", sizes and counts are the full ones.
package remote
