// Package run tests "turbod run" and the turbod.core collection, with real Ansible.
package run
