//! The fields that the API server drops because a schema does not name them.

use serde_json::Value;

use super::{EMBEDDED, IMPLICIT, PRESERVE, list, member_schema, members};

/// Returns the paths of the values that it dropped.
pub fn prune(schema: &Value, object: &mut Value) -> Vec<String> {
    let mut dropped = prune_within(schema, object, true, false);
    dropped.iter_mut().for_each(|path| drop(path.drain(..1)));
    dropped
}

fn prune_within(schema: &Value, value: &mut Value, is_root: bool, is_open: bool) -> Vec<String> {
    let (is_open, is_resource) = (is_open || schema[PRESERVE] == true, is_root || schema[EMBEDDED] == true);
    let mut dropped = Vec::new();
    match value {
        Value::Object(given) => given.retain(|name, member| {
            let inner = match member_schema(schema, name) {
                _ if is_resource && IMPLICIT.contains(&name.as_str()) => return true,
                Some(schema) => prune_within(schema, member, false, false),
                None if is_open => return true,
                None if schema["additionalProperties"] == true => prune_within(&Value::Null, member, false, false),
                None => {
                    dropped.push(format!(".{name}"));
                    return false;
                }
            };
            dropped.extend(inner.iter().map(|path| format!(".{name}{path}")));
            true
        }),
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                let inner = prune_within(&schema["items"], item, false, is_open);
                dropped.extend(inner.iter().map(|path| format!("[{index}]{path}")));
            }
        }
        _ => {}
    }
    dropped
}

/// Whether `new` surely keeps and accepts all that `old` does. In doubt it is false.
pub fn widens(old: &Value, new: &Value) -> bool {
    let stands = |keyword: &str| {
        let (before, after) = (&old[keyword], &new[keyword]);
        match keyword {
            "default" | "description" | "example" | "externalDocs" | "title" => true,
            "items" | "additionalProperties" if before.is_object() && after.is_object() => widens(before, after),
            "required" => list(after).iter().all(|name| list(before).contains(name)),
            // Where any field was kept, a new one may have any value already.
            "properties" if old[PRESERVE] == true && members(after).any(|(name, _)| before.get(name).is_none()) => {
                false
            }
            "properties" => members(before).all(|(name, old)| after.get(name).is_some_and(|new| widens(old, new))),
            _ if before.is_number() => before.as_f64() == after.as_f64(),
            _ => before == after || (is_unset(before) && is_unset(after)),
        }
    };
    members(old).chain(members(new)).all(|(keyword, _)| stands(keyword))
}

/// The server does not store these.
fn is_unset(value: &Value) -> bool {
    value.is_null() || *value == false || *value == "" || value.as_array().is_some_and(Vec::is_empty)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn pruning_names_what_it_drops_and_spares_open_places() {
        let item = json!({"properties": {"a": {}}});
        let open = json!({PRESERVE: true, "properties": {"closed": item}});
        let schema =
            json!({"properties": {"list": {"items": item}, "map": {"additionalProperties": item}, "open": open}});
        let both = json!({"a": 1, "b": 2});
        let mut object = json!({"metadata": both, "gone": 1, "list": [both], "map": {"x": both}, "open": {"any": both, "closed": both}});
        assert_eq!(prune(&schema, &mut object), ["gone", "list[0].b", "map.x.b", "open.closed.b"]);
        let one = json!({"a": 1});
        assert_eq!(
            object,
            json!({"metadata": both, "list": [one], "map": {"x": one}, "open": {"any": both, "closed": one}})
        );
    }

    #[test]
    fn only_a_schema_that_takes_nothing_away_widens() {
        let old = json!({"type": "object", "required": ["a"], "properties": {"a": {"type": "integer", "maximum": 5}}});
        for (change, expected) in [
            (json!({"description": "more", "nullable": false, "required": null}), true),
            (json!({"properties": {"a": {"maximum": 5.0}, "b": {"type": "string"}}}), true),
            (json!({"properties": {"a": null, "b": {"type": "integer"}}}), false),
            (json!({"properties": {"a": {"maximum": 4}}}), false),
            (json!({"properties": {"a": {"minimum": 0}}}), false),
            (json!({"properties": {"a": {"type": "string"}}}), false),
            (json!({"required": ["a", "b"]}), false),
        ] {
            let mut new = old.clone();
            crate::model::json::merge_patch(&mut new, &change);
            assert_eq!(widens(&old, &new), expected, "{change}");
        }
        assert!(!widens(&json!({PRESERVE: true}), &json!({PRESERVE: true, "properties": {"a": {"type": "string"}}})));
    }
}
