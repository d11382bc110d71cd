//go:build scale

package faults

import "testing"

// "make test" runs each of these with a smaller count.

func TestThousandsOfCallsAtTheDeadline(t *testing.T) { callsAtTheDeadline(t, 2000) }

func TestThousandCallsInAContainer(t *testing.T) {
	noZombies(t, 1000, "unshare", "--pid", "--fork", "--kill-child", "--mount-proc")
}

func TestFiveThousandCalls(t *testing.T) { staysFlat(t, 5000) }
