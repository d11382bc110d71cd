package faults

import (
	"fmt"

	"turbod/test/harness"
)

// probeSource is a real Ansible module that runs its argument "code", which fills in "result".
// It appends its pid to HOME/pids, so that a test can tell which calls shared a worker.
func probeSource(imports string) string {
	return fmt.Sprintf(`#!/usr/bin/python
import os, sys
from ansible.module_utils.basic import AnsibleModule
%s

def main():
    global module, result
    module = AnsibleModule(supports_check_mode=True, argument_spec=dict(
        code=dict(default=""), value=dict(type="raw", aliases=["alias"]),
        flag=dict(type="bool", default=True), token=dict(no_log=True)))
    with open(os.environ["HOME"] + "/pids", "a") as file:
        file.write("%%d\n" %% os.getpid())
    result = {}
    exec(module.params["code"], globals())
    if result is not None:
        module.exit_json(**result)

if __name__ == "__main__":
    main()
`, imports)
}

var libraryProbe = harness.Module{
	Name:   "probe",
	Source: probeSource("from ansible.module_utils import helper"),
	Utils:  map[string]string{"helper.py": `word = "first"`},
}

var collectionProbe = harness.Module{
	Name:   "acme.demo.probe",
	Source: probeSource("from ansible.module_utils.common import respawn\nfrom ..module_utils import helper"),
	Utils: map[string]string{"helper.py": `
import importlib, os, tempfile, time
from urllib.request import getproxies
word = "first"
at_import = dict(
    proxies=getproxies(), zone=time.tzname, tmp=tempfile.gettempdir(), kubeconfig=os.environ.get("KUBECONFIG"))
try:
    import sdk
except ImportError:
    sdk = None
# By name, so that Ansible does not add it to the payload.
try:
    sibling = importlib.import_module(__package__ + ".sibling")
except ImportError:
    sibling = None
`},
}

// playModules are what the task files in testdata use.
var playModules = []harness.Module{libraryProbe, collectionProbe, {
	Name:   "acme.demo.noisy",
	Source: probeSource("from ..module_utils import helper, noisy, sibling"),
	Utils: map[string]string{"sibling.py": "", "noisy.py": `
from ansible.module_utils.common.warnings import deprecate, warn
warn("warned at import")
deprecate("deprecated at import", version="99.0", collection_name="acme.demo")
`},
}}
