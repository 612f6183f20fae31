package schema

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"peapod.dev/sdk/internal/codec"
)

// field is a struct's field as encoding/json sees it, or a blank one, whose tags are about the struct.
type field struct {
	reflect.StructField
	key     string
	options []string
}

// fields lists a struct's fields, with those of an embedded struct in its place.
func fields(t reflect.Type, embedders ...reflect.Type) (found []field) {
	if slices.Contains(embedders, t) {
		return nil
	}
	for i := range t.NumField() {
		declared := t.Field(i)
		tag := declared.Tag.Get("json")
		key, options, _ := strings.Cut(tag, ",")
		switch inner := pointee(declared.Type); {
		case tag == "-":
		case declared.Anonymous && key == "" && inner.Kind() == reflect.Struct:
			found = append(found, fields(inner, append(embedders, t)...)...)
		case declared.IsExported() || declared.Name == "_":
			if key == "" {
				key = declared.Name
			}
			found = append(found, field{declared, key, strings.Split(options, ",")})
		}
	}
	return found
}

func pointee(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

func (f field) has(option string) bool { return slices.Contains(f.options, option) }

func (f field) optional() bool {
	_, defaulted := f.Tag.Lookup("default")
	return defaulted || f.has("omitempty") || f.has("omitzero")
}

// fallback is the value of the default tag: the text itself for a string, and otherwise JSON.
func (f field) fallback() (value any, given bool, err error) {
	text, given := f.Tag.Lookup("default")
	if !given {
		return nil, false, nil
	}
	t := pointee(f.Type)
	if t.Kind() == reflect.String || selfDecoding(t)["type"] == "string" {
		text = codec.Encode(text)
	}
	if err := codec.Decode(text, reflect.New(t).Interface()); err != nil {
		return nil, false, fmt.Errorf("its default is not valid: %w", err)
	}
	if f.has("string") {
		return text, true, nil
	}
	return codec.Parse(text), true, nil
}

// Default fills in the defaults of a type, in a plain value that is about to be decoded into it.
// The server does so too, but not for settings, for a kind that is another's, or in a unit test.
func Default(t reflect.Type, value any) {
	t = pointee(t)
	if selfDecoding(t) != nil {
		return
	}
	members, _ := value.(map[string]any)
	items, _ := value.([]any)
	switch t.Kind() {
	case reflect.Slice, reflect.Array:
		for _, item := range items {
			Default(t.Elem(), item)
		}
	case reflect.Map:
		for _, member := range members {
			Default(t.Elem(), member)
		}
	case reflect.Struct:
		for _, field := range fields(t) {
			if members != nil && field.Name != "_" {
				field.fill(members)
			}
		}
	}
}

func (f field) fill(members map[string]any) {
	if members[f.key] == nil {
		switch value, given, err := f.fallback(); {
		case err != nil:
			panic(fmt.Sprintf("field %s: %v", f.Name, err))
		case given:
			members[f.key] = value
		case f.Type.Kind() == reflect.Struct && selfDecoding(f.Type) == nil:
			// Go cannot tell that such a struct was left out, so the defaults within it must hold.
			members[f.key] = map[string]any{}
		}
	}
	Default(f.Type, members[f.key])
}
