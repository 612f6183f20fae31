package peapod

import (
	"reflect"
	"slices"

	"peapod.dev/sdk/internal/codec"
)

// Merge lays a user's overrides over a default, much as kubectl patch does. It changes neither.
//
// Objects are merged, and nil deletes a member. Lists of containers, variables, volumes, mounts
// and ports are merged item by item; any other value is replaced.
func Merge(base, overrides Object) Object {
	return asObject(merge(codec.Plain(base), codec.Plain(overrides)))
}

func merge(base, overrides any) any {
	switch overrides := overrides.(type) {
	case nil:
		return base
	case map[string]any:
		if members, ok := base.(map[string]any); ok {
			for name, value := range overrides {
				if value == nil {
					delete(members, name)
				} else {
					members[name] = merge(members[name], value)
				}
			}
			return members
		}
	case []any:
		if items, ok := base.([]any); ok && len(overrides) > 0 {
			return mergeItems(items, overrides)
		}
	}
	return overrides
}

func mergeItems(items, overrides []any) []any {
	// A volume can be mounted twice, so a mount's path comes before its name.
	for _, key := range []string{"mountPath", "containerPort", "name"} {
		id := func(item any) any { return asObject(item)[key] }
		if slices.ContainsFunc(slices.Concat(items, overrides), func(item any) bool { return id(item) == nil }) {
			continue
		}
		for _, item := range overrides {
			if i := slices.IndexFunc(items, func(old any) bool { return reflect.DeepEqual(id(old), id(item)) }); i >= 0 {
				items[i] = merge(items[i], item)
			} else {
				items = append(items, item)
			}
		}
		return items
	}
	return overrides
}
