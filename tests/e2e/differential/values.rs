//! Values that fit a schema, or nearly.

use super::{dice::Dice, schemas::NAMES, texts};
use crate::lab::*;

/// An object that sets one field of the root's `spec`.
pub fn object(dice: &Dice, root: &Value, field: &str) -> Value {
    let spec = json!({field: near(dice, &root["properties"]["spec"]["properties"][field])});
    let mut object = json!({"metadata": metadata(dice, 10), "spec": spec});
    if dice.one_in(30) {
        object.as_object_mut().unwrap().remove("spec");
    }
    dice.sprinkle(object, 30, json!([{"extra": 1}]))
}

pub fn near(dice: &Dice, schema: &Value) -> Value {
    if dice.one_in(16) {
        return if dice.one_in(2) { Value::Null } else { stray(dice) };
    }
    if let Some(allowed) = schema["enum"].as_array().filter(|allowed| !allowed.is_empty() && !dice.one_in(4)) {
        return dice.among(allowed).clone();
    }
    match schema["type"].as_str() {
        Some("object") => members(dice, schema),
        Some("array") => {
            let mut items = Vec::from_iter((0..dice.below(4)).map(|_| near(dice, &schema["items"])));
            items.extend(items.first().filter(|_| dice.one_in(5)).cloned());
            items.into()
        }
        Some("string") => texts::near(dice, schema).into(),
        Some("boolean") => dice.one_in(2).into(),
        Some("integer") => number(dice),
        Some("number") if dice.one_in(2) => dice.pick(json!([0.5, 0.3, 1.5, 2.5, -0.5, 1e30])),
        Some("number") => number(dice),
        _ if schema["x-kubernetes-int-or-string"] != true => stray(dice),
        _ if dice.one_in(2) => number(dice),
        _ => texts::near(dice, schema).into(),
    }
}

/// An `enum`. Whether `[6.0]` equals `[6]` depends on the client, so no entry has such a number.
pub fn allowed(dice: &Dice, schema: &Value) -> Value {
    let entries = std::iter::repeat_with(|| near(dice, schema)).filter(|entry| !entry.to_string().contains("6.0"));
    json!({"enum": Vec::from_iter(entries.take(3))})
}

/// A value of any type.
pub fn stray(dice: &Dice) -> Value {
    dice.pick(json!([true, 1, 1.5, "a", "", [], [1, null], [{"a": 1}], {}, {"a": null}, {"a": {"b": 1}}]))
}

fn number(dice: &Dice) -> Value {
    if dice.one_in(5) {
        // A set may hold both 6 and 6.0 only if its client tells them apart, so 6 is not here.
        return dice.pick(json!([6.0, 97, i32::MAX, 1_i64 << 31, (1_i64 << 53) + 1, i64::MAX, -i64::MAX, 1e30]));
    }
    json!(dice.below(7) as i64 - 1)
}

fn members(dice: &Dice, schema: &Value) -> Value {
    let mut object = json!({});
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        if !dice.one_in(6) {
            object[name] = near(dice, property);
        }
    }
    let others = if schema["additionalProperties"].is_null() { usize::from(dice.one_in(12)) } else { dice.below(4) };
    for name in &NAMES[..others] {
        object[format!("{name}{name}")] = near(dice, &schema["additionalProperties"]);
    }
    if schema["x-kubernetes-embedded-resource"] == true {
        let odd = dice.pick(json!([
            {"apiVersion": dice.pick(json!(["", "a/b", "a/b/c", 1]))},
            {"kind": dice.pick(json!(["", "a-B", "A_b", "1A", 1]))},
            {"metadata": dice.pick(json!([null, {}, "a", {"namespace": "A"}, {"creationTimestamp": null}]))},
        ]));
        object = with(object, json!({"apiVersion": "v1", "kind": "Pod"}));
        object["metadata"] = metadata(dice, 4);
        object = dice.sprinkle(object, 4, json!([odd]));
        let missing = *dice.among(&["apiVersion", "kind", "metadata"]);
        object.as_object_mut().unwrap().retain(|name, _| name != missing || !dice.one_in(4));
    }
    object
}

/// It is more than a plain name once in `count` times.
fn metadata(dice: &Dice, count: usize) -> Value {
    let long = |length| "a".repeat(length);
    let key = dice.pick(json!([
        "a",
        "A_b.c",
        "a.b/c",
        "A.b/c",
        "a/b/c",
        "/a",
        "-a",
        "",
        long(63),
        long(64),
        long(70) + "/a"
    ]));
    let owner = |name| json!({"apiVersion": "v1", "kind": "Pod", "name": name, "uid": name, "controller": true});
    let odd = json!([
        {"name": dice.pick(json!(["a", "b.c-d", "abcdef", "A", "a_b", "a-", "a..b", "a%b", "..", long(253), long(254)]))},
        {"generateName": dice.pick(json!(["a-", "a.", "A-", "-", "a/", ""]))},
        {"labels": {text(&key): "a"}},
        {"labels": {"a": dice.pick(json!(["", "A_b", "a b", "a-", long(63), long(64), null, 1]))}},
        {"annotations": {text(&key): "any text"}},
        {"finalizers": [key]},
        {"ownerReferences": dice.pick(json!([[owner("a")], [owner("a"), owner("b")], [owner("")], [{"name": "a"}]]))},
        dice.pick(json!([{"labels": {}}, {"annotations": null}, {"finalizers": []}, {"label": {}}, {"labels": []}])),
    ]);
    let odd = json!([dice.pick(odd)]);
    dice.sprinkle(json!({"name": "ab"}), count, odd)
}
