package diff

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Absent stands for a key or a task that a run does not have.
type Absent struct{}

// A Change is one value in which the warm run is like no stock run.
type Change struct {
	Field       string // such as .result.stat.mode
	Stock, Warm any    // Stock is the first stock run's
	// Varies says that the stock runs differ in the same way among themselves, so it is no difference.
	Varies bool
	// Unsteady says that the stock runs differ among themselves, in that way or another.
	Unsteady bool
	// Reordered says that both are lists of the same items.
	Reordered bool
}

// Values compares normal values. With one stock value, only an equal one has no change and none varies.
func Values(field string, stocks []any, warm any) (changes []Change) {
	if all(stocks, equalTo(warm)) {
		return nil
	}
	change := Change{Field: field, Stock: stocks[0], Warm: warm, Unsteady: !all(stocks, equalTo(stocks[0]))}
	// A value may vary, but not into another type.
	alike := slices.DeleteFunc(slices.Clone(stocks), func(stock any) bool { return kindOf(stock) != kindOf(warm) })
	if len(alike) == 0 {
		return []Change{change}
	}
	if len(alike) < len(stocks) && slices.ContainsFunc(alike, equalTo(warm)) {
		change.Varies = true
		return []Change{change}
	}
	change.Varies = change.Unsteady
	switch warm := warm.(type) {
	case map[string]any:
		objects := as[map[string]any](alike)
		random := hasRandomKeys(objects)
		for _, key := range keysOf(append(objects, warm)...) {
			column := each(objects, func(object map[string]any) any { return member(object, key) })
			if random && all(column, equalTo(Absent{})) {
				changes = append(changes, Change{Field: field + "." + key, Stock: Absent{}, Warm: warm[key], Varies: true})
			} else {
				changes = append(changes, Values(field+"."+key, column, member(warm, key))...)
			}
		}
		return changes
	case []any:
		lists := as[[]any](alike)
		inOrder := each(lists, func(list []any) any { return sorted(list) })
		if change.Reordered = slices.ContainsFunc(inOrder, equalTo(sorted(warm))); change.Reordered {
			break
		}
		if change.Varies && len(lists) > 1 && all(inOrder, equalTo(inOrder[0])) {
			change.Varies = false // only their order does
		} else if all(lists, func(list []any) bool { return len(list) == len(warm) }) {
			for i := range warm {
				changes = append(changes, Values(fmt.Sprintf("%s[%d]", field, i), each(lists, func(list []any) any { return list[i] }), warm[i])...)
			}
			return changes
		} else {
			change.Varies = !all(lists, func(list []any) bool { return len(list) == len(lists[0]) })
		}
	case string:
		change.Varies = change.Varies && steadyWordsAgree(as[string](alike), warm)
	}
	return []Change{change}
}

// hasRandomKeys reports whether each stock run has a key that another lacks.
func hasRandomKeys(stocks []map[string]any) bool {
	shared := func(key string) bool {
		return all(stocks, func(object map[string]any) bool { _, ok := object[key]; return ok })
	}
	return !slices.ContainsFunc(stocks, func(object map[string]any) bool { return all(keysOf(object), shared) })
}

// steadyWordsAgree keeps a time in a command's output from excusing the rest of it.
func steadyWordsAgree(stocks []string, warm string) bool {
	texts, words := each(stocks, strings.Fields), strings.Fields(warm)
	if !all(texts, func(text []string) bool { return len(text) == len(texts[0]) }) {
		return true
	}
	if len(words) != len(texts[0]) {
		return false
	}
	for i, word := range texts[0] {
		if word != words[i] && all(texts, func(text []string) bool { return text[i] == word }) {
			return false
		}
	}
	return true
}

func kindOf(value any) string {
	switch value.(type) {
	case float64, json.Number:
		return "number"
	}
	return fmt.Sprintf("%T", value)
}

func member(object map[string]any, key string) any {
	if value, ok := object[key]; ok {
		return value
	}
	return Absent{}
}

func keysOf(objects ...map[string]any) (keys []string) {
	for _, object := range objects {
		keys = slices.AppendSeq(keys, maps.Keys(object))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func equalTo(value any) func(any) bool {
	return func(other any) bool { return reflect.DeepEqual(value, other) }
}

func all[T any](list []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(list, func(item T) bool { return !holds(item) })
}

func each[T, U any](list []T, convert func(T) U) []U {
	converted := make([]U, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}

func as[T any](values []any) []T { return each(values, func(value any) T { return value.(T) }) }
