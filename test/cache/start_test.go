package cache

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"turbod/test/harness"
)

// It runs before Ansible, and describes Ansible's start to a lookup.
const startWatcher = `import gc, sys

seen = {"parsed": 0}


def note(frame, event, _):
    if event == "call" and frame.f_code.co_name == "_meta_yml_to_dict":
        seen["parsed"] += 1
    if event == "call" and frame.f_globals.get("__name__") == "ansible.inventory.manager":
        seen.setdefault("collections", gc.get_stats()[0]["collections"])
    if frame.f_code.co_name == "load_callbacks":
        sys.setprofile(None)


if sys.argv[0].endswith("ansible-playbook"):
    sys.setprofile(note)
`

const startLookup = `import gc, sys, sitecustomize
from ansible.plugins.lookup import LookupBase


class LookupModule(LookupBase):
    def run(self, terms, variables, **kwargs):
        watching = any(type(each).__name__ == "_Watch" for each in sys.meta_path)
        return [{**sitecustomize.seen, "after": [list(gc.get_threshold()), gc.get_freeze_count(), watching]}]
`

func TestALaterStartNeitherParsesCoresMetadataNorCollectsGarbage(t *testing.T) {
	t.Parallel()
	p := newProject(t, "new")
	p.Write("lib/sitecustomize.py", startWatcher)
	p.Write("lookup_plugins/start.py", startLookup)
	start := func(way harness.Way) map[string]any {
		book := harness.Playbook{Tasks: `- {name: look, debug: {msg: "{{ lookup('start') }}"}}`}
		return p.play(way, book).Task("look").Result["msg"].(map[string]any)
	}
	stock := start(harness.Stock)
	assert.Positive(t, start(harness.Run)["parsed"])
	later := start(harness.Run)
	assert.Zero(t, later["parsed"])
	assert.Less(t, later["collections"], stock["collections"].(float64)/4)
	assert.Equal(t, stock["after"], later["after"])
}
