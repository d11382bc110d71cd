package diff

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func differing(changes []Change) (fields []string) {
	for _, change := range changes {
		if !change.Varies {
			fields = append(fields, change.Field)
		}
	}
	return fields
}

func TestOnlyWhatVariesInStockIsExcused(t *testing.T) {
	for _, c := range []struct{ runs, want string }{ // stock runs, and then the warm one
		{`[{"a": 1}, {"a": 2}]`, "x.a"},
		{`[{"a": null}, {}]`, "x.a"},
		{`[[1, 2], [2, 1]]`, "x"},
		{`["a b", "a  b"]`, "x"},
		{`[{"a": 1, "b": 1}, {"a": 2, "b": 1}, {"a": 3, "b": 2}]`, "x.b"},
		{`[1, 2, "3"]`, "x"},
		{`[1, null, null]`, ""},
		{`[{"a": 1}, {"a": 2}, {}]`, "x.a"},
		{`[{"a": 1}, {}, {}]`, ""},
		{`[{"a": 1}, {}, {"b": 1}]`, "x.b"},
		{`[{"r1": 1}, {"r2": 1}, {"r3": 1}]`, ""},
		{`["at 1 as root", "at 2 as root", "at 3 as root"]`, ""},
		{`["at 1 as root", "at 2 as root", "at 3 as me"]`, "x"},
		{`["at 1 as root", "at 2 as root", "at 3"]`, "x"},
		{`["a", "b c", "d e f"]`, ""},
		{`[[1, 2, 3], [2, 1, 3], [3, 2, 1]]`, ""},
		{`[[1, 2, 3], [2, 1, 3], [9, 2, 3]]`, "x"},
		{`[[1, 2], [1, 2], [2, 1]]`, "x"},
		{`[[1, 5], [2, 5], [3, 6]]`, "x[1]"},
		{`[[1], [2], [3, 4]]`, "x"},
		{`[[1], [2, 3], [4, 5, 6]]`, ""},
		{`[{"start": "2026-01-01 10:00:00.1", "delta": "0:00:01"}, {"start": "2026-01-01 10:00:02.1", "delta": "0:00:02"}]`, ""},
		{`[{"start": "10.0.0.1", "mtime": 1}, {"start": "10.0.0.2", "mtime": "1"}]`, "x.mtime x.start"},
	} {
		var runs []any
		require.NoError(t, json.Unmarshal([]byte(c.runs), &runs))
		runs = Normal(runs, "", nil).([]any)
		last := len(runs) - 1
		assert.Equal(t, c.want, strings.Join(differing(Values("x", runs[:last], runs[last])), " "), c.runs)
	}
}

// run takes HOST/TASK/STATUS for each result.
func run(results string) (r Run) {
	for result := range strings.FieldsSeq(results) {
		parts := strings.Split(result, "/")
		r.Results = append(r.Results, Result{Host: parts[0], Task: parts[1], Status: parts[2]})
	}
	return r
}

func summary(stocks []Run, warm Run) string {
	var found []string
	for _, d := range Runs(stocks, warm) {
		for _, field := range differing(d.Changes) {
			found = append(found, d.Task+field)
		}
	}
	return strings.Join(found, " ")
}

func TestEachHostsTasksMustBeTheSameAndInOrder(t *testing.T) {
	stock := run("h/a/ok i/a/ok h/b/ok h/a/ok")
	for warm, want := range map[string]string{
		"i/a/ok h/a/ok h/b/ok h/a/ok":        "",
		"h/a/ok i/a/ok h/a/ok":               "b.status",
		"h/a/ok i/a/ok h/b/ok h/a/ok i/c/ok": "c.status",
		"h/a/ok i/a/ok h/b/ok h/a/changed":   "a.status",
		"h/a/ok i/a/ok h/a/ok h/b/ok":        "b.after a.after",
	} {
		assert.Equal(t, want, summary([]Run{stock}, run(warm)), warm)
	}
	assert.Equal(t, ExitField, summary([]Run{stock}, Run{Exit: 2, Results: stock.Results}))
}

func TestAStatusMustBeOneThatStockHad(t *testing.T) {
	stocks := []Run{run("h/facts/ok h/a/changed"), run("h/a/ok")}
	assert.Empty(t, summary(stocks, run("h/a/ok")))
	assert.Equal(t, "a.status", summary(stocks, run("h/a/failed")))
}

func TestOneHostShowsThatATasksListHasNoOrder(t *testing.T) {
	lists := func(first, second []any) Run {
		r := run("h/a/ok i/a/ok")
		r.Results[0].Values, r.Results[1].Values = map[string]any{"set": first}, map[string]any{"set": second}
		return r
	}
	up, down := []any{"1", "2"}, []any{"2", "1"}
	assert.Empty(t, summary([]Run{lists(up, up), lists(down, up)}, lists(up, down)))
	assert.Equal(t, "a.set", summary([]Run{lists(up, up), lists(up, up)}, lists(up, down)))
}
