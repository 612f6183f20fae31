//! Schemas that the server mostly accepts.

use super::{dice::Dice, texts, values};
use crate::lab::*;

/// The title of a schema that cannot be judged exactly offline. There, more may pass than online, but never less.
pub const LOOSE: &str = "loosely judged";
pub const NAMES: [&str; 3] = ["a", "b", "c"];

pub fn root(dice: &Dice) -> Value {
    let name = dice.pick(json!([{"maxLength": 5}, {"pattern": "^a"}, {"minLength": 2}]));
    let extras = json!([
        {"required": dice.pick(json!([["spec"], ["metadata", "spec"], ["apiVersion", "kind", "metadata"]]))},
        {"properties": {"apiVersion": {"type": "string"}, "kind": {"type": "string", "pattern": "^K"}}},
        {"properties": {"metadata": {"type": "object"}}},
        {"properties": {"metadata": {"type": "object", "properties": {"name": with(name, json!({"type": "string"}))}}}},
        {"properties": {"status": {"type": "object", "default": {"a": -1}, "properties": {"a": {"type": "integer"}}}}},
        {"x-kubernetes-preserve-unknown-fields": true},
        dice.pick(json!([{"anyOf": [{"required": ["spec"]}, {"required": ["extra"]}]}, {"minProperties": 4}])),
    ]);
    dice.sprinkle(json!({"type": "object", "properties": {"spec": {"type": "object"}}}), 3, extras)
}

pub fn any(dice: &Dice, depth: usize) -> Value {
    let schema = match dice.below(if depth == 0 { 6 } else { 13 }) {
        0..6 => scalar(dice),
        6..8 => object(dice, depth - 1),
        8..10 => list(dice, depth - 1),
        10 => {
            let rest = if dice.one_in(3) { json!(dice.one_in(2)) } else { any(dice, depth - 1) };
            with(json!({"type": "object", "additionalProperties": rest}), limits(dice, &json!("object")))
        }
        11 => embedded(dice, depth - 1),
        _ => json!({"x-kubernetes-preserve-unknown-fields": true}),
    };
    let allowed = values::allowed(dice, &schema);
    let extras = json!([alternatives(dice, &schema, 2), {"nullable": true}]);
    let schema = dice.sprinkle(schema, 12, json!([allowed]));
    let schema = dice.sprinkle(schema, 5, extras);
    let default = values::near(dice, &schema);
    // The server checks a default's null in a field of any type, and then drops it. Offline it stays.
    let may_differ = default.to_string().contains(":null") && schema.to_string().contains("preserve-unknown");
    dice.sprinkle(schema, 6, json!([{"default": (!may_differ).then_some(default)}]))
}

fn scalar(dice: &Dice) -> Value {
    let (format, pattern) = (dice.among(&texts::FORMATS).0, dice.among(&texts::PATTERNS).0);
    let either = json!([{"type": "integer"}, {"type": "string"}]);
    let schema = match dice.below(12) {
        0..4 => return json!({"type": "string", "format": format}),
        4 => json!({"type": "string", "pattern": pattern}),
        5 => json!({"type": "string"}),
        6 | 7 => json!({"type": "integer", "format": dice.pick(json!(["", "int32", "int64", "uint8"]))}),
        8 => json!({"type": "number", "format": dice.pick(json!(["", "float", "double"]))}),
        9 => json!({"type": "boolean"}),
        10 => with(
            json!({"x-kubernetes-int-or-string": true}),
            dice.pick(json!([{}, {"format": "int-or-string"}, {"anyOf": either}, {"allOf": [{"anyOf": either}, {"maxLength": 2}]}])),
        ),
        _ => {
            let loose = dice.pick(json!([
                {"type": "string", "pattern": dice.among(&texts::GO_PATTERNS).0},
                {"type": "string", "not": {"pattern": dice.among(&texts::GO_PATTERNS).0}},
                {"type": "string", "oneOf": [{"format": "uri"}, {"format": "email"}, {"format": "isbn"}]},
                {"type": "string", "format": dice.pick(json!(["creditcard", "ssn", "k8s-short-name"]))},
                {"type": "number", "multipleOf": dice.pick(json!([0.5, 0.1, 1.5]))},
                {"type": "number", "minimum": 0.5, "maximum": 2.5, "exclusiveMaximum": true},
            ]));
            return with(loose, json!({"title": LOOSE}));
        }
    };
    with(limits(dice, &schema["type"]), schema)
}

/// What may stand both in a schema and in its alternatives.
fn limits(dice: &Dice, of_type: &Value) -> Value {
    let (least, most) = (dice.below(3), 1 + dice.below(4));
    let limits = match of_type.as_str() {
        Some("object") => json!([{"minProperties": least}, {"maxProperties": most}]),
        Some("array") => json!([{"minItems": least}, {"maxItems": most}]),
        Some("string") => json!([{"minLength": least}, {"maxLength": most}]),
        _ => json!([
            {"minimum": least, "exclusiveMinimum": dice.one_in(3)},
            {"maximum": dice.pick(json!([most, most, 9_007_199_254_740_992_i64])), "exclusiveMaximum": dice.one_in(3)},
            dice.pick(json!([{"multipleOf": most}, {"minLength": least, "exclusiveMinimum": true}])),
        ]),
    };
    dice.sprinkle(json!({}), 4, limits)
}

fn object(dice: &Dice, depth: usize) -> Value {
    let properties: Value = NAMES[..dice.below(4)].iter().map(|name| (*name, any(dice, depth))).collect();
    let extras = json!([
        {"required": [dice.among(&NAMES[..2])]},
        dice.pick(json!([{"x-kubernetes-preserve-unknown-fields": true}, {"additionalProperties": true}])),
        {"x-kubernetes-map-type": dice.pick(json!(["atomic", "granular"]))},
        limits(dice, &json!("object")),
    ]);
    dice.sprinkle(json!({"type": "object", "properties": properties}), 3, extras)
}

fn list(dice: &Dice, depth: usize) -> Value {
    let schema = match dice.below(5) {
        0 => json!({"x-kubernetes-list-type": "set", "items": scalar(dice)}),
        1 => {
            let items = with(object(dice, 0), json!({"x-kubernetes-map-type": "atomic"}));
            json!({"x-kubernetes-list-type": "set", "items": items})
        }
        2 => {
            let keys = json!({"a": scalar(dice), "b": {"type": "integer", "default": 1}, "c": any(dice, depth)});
            let items = json!({"type": "object", "required": ["a"], "properties": keys});
            let keys = dice.pick(json!([["a"], ["b"], ["a", "b"]]));
            json!({"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": keys, "items": items})
        }
        _ => {
            let extras = json!([{"x-kubernetes-list-type": "atomic"}, {"x-kubernetes-preserve-unknown-fields": true}]);
            with(dice.sprinkle(json!({}), 4, extras), json!({"items": any(dice, depth)}))
        }
    };
    with(with(schema, json!({"type": "array"})), limits(dice, &json!("array")))
}

fn embedded(dice: &Dice, depth: usize) -> Value {
    let name = json!({"type": "object", "properties": {"name": {"type": "string", "maxLength": 5}}});
    let extras = json!([
        {"x-kubernetes-preserve-unknown-fields": true},
        {"properties": {"metadata": name}},
        {"properties": {"kind": {"type": "string", "default": "Pod"}}},
    ]);
    let schema =
        json!({"type": "object", "x-kubernetes-embedded-resource": true, "properties": {"a": any(dice, depth)}});
    dice.sprinkle(schema, 3, extras)
}

fn alternatives(dice: &Dice, schema: &Value, depth: usize) -> Value {
    let parts: Value = (0..1 + dice.below(3)).map(|_| part(dice, schema, depth)).collect();
    dice.pick(json!([{"allOf": parts}, {"anyOf": parts}, {"oneOf": parts}, {"not": parts[0]}]))
}

fn part(dice: &Dice, schema: &Value, depth: usize) -> Value {
    let name = *dice.among(&NAMES);
    match (dice.below(6), schema["type"].as_str()) {
        (0, _) if depth > 0 => alternatives(dice, schema, depth - 1),
        (1, _) => values::allowed(dice, schema),
        (2, Some("object")) => json!({"required": [name]}),
        (3, Some("object")) => json!({"properties": {name: part(dice, &schema["properties"][name], 0)}}),
        (2 | 3, Some("array")) => json!({"items": part(dice, &schema["items"], 0)}),
        (2, _) => json!({"format": dice.pick(json!(["ipv4", "date", "byte"]))}),
        (3, _) => json!({"pattern": dice.among(&texts::PATTERNS).0}),
        _ => limits(dice, &schema["type"]),
    }
}
