// Package cache tests what is kept between runs and what is done ahead of tasks: that it is
// used, and that a run's results are stock Ansible's whatever has changed since.
package cache
