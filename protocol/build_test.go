package protocol

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestModuleVersionsAreSpelledLikePackages(t *testing.T) {
	for module, want := range map[string]string{
		"":                                   "0.0.0+unknown",
		"(devel)":                            "0.0.0+unknown",
		"v1.2.3":                             "1.2.3",
		"v1.2.3+dirty":                       "1.2.3+dirty",
		"v0.0.0-20260131120000-0123456789ab": "0.0.0+20260131120000.g0123456789ab",
		"v1.2.10-0.20260131120000-0123456789ab+dirty": "1.2.9+20260131120000.g0123456789ab.dirty",
	} {
		assert.Equal(t, want, fromModuleVersion(module), module)
	}
}
