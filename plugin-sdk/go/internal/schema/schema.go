// Package schema describes Go types as the structural schemas that a CRD needs.
package schema

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"
)

// Node is one schema.
type Node = map[string]any

const anything = "x-kubernetes-preserve-unknown-fields"

// OfSpec describes a type that users write.
func OfSpec(t reflect.Type) (Node, error) { return builder{requires: true}.root(t) }

// OfStatus describes a type that the plugin writes. No field is required, because a nil slice,
// map or pointer is written as null, and the server would then refuse the whole status.
func OfStatus(t reflect.Type) (Node, error) { return builder{}.root(t) }

type builder struct {
	requires bool
	// within holds the types that enclose the present one.
	within []reflect.Type
}

func (b builder) root(t reflect.Type) (Node, error) {
	node, err := b.describe(t)
	if err == nil && node["type"] != nil && node["type"] != "object" {
		err = errors.New("it must be a struct")
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot become a CRD: %w", t, err)
	}
	node["type"] = "object"
	return node, nil
}

func (b builder) describe(t reflect.Type) (Node, error) {
	if slices.Contains(b.within, t) {
		return nil, fmt.Errorf("%s contains itself; give the inner field the type any", t)
	}
	b.within = append(b.within, t)
	if node := selfDecoding(t); node != nil {
		return node, nil
	}
	switch t.Kind() {
	case reflect.Pointer:
		return b.describe(t.Elem())
	case reflect.Interface:
		if t.NumMethod() == 0 {
			return Node{anything: true}, nil
		}
	case reflect.Bool:
		return Node{"type": "boolean"}, nil
	case reflect.String:
		return Node{"type": "string"}, nil
	case reflect.Float32, reflect.Float64:
		return Node{"type": "number"}, nil
	case reflect.Int, reflect.Int64:
		return Node{"type": "integer", "format": "int64"}, nil
	case reflect.Int32:
		return Node{"type": "integer", "format": "int32"}, nil
	case reflect.Int8, reflect.Int16:
		return Node{"type": "integer", "minimum": -1 << (t.Bits() - 1), "maximum": 1<<(t.Bits()-1) - 1}, nil
	case reflect.Uint, reflect.Uint64:
		return Node{"type": "integer", "minimum": 0}, nil
	case reflect.Uint8, reflect.Uint16, reflect.Uint32:
		return Node{"type": "integer", "minimum": 0, "maximum": int64(1)<<t.Bits() - 1}, nil
	case reflect.Slice, reflect.Array:
		return b.list(t)
	case reflect.Map:
		return b.dictionary(t)
	case reflect.Struct:
		return b.structure(t)
	}
	return nil, fmt.Errorf(`%s has no JSON form; change the type, or tag the field json:"-"`, t)
}

// selfDecoding describes a type whose JSON does not follow from its fields, and is nil for any other.
func selfDecoding(t reflect.Type) Node {
	switch pointer := reflect.PointerTo(t); {
	case t == reflect.TypeFor[time.Time]():
		return Node{"type": "string", "format": "date-time"}
	case t == reflect.TypeFor[json.Number]():
		return Node{"type": "number"}
	case pointer.Implements(reflect.TypeFor[json.Unmarshaler]()):
		return Node{anything: true}
	case pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return Node{"type": "string"}
	}
	return nil
}

func (b builder) list(t reflect.Type) (Node, error) {
	if t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 && selfDecoding(t.Elem()) == nil {
		return Node{"type": "string", "format": "byte"}, nil
	}
	items, err := b.describe(t.Elem())
	node := Node{"type": "array", "items": items}
	if t.Kind() == reflect.Array {
		node["minItems"], node["maxItems"] = t.Len(), t.Len()
	}
	return node, err
}

func (b builder) dictionary(t reflect.Type) (Node, error) {
	if t.Key().Kind() != reflect.String {
		return nil, fmt.Errorf("the keys of %s must be strings", t)
	}
	if t.Elem() == reflect.TypeFor[any]() {
		return Node{"type": "object", anything: true}, nil
	}
	values, err := b.describe(t.Elem())
	return Node{"type": "object", "additionalProperties": values}, err
}

func (b builder) structure(t reflect.Type) (Node, error) {
	node, properties := Node{"type": "object"}, Node{}
	var required []string
	for _, field := range fields(t) {
		if field.Name == "_" {
			if err := annotate(node, field.Tag); err != nil {
				return nil, fmt.Errorf("%s: %w", t, err)
			}
			continue
		}
		property, err := b.property(field)
		if properties[field.key] != nil {
			err = fmt.Errorf("another field is also called %q in JSON; rename one", field.key)
		}
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", field.Name, err)
		}
		properties[field.key] = property
		if b.requires && !field.optional() {
			required = append(required, field.key)
		}
	}
	if len(properties) > 0 {
		node["properties"] = properties
	}
	if len(required) > 0 {
		node["required"] = required
	}
	return node, nil
}

func (b builder) property(field field) (Node, error) {
	node, err := b.describe(field.Type)
	if err != nil {
		return nil, err
	}
	if field.has("string") && slices.Contains([]any{"integer", "number", "boolean"}, node["type"]) {
		node = Node{"type": "string"}
	}
	value, given, err := field.fallback()
	if err != nil {
		return nil, err
	}
	if given {
		node["default"] = value
	}
	return node, annotate(node, field.Tag)
}
