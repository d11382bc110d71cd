// Package install tests turbod where users put it: in virtualenvs and system packages, on SSH
// hosts, under ansible-runner and in containers, and while it is upgraded.
//
// Packages are built from a copy of the source, and used outside the checkout.
package install
