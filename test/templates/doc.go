// Package templates tests the speed-ups of Ansible's own work on templates and variables: that
// they are used, and that no callback event differs from stock's.
package templates
