// Package launch has the names by which programs have embedded "turbod run".
//
// Deprecated: use package controller.
package launch

import (
	"syscall"

	"turbod/controller"
)

type (
	// A StartError means that the command did not start.
	StartError = controller.StartError

	// A Handover is what the plugins of earlier releases were told.
	Handover struct {
		Build       string            `json:"build"`
		Collections string            `json:"collections"`
		Relays      string            `json:"relays"`
		Tally       string            `json:"tally"`
		Changes     map[string]Change `json:"changes"`
	}

	// A Change is one variable of a Handover.
	Change struct {
		Before *string `json:"before"`
		After  string  `json:"after"`
	}
)

// Run runs argv to its end, with the settings of this process.
func Run(argv []string) (syscall.WaitStatus, error) { return controller.Run(argv, controller.Flags{}) }

// ExitAs ends this process as the command ended.
func ExitAs(status syscall.WaitStatus) { controller.ExitAs(status) }
