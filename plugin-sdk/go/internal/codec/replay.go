package codec

import (
	"fmt"
	"maps"
	"reflect"
)

// Replay makes in original the edits that led from before to after. All three are plain values.
//
// Before is original as a Go type sees it: without the fields that the type does not know, and with
// zeros for those that are missing. Neither difference reaches the result.
func Replay(original, before, after any) any {
	if reflect.DeepEqual(before, after) {
		return original
	}
	switch after := after.(type) {
	case map[string]any:
		if before, ok := before.(map[string]any); ok {
			members, _ := original.(map[string]any)
			return replayMembers(members, before, after)
		}
	case []any:
		items, _ := original.([]any)
		if before, ok := before.([]any); ok && len(before) == len(items) {
			return replayItems(items, before, after)
		}
	}
	return after
}

func replayMembers(original, before, after map[string]any) map[string]any {
	edited := map[string]any{}
	maps.Copy(edited, original)
	for key := range before {
		if _, kept := after[key]; !kept {
			delete(edited, key)
		}
	}
	for key, value := range after {
		if !reflect.DeepEqual(before[key], value) {
			edited[key] = Replay(original[key], before[key], value)
		}
	}
	return edited
}

// replayItems finds what each item was before, so that its unknown fields follow it when it moves.
// An item is known by being unchanged, else by its name, else by its place.
func replayItems(original, before, after []any) []any {
	edited := append([]any{}, after...)
	taken, placed := make([]bool, len(before)), make([]bool, len(after))
	for _, identify := range []func(index int, item any) string{
		func(index int, item any) string { return fmt.Sprint(index, " ", Encode(item)) },
		func(_ int, item any) string { return Encode(item) },
		func(_ int, item any) string { return nameOf(item) },
		func(index int, item any) string {
			if len(before) != len(after) && nameOf(item) != "" {
				return ""
			}
			return fmt.Sprint(index)
		},
	} {
		free := map[string][]int{}
		for i, item := range before {
			if id := identify(i, item); id != "" && !taken[i] {
				free[id] = append(free[id], i)
			}
		}
		for j, item := range after {
			if id := identify(j, item); !placed[j] && len(free[id]) > 0 {
				i := free[id][0]
				edited[j], free[id] = Replay(original[i], before[i], item), free[id][1:]
				taken[i], placed[j] = true, true
			}
		}
	}
	return edited
}

func nameOf(item any) string {
	members, _ := item.(map[string]any)
	name, _ := members["name"].(string)
	return name
}
