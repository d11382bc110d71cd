package ansiballz

import (
	"encoding/base64"
	"fmt"
	"strings"
)

// ownWrapper is turbod's own wrapper, for calls that do not come from a task.
// Run cold, it does what the wrappers of core 2.18 and earlier do.
const ownWrapper = `#!/usr/bin/python
_ANSIBALLZ_WRAPPER = True
def _turbod_main(module_fqn, params, zip_data):
    import base64, runpy, sys, tempfile
    with tempfile.NamedTemporaryFile(suffix="_payload.zip") as archive:
        archive.write(base64.b64decode(zip_data))
        archive.flush()
        sys.path[:] = [archive.name] + [entry for entry in sys.path if entry]
        from ansible.module_utils import basic
        basic._ANSIBLE_ARGS = params.encode()
        names = dict(_module_fqn=module_fqn, _modlib_path=archive.name)
        runpy.run_module(module_fqn, init_globals=names, run_name="__main__", alter_sys=True)
    sys.exit("the module did not exit")
_turbod_main(
module_fqn='%s',
params='%s',
zip_data='%s',
)
`

// Wrap returns a payload that runs module fqn of zip. params is ASCII-only
// JSON. The zip or the interpreter must supply ansible.module_utils.basic,
// though an empty file will do.
func Wrap(fqn string, zip []byte, params string) []byte {
	params = strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(params)
	return fmt.Appendf(nil, ownWrapper, fqn, params, base64.StdEncoding.EncodeToString(zip))
}
