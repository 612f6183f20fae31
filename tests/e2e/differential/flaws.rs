//! One change to a schema, of a sort that the server often refuses.

use super::{dice::Dice, schemas::LOOSE, texts, values};
use crate::lab::*;

pub fn add(dice: &Dice, root: &Value) -> Value {
    let (mut root, mut places) = (root.clone(), Vec::new());
    find_schemas(&root, String::new(), &mut places);
    let place: &String = dice.among(&places);
    let schema = root.pointer_mut(place).unwrap();
    let keywords = Vec::from_iter(schema.as_object().unwrap().keys().cloned());
    if dice.one_in(6) && !keywords.is_empty() {
        // The title stays, as it says how strictly to compare.
        let dropped = dice.among(&keywords);
        schema.as_object_mut().unwrap().retain(|keyword, _| keyword != dropped || keyword == "title");
    } else {
        *schema = with(schema.clone(), change(dice, schema));
    }
    // Servers differ by version on whether an alternative may say this.
    if schema["additionalProperties"] == false && (place.contains("Of/") || place.contains("/not")) {
        schema["additionalProperties"] = true.into();
    }
    // Offline, nothing checks that the defaults within an embedded resource's metadata add up to valid metadata.
    let is_implicit = place.contains("/it/") && (place.contains("/kind") || place.contains("/metadata"));
    if is_implicit && schema.to_string().contains("default") {
        root["title"] = LOOSE.into();
    }
    root
}

fn find_schemas(schema: &Value, place: String, places: &mut Vec<String>) {
    let Some(keywords) = schema.as_object() else { return };
    for (keyword, value) in keywords {
        let mut descend = |step: String, inner| find_schemas(inner, format!("{place}/{keyword}{step}"), places);
        match (keyword.as_str(), value) {
            ("items" | "additionalProperties" | "not", _) => descend(String::new(), value),
            ("properties", Value::Object(all)) => {
                all.iter().for_each(|(name, inner)| descend(format!("/{name}"), inner))
            }
            // The pair of types that spells out int-or-string stays as it is.
            ("allOf" | "anyOf" | "oneOf", Value::Array(all)) if value[0]["type"].is_null() => {
                all.iter().enumerate().for_each(|(index, inner)| descend(format!("/{index}"), inner));
            }
            _ => {}
        }
    }
    places.push(place);
}

fn change(dice: &Dice, schema: &Value) -> Value {
    let string = json!({"type": "string"});
    let changes = match dice.below(8) {
        0 => json!([{"default": values::near(dice, schema)}, {"default": values::stray(dice)}]),
        1 => json!([{"pattern": dice.among(&texts::BAD_PATTERNS)}, {"pattern": dice.among(&texts::PATTERNS).0}]),
        2 => json!([
            {"$ref": "#/a"}, {"$defs": {"a": string}}, {"definitions": {"a": string}}, {"definitions": {}}, {"id": "a"},
            {"$schema": "a"}, {"patternProperties": {"a": string}}, {"dependencies": {"a": ["b"]}}, {"const": 1},
            {"additionalItems": false}, {"uniqueItems": true}, {"uniqueItems": false}, {"x-other": 1}, {"example": 1},
        ]),
        3 => json!([
            {"type": dice.pick(json!(["null", "int", ["string", "null"], "string", "object", "array"]))},
            {"exclusiveMinimum": 0}, {"maxLength": "3"}, {"minItems": 1.5}, {"required": true}, {"enum": "a"},
            {"items": [string]}, {"items": string}, {"description": "a"}, {"nullable": true}, {"enum": []},
        ]),
        4 => json!([
            {"x-kubernetes-list-type": dice.pick(json!(["set", "map", "atomic", "bag"]))},
            {"x-kubernetes-list-map-keys": dice.pick(json!([["a"], ["c"], ["a", "a"], ["z"]]))},
            {"x-kubernetes-map-type": dice.pick(json!(["atomic", "granular", "whole"]))},
        ]),
        5 => json!([
            {"x-kubernetes-preserve-unknown-fields": dice.one_in(2)},
            {"x-kubernetes-embedded-resource": !dice.one_in(4)},
            {"x-kubernetes-int-or-string": !dice.one_in(4)},
            {"additionalProperties": dice.pick(json!([true, false, {}, string]))},
        ]),
        6 => {
            let part = dice.pick(json!([
                string, {"description": "a"}, {"title": "a"}, {"nullable": false}, {"default": false}, {"required": ["a"]},
                {"additionalProperties": string}, {"additionalProperties": true}, {"items": {"minimum": 1}},
                {"properties": {dice.among(&["spec", "metadata", "z"]).to_owned(): {}}},
                {"anyOf": [{"type": "integer"}, string]}, {"not": {"properties": {"spec": {"nullable": true}}}},
            ]));
            json!([{"allOf": [part]}, {"anyOf": [part]}, {"oneOf": [part]}, {"not": part}])
        }
        _ => {
            let metadata = dice.pick(json!([
                {"description": "a"}, {"required": ["name"]}, {"type": "string"}, {"default": {}},
                {"properties": {"generateName": string}}, {"properties": {"namespace": string}},
                {"properties": {"name": {"type": "string", "default": "a"}}},
            ]));
            json!([
                {"properties": {"metadata": with(json!({"type": "object"}), metadata)}},
                {"properties": {"kind": dice.pick(json!([{"type": "integer"}, {"type": "string", "default": "A"}]))}},
            ])
        }
    };
    dice.pick(changes)
}
