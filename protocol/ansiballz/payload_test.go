package ansiballz

import (
	"bytes"
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/collection"
)

// Ansible's own wrappers are generated and run by the tests under test/.

func TestParseUndoesWrap(t *testing.T) {
	params := `{"a": "it's \"quoted\" \\ \u00e9\n", "b": "\\"}`
	p, err := Parse(collection.Wrap("ansible_collections.ns.col.plugins.modules.thing", []byte("zip"), params))
	require.NoError(t, err)
	assert.Equal(t, params, string(p.Params))
	assert.Equal(t, base64.StdEncoding.EncodeToString([]byte("zip")), string(p.Zip))
	assert.Equal(t, "ns.col", p.Collection())
	assert.Equal(t, "ns.col.thing", p.Module())
}

func TestAStubsPayloadIsReadInPlace(t *testing.T) {
	script := collection.Wrap("a.b", []byte("zip"), `{"a": "it's \"quoted\" \\ \n", "b": "\\"}`)
	want, err := Parse(script)
	require.NoError(t, err)
	stub := InStub(script, "run()\n")
	got, err := Parse(stub)
	require.NoError(t, err)
	assert.Equal(t, want, got)
	assert.Same(t, &stub[bytes.Index(stub, want.Zip)], &got.Zip[0], "the zip was copied")
}

func TestLibraryModulesAreBuiltin(t *testing.T) {
	for _, fqn := range []string{"ansible.modules.mine", "ansible.legacy.mine"} {
		assert.Equal(t, "ansible.builtin.mine", (&Payload{FQN: fqn}).Module())
	}
}

func TestOnlyCommentsMayDiffer(t *testing.T) {
	script := collection.Wrap("a.b", nil, `{"secret": "hunter2"}`)
	_, err := Parse(append(bytes.Clone(script), "\n  # a comment\n\n"...))
	require.NoError(t, err)

	for name, edit := range map[string][2]string{
		"new statement":      {"_turbod_main(\n", "import os\n_turbod_main(\n"},
		"new keyword":        {"params='", "other=1,\nparams='"},
		"indentation":        {"        archive.flush()", "    archive.flush()"},
		"code after a value": {"'a.b',", "'a.b' + x,"},
		"unknown escape":     {"hunter2", `hunter2\x41`},
		"unended string":     {`"}',`, `"}`},
		"path in the name":   {"'a.b'", "'../b'"},
	} {
		_, err := Parse(bytes.Replace(script, []byte(edit[0]), []byte(edit[1]), 1))
		require.Error(t, err, name)
		assert.NotErrorIs(t, err, ErrNotWrapper, name)
		assert.NotContains(t, err.Error(), "hunter2", name)
	}
}

func TestPlainScriptsAreNotWrappers(t *testing.T) {
	for _, script := range []string{"", "print(1)\n", "x = '_ANSIBALLZ_WRAPPER = True'\n"} {
		_, err := Parse([]byte(script))
		assert.ErrorIs(t, err, ErrNotWrapper)
	}
}

func TestSecretsStayLiterals(t *testing.T) {
	for line, want := range map[string]string{
		`secrets=frozenset(),`:                    `[]`,
		`secrets=frozenset({'a}', "b'", 'c\\'}),`: `['a}', "b'", 'c\\']`,
	} {
		var p Payload
		fixed, err := p.take([]byte(line))
		require.NoError(t, err)
		assert.Equal(t, want, string(p.Secrets))
		assert.Equal(t, "secrets=frozenset(),", string(fixed))
	}
}

func FuzzParse(f *testing.F) {
	f.Add(collection.Wrap("a.b", []byte("zip"), `{"a": "'\\"}`))
	for _, field := range fields {
		f.Add([]byte("#!\n_ANSIBALLZ_WRAPPER = True\n" + field.prefix + `{'a', """b"""}, 12)`))
	}
	f.Fuzz(func(t *testing.T, script []byte) {
		p, err := Parse(script)
		if p != nil {
			require.NotEmpty(t, p.Module())
		}
		if err == nil {
			require.True(t, validFQN(p.FQN))
		}
		// Any printable ASCII survives as arguments.
		params := bytes.Map(func(r rune) rune { return ' ' + r%95 }, script)
		p, err = Parse(collection.Wrap("a.b", nil, string(params)))
		require.NoError(t, err)
		require.Equal(t, string(params), string(p.Params))
	})
}
