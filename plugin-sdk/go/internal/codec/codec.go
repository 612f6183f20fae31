// Package codec moves values to and from JSON. In what it decodes, an untyped number is an int64
// if it is written as one and a float64 otherwise, so that no digits are lost on the way through.
package codec

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
)

// Encode panics on a value that has no JSON form, which is a bug in the caller.
func Encode(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("cannot write a %T as JSON: %v", value, err))
	}
	// A json.RawMessage passes through unchecked.
	return strings.ToValidUTF8(string(text), "\uFFFD")
}

// Plain copies a value into maps, slices and scalars.
func Plain(value any) any {
	return Parse(Encode(value))
}

// Parse reads text that is known to be JSON.
func Parse(text string) (value any) {
	if err := Decode(text, &value); err != nil {
		panic(err)
	}
	return value
}

// Decode reads JSON into a pointer. A mismatch names the field, but not its value, which may be secret.
func Decode(text string, target any) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	err := decoder.Decode(target)
	if mismatch := (*json.UnmarshalTypeError)(nil); errors.As(err, &mismatch) {
		found, _, _ := strings.Cut(mismatch.Value, " ")
		problem := fmt.Sprintf("this %s does not fit the type %s", found, mismatch.Type)
		return errors.New(strings.TrimPrefix(mismatch.Field+": "+problem, ": "))
	}
	if err != nil {
		return err
	}
	if strings.TrimSpace(text[decoder.InputOffset():]) != "" {
		return errors.New("more text follows the JSON value")
	}
	resolveWithin(reflect.ValueOf(target))
	return nil
}

// resolve replaces each json.Number in an untyped value.
func resolve(value any) any {
	switch value := value.(type) {
	case json.Number:
		if whole, err := value.Int64(); err == nil {
			return whole
		}
		if fraction, err := value.Float64(); err == nil {
			return fraction
		}
	case map[string]any:
		for key, member := range value {
			value[key] = resolve(member)
		}
	case []any:
		for i, item := range value {
			value[i] = resolve(item)
		}
	}
	return value
}

// resolveWithin finds the untyped values within a typed one.
func resolveWithin(value reflect.Value) {
	switch value.Kind() {
	case reflect.Interface:
		if !value.IsNil() && value.CanSet() {
			value.Set(reflect.ValueOf(resolve(value.Interface())))
		}
	case reflect.Pointer:
		resolveWithin(value.Elem())
	case reflect.Struct:
		for i := range value.NumField() {
			if field := value.Type().Field(i); field.IsExported() || field.Anonymous {
				resolveWithin(value.Field(i))
			}
		}
	case reflect.Slice, reflect.Array:
		for i := range value.Len() {
			resolveWithin(value.Index(i))
		}
	case reflect.Map:
		for entries := value.MapRange(); value.CanInterface() && entries.Next(); {
			// A map's values cannot be changed in place.
			member := reflect.New(value.Type().Elem()).Elem()
			member.Set(entries.Value())
			resolveWithin(member)
			value.SetMapIndex(entries.Key(), member)
		}
	}
}
