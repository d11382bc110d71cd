package collection

import (
	_ "embed"
	"encoding/base64"
	"fmt"
	"strings"
)

// wrapper is turbod's own AnsiballZ wrapper, with places for the module's name, its arguments and
// its zip. Run cold, it does what those of core 2.18 and earlier do.
//
//go:embed ansible_collections/cloud/common/plugins/plugin_utils/turbo/_wrapper.txt
var wrapper string

// Wrap returns a payload that runs module fqn of zip, for a call that does not come from a task.
// params is ASCII-only JSON. The zip or the interpreter must supply ansible.module_utils.basic,
// though an empty file will do.
func Wrap(fqn string, zip []byte, params string) []byte {
	params = strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(params)
	return fmt.Appendf(nil, wrapper, fqn, params, base64.StdEncoding.EncodeToString(zip))
}
