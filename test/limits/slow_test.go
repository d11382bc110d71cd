//go:build backends

package limits

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"turbod/protocol"
)

func TestHalfARequestIsDropped(t *testing.T) {
	t.Parallel()
	b := capped(t)
	_, err := b.connect().send(header(protocol.Version, 100, 0)).Read()
	assert.ErrorContains(t, err, "EOF", "after 30 s")
}
