package controller

import (
	"fmt"
	"os"
	"testing"
)

// TestMain stands in for "turbod exec". When the tests are started with a signal ignored, as by nohup, withFirstSignals
// starts this very program, which would otherwise run all its tests again, without end.
func TestMain(m *testing.M) {
	if len(os.Args) > 4 && os.Args[1] == "exec" {
		fmt.Fprintln(os.Stderr, Exec(os.Args[2], os.Args[3], os.Args[4:]))
		os.Exit(1)
	}
	os.Exit(m.Run())
}
