package ansiballz

import (
	"encoding/base64"
	"fmt"
	"strings"

	"turbod/collection"
)

// Wrap returns a payload that runs module fqn of zip. params is ASCII-only
// JSON. The zip or the interpreter must supply ansible.module_utils.basic,
// though an empty file will do.
func Wrap(fqn string, zip []byte, params string) []byte {
	params = strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(params)
	return fmt.Appendf(nil, collection.Wrapper, fqn, params, base64.StdEncoding.EncodeToString(zip))
}
