//go:build scale

package ops

import "testing"

// "make test" runs this with a smaller count.
func TestTwoHundredActivations(t *testing.T) { raceActivations(t, 10, 20) }
