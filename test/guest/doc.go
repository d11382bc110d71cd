// Package guest checks that turbod is never in a play's way on a host whose owner did not choose
// it, and that it works under the service managers and sandboxes that such hosts have.
//
// Every test needs root, changes accounts and mounts only in namespaces of its own, and takes the
// build tag "backends".
package guest
