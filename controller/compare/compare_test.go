package compare

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/controller/compare/diff"
)

func TestASecretIsFoundHoweverItIsWritten(t *testing.T) {
	s := newSecrets()
	s.add([]string{`p@ss "wörd"`, "-----BEGIN\n  second line\n", "42", "!#$%", "---"})
	for _, value := range []any{
		`x=p@ss "wörd";`, `P@SS \"WÖRD\"`, `p@ss \"w\u00f6rd\"`, "p%40ss%20%22w%C3%B6rd%22", "key: eD1wQHNzICJ3w7ZyZCI=", "a!#$%b",
		[]any{"second line"}, map[string]any{"pin 42": nil}, json.Number("42"),
	} {
		assert.True(t, s.in(value), value)
	}
	for _, value := range []any{"pass", "1420", "--- line", true} {
		assert.False(t, s.in(value), value)
	}
	assert.Equal(t, "set ******** now", s.conceal(`set p@ss "wörd" now`))
	assert.Equal(t, "********", s.conceal(`set P@SS "WÖRD" now`))
}

func TestFactsThatAlwaysMoveNeedNoSecondRun(t *testing.T) {
	normal := func(text string) (result any) {
		require.NoError(t, json.Unmarshal([]byte(text), &result))
		return normalResult(result)
	}
	stock := normal(`{"ansible_facts": {"ansible_memfree_mb": 1, "ansible_env": {"A": "a"}, "ansible_virtualization_tech_guest": ["a", "b"]}}`)
	assert.Equal(t, stock, normal(`{"ansible_facts": {"ansible_memfree_mb": 2, "ansible_env": {"A": "a", "TURBO_TTL": "9"}, "ansible_virtualization_tech_guest": ["b", "a"]}}`))
	assert.NotEqual(t, normal(`{"ansible_facts": {"ansible_env": {"A": "a"}}}`), normal(`{"ansible_facts": {"ansible_env": {}}}`))
	mounts := func(first, second string) any {
		return normal(`{"ansible_facts": {"ansible_mounts": [{"mount": "` + first + `", "block_used": 1}, {"mount": "` + second + `", "block_used": 2}]}}`)
	}
	assert.Equal(t, mounts("/", "/home"), mounts("/home", "/"))
	assert.NotEqual(t, mounts("/", "/home"), mounts("/", "/srv"))
	assert.NotEqual(t, normal(`{"size_available": 1}`), normal(`{"size_available": 2}`), "it is no fact")
}

func TestStockRunsAgainOnlyWhereThatCanHelp(t *testing.T) {
	found := func(change diff.Change) []diff.Difference { return []diff.Difference{{Changes: []diff.Change{change}}} }
	assert.False(t, needsAnotherRun(nil, 1, false))
	assert.True(t, needsAnotherRun(found(diff.Change{}), 1, true))
	assert.False(t, needsAnotherRun(found(diff.Change{}), 2, false))
	assert.True(t, needsAnotherRun(found(diff.Change{Reordered: true}), 2, false))
	assert.False(t, needsAnotherRun(found(diff.Change{Reordered: true, Varies: true}), 2, false))
	assert.False(t, needsAnotherRun(found(diff.Change{Reordered: true}), 2, true), "the user allowed three runs")
	assert.False(t, needsAnotherRun(found(diff.Change{Reordered: true}), maxStockRuns, false))
}

func TestRandomValuesThatAgreeByChanceGetAnotherStockRun(t *testing.T) {
	run := func(value any) diff.Run {
		return diff.Run{Results: []diff.Result{{Host: "web", Task: "cron", Values: map[string]any{"result": value}}}}
	}
	for _, schedule := range []func(minute, day string) diff.Run{
		func(minute, day string) diff.Run { return run(minute + " * * * " + day + " backup") },
		func(minute, day string) diff.Run { return run(map[string]any{"minute": minute, "day": day}) },
		func(minute, day string) diff.Run { return run([]any{minute, day}) },
	} {
		stocks, warm := []diff.Run{schedule("44", "7"), schedule("12", "7"), schedule("3", "6")}, schedule("45", "6")
		assert.True(t, needsAnotherRun(diff.Runs(stocks[:2], warm), 2, false))
		assert.Empty(t, newVerdict(diff.Runs(stocks, warm), []*playback{{}}, &playback{}, newSecrets()).Differences)
		assert.False(t, needsAnotherRun(diff.Runs([]diff.Run{stocks[0], stocks[0]}, warm), 2, false), "nothing in it is random")
	}
}
