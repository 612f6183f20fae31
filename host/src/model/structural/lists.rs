//! The rules for saying how lists and maps are merged.

use std::collections::HashSet;

use serde_json::Value;

use super::{first_of, is_set, keywords::MAP_TYPE};
use crate::model::schema::{LIST_KEYS, LIST_TYPE, list};

pub fn check(schema: &Value) -> Result<(), String> {
    let (has, items) = (|keyword| is_set(schema, keyword), &schema["items"]);
    let (is_unique, is_map) = (schema[LIST_TYPE] == "set", schema[LIST_TYPE] == "map");
    let items_merge = match items["type"].as_str() {
        Some("object") => items[MAP_TYPE] != "atomic",
        _ => is_set(items, LIST_TYPE) && items[LIST_TYPE] != "atomic",
    };
    first_of([
        (has(MAP_TYPE) && schema["type"] != "object", "has x-kubernetes-map-type, and needs type: object"),
        (has(LIST_TYPE) && schema["type"] != "array", "has x-kubernetes-list-type, and needs type: array"),
        (has(LIST_KEYS) != is_map, "needs both x-kubernetes-list-type: map and x-kubernetes-list-map-keys, or neither"),
        (is_unique && items_merge, "is a set, and needs items that are scalars or atomic"),
        (is_map && items["type"] != "object", "has keys, and needs items that are objects"),
        ((is_unique || is_map) && is_set(items, "nullable"), "is a set or has keys, so its items cannot be nullable"),
    ])?;
    if is_map { check_keys(list(&schema[LIST_KEYS]), items) } else { Ok(()) }
}

fn check_keys(keys: &[Value], items: &Value) -> Result<(), String> {
    let (required, mut seen) = (HashSet::<_>::from_iter(list(&items["required"])), HashSet::new());
    keys.iter().try_for_each(|key| {
        let name = key.as_str().unwrap_or_default();
        let field = &items["properties"][name];
        first_of([
            (field.is_null(), "is a key of the list, and needs to be among the properties"),
            (field["type"] == "array" || field["type"] == "object", "is a key of the list, and needs to be a scalar"),
            (
                !required.contains(key) && !is_set(field, "default"),
                "is a key of the list; require it or give it a default",
            ),
            (is_set(field, "nullable"), "is a key of the list, so it cannot be nullable"),
            (!seen.insert(name), "is a key of the list twice; name it once"),
        ])
        .map_err(|error| format!("[*].{name}{error}"))
    })
}
