// Package cloud carries the turbo-mode classes with which a worker stands in for an installed cloud.common.
package cloud

import "embed"

// StandInDir is the directory of StandIn that holds the files.
const StandInDir = "common/plugins/module_utils/turbo"

// StandIn holds the same source that users of our cloud.common run.
//
//go:embed common/plugins/module_utils/turbo/*.py
var StandIn embed.FS
