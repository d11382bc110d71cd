package controller

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCommandKey(t *testing.T) {
	key := func(line string) string {
		words := strings.Fields(line)
		return commandKey(words[0], words[1:])
	}
	plain := key("/bin/ansible-playbook site.yml")
	assert.Regexp(t, "^[0-9a-f]{40}$", plain, "the cache knows its entries by such names")
	for _, secret := range []string{"-e password=1", "-epassword=2", "--extra-vars password=3", "--extra-vars=password=4", "-a x", "--args=x"} {
		assert.Equal(t, plain, key("/bin/ansible-playbook "+secret+" site.yml"), secret)
	}
	for _, other := range []string{"/bin/ansible-playbook other.yml", "/bin/ansible-playbook site.yml -t tag", "/opt/ansible-playbook site.yml"} {
		assert.NotEqual(t, plain, key(other), other)
	}
	assert.Empty(t, key("/bin/make site.yml"))
	t.Chdir(t.TempDir())
	assert.NotEqual(t, plain, key("/bin/ansible-playbook site.yml"))
}
