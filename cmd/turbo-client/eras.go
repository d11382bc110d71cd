package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"turbod/protocol/ansiballz"
	"turbod/protocol/rundir"
)

// The hook's eras.py explains eras, and has the same lists. It sees every task, and a client only its own.

type service struct {
	name, collections string
	governing         string // parts of the names of its modules that can change its identities, or that run a program
}

var services = []service{
	{"aws", "amazon.aws community.aws", "iam_ organizations lambda_execute"},
	{"kubernetes", "kubernetes.core community.okd redhat.openshift kubevirt.core", "helm k8s_exec k8s_cp openshift_auth adm_groups prune_auth"},
	{"openstack", "openstack.cloud", "identity_domain identity_user keystone_ federation_ _assignment"},
	{"vmware", "community.vmware vmware.vmware vmware.vmware_rest", "user account password role permission identity lockdown directory domain shell _auth"},
}

const inertModules = "find ping setup slurp stat"

// An eraChange is the links that a module's run makes void.
type eraChange []string

func (links eraChange) apply() {
	for _, link := range links {
		_ = os.Remove(link)
	}
}

// findEra returns a module's era, and what running it changes.
func findEra(dir string, payload *ansiballz.Payload) (era string, change eraChange) {
	name := strings.TrimPrefix(payload.Module(), payload.Collection()+".")
	inert := strings.HasSuffix(name, "_info") || strings.HasSuffix(name, "_facts") ||
		(payload.Collection() == ansiballz.Builtin && slices.Contains(strings.Fields(inertModules), name))
	era = fmt.Sprintf("%016x", rand.Uint64()) // crypto/rand needs descriptors, which may have run out
	for _, s := range services {
		link := filepath.Join(dir, s.name+".era")
		own := slices.Contains(strings.Fields(s.collections), payload.Collection())
		governs := slices.ContainsFunc(strings.Fields(s.governing), func(part string) bool { return strings.Contains(name, part) })
		if !inert && (!own || governs) {
			change = append(change, link)
		} else if own && rundir.Ensure(dir) == nil {
			_ = os.Symlink(era, link)
			if current, err := os.Readlink(link); err == nil {
				era = current
			}
		}
	}
	return era, change
}
