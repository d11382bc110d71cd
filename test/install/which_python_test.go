//go:build backends || packages

package install

import "turbod/test/harness"

var whichPython = harness.Module{Name: "which_python", Source: `import sys
from ansible.module_utils.basic import AnsibleModule
AnsibleModule({}).exit_json(python=sys.executable, prefix=sys.prefix)
`}
