package schema

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"peapod.dev/sdk/internal/codec"
)

// keywords are the tags that become the schema's keyword of the same name.
var keywords = []struct {
	name  string
	types []any
	parse func(text string, node Node) (any, error)
}{
	{"enum", []any{"string", "integer", "number"}, choices},
	{"format", []any{"string"}, verbatim},
	{"pattern", []any{"string"}, verbatim},
	{"minimum", []any{"integer", "number"}, number[float64]},
	{"maximum", []any{"integer", "number"}, number[float64]},
	{"minLength", []any{"string"}, number[uint32]},
	{"maxLength", []any{"string"}, number[uint32]},
	{"minItems", []any{"array"}, number[uint32]},
	{"maxItems", []any{"array"}, number[uint32]},
	{"minProperties", []any{"object"}, number[uint32]},
	{"maxProperties", []any{"object"}, number[uint32]},
}

// annotate adds what a field's tags say to its schema.
func annotate(node Node, tag reflect.StructTag) error {
	if !wellFormed(string(tag)) {
		return errors.New(`its tags must be key:"value" pairs, with each backslash doubled; go vet shows the fault`)
	}
	if description := tag.Get("description"); description != "" {
		node["description"] = description
	}
	for _, keyword := range keywords {
		text, given := tag.Lookup(keyword.name)
		if !given {
			continue
		}
		target := node
		for target != nil && !slices.Contains(keyword.types, target["type"]) {
			target = elements(target)
		}
		if target == nil {
			return fmt.Errorf("the tag %s does not suit its type", keyword.name)
		}
		value, err := keyword.parse(text, target)
		if err != nil {
			return fmt.Errorf("%s:%q is not valid: %w", keyword.name, text, err)
		}
		target[keyword.name] = value
	}
	if text := tag.Get("rule"); text != "" {
		rule := Node{"rule": text}
		if message := tag.Get("message"); message != "" {
			rule["message"] = message
		}
		rules, _ := node["x-kubernetes-validations"].([]Node)
		node["x-kubernetes-validations"] = append(rules, rule)
	}
	return nil
}

// wellFormed guards against reflect, which silently drops a malformed tag and with it a constraint.
func wellFormed(tags string) bool {
	for tags = strings.TrimSpace(tags); tags != ""; {
		key, rest, _ := strings.Cut(tags, ":")
		value, err := strconv.QuotedPrefix(rest)
		if err != nil || value[0] != '"' || strings.Contains(key, " ") {
			return false
		}
		tags = strings.TrimLeft(rest[len(value):], " ")
	}
	return true
}

// elements is the schema of a list's items or of a map's values, if there is one.
func elements(node Node) Node {
	if items, ok := node["items"].(Node); ok {
		return items
	}
	values, _ := node["additionalProperties"].(Node)
	return values
}

func verbatim(text string, _ Node) (any, error) { return text, nil }

func number[T any](text string, _ Node) (any, error) {
	if err := codec.Decode(text, new(T)); err != nil {
		return nil, err
	}
	return codec.Parse(text), nil
}

func choices(text string, node Node) (any, error) {
	parse := number[float64]
	if node["type"] == "string" {
		parse = verbatim
	}
	var values []any
	for choice := range strings.SplitSeq(text, ",") {
		value, err := parse(strings.TrimSpace(choice), node)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}
