//! Carries an edit of a typed value over to the JSON that it came from, which may hold more than the type and less.

use serde_json::{Map, Value};

/// Changes in `target` what differs between `before` and `after`, and nothing else. A null member counts as absent.
pub(crate) fn repeat(before: &Value, after: &Value, target: &mut Value) {
    if before == after {
        return;
    }
    *target = match after {
        Value::Object(members) => {
            let mut kept = if let Value::Object(kept) = target.take() { kept } else { Map::new() };
            kept.retain(|name, _| before[name].is_null() || !after[name].is_null());
            for (name, value) in members.iter().filter(|(name, value)| !value.is_null() && before[name] != **value) {
                repeat(&before[name], value, kept.entry(name).or_insert(Value::Null));
            }
            kept.into()
        }
        Value::Array(after) => {
            let mut stored = if let Value::Array(stored) = target.take() { stored } else { Vec::new() };
            let before = before.as_array().map_or(&[][..], Vec::as_slice);
            let item = |(item, origin): (&Value, Option<usize>)| {
                let origin = origin.filter(|&at| stored.get(at).is_some_and(|found| came_from(&before[at], found)));
                let (was, mut found) =
                    origin.map_or((&Value::Null, Value::Null), |at| (&before[at], stored[at].take()));
                repeat(was, item, &mut found);
                found
            };
            after.iter().zip(origins(before, after)).map(item).collect()
        }
        scalar => scalar.clone(),
    };
}

/// Where in `before` each item of `after` was. An item is known by being unchanged, else by its name, else by its place.
fn origins(before: &[Value], after: &[Value]) -> Vec<Option<usize>> {
    let is_named = |new: usize| !after[new]["name"].is_null();
    let signs: [&dyn Fn(usize, usize) -> bool; 4] = [
        &|old, new| old == new && before[old] == after[new],
        &|old, new| before[old] == after[new],
        &|old, new| is_named(new) && before[old]["name"] == after[new]["name"],
        &|old, new| old == new && (before.len() == after.len() || !is_named(new)),
    ];
    let (mut origins, mut unclaimed) = (vec![None; after.len()], Vec::from_iter(0..before.len()));
    for is_same in signs {
        for (new, origin) in origins.iter_mut().enumerate().filter(|(_, origin)| origin.is_none()) {
            *origin = unclaimed.iter().position(|&old| is_same(old, new)).map(|index| unclaimed.remove(index));
        }
    }
    origins
}

/// A set has an order of its own, so a typed item need not have come from the stored one in the same place.
fn came_from(typed: &Value, stored: &Value) -> bool {
    let differs = |(name, text): (&String, &Value)| text.is_string() && stored.get(name).is_some_and(|own| own != text);
    typed.as_object().is_some_and(|members| !members.iter().any(differs))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    fn repeated(before: Value, after: Value, mut target: Value) -> Value {
        super::repeat(&before, &after, &mut target);
        target
    }

    #[test]
    fn only_what_was_edited_changes() {
        let before =
            json!({"default": 1, "ratio": 2.0, "set": null, "unset": 1, "inner": {"a": 1, "b": 1}, "new": null});
        let after =
            json!({"default": 1, "ratio": 2.0, "set": 1, "unset": null, "inner": {"a": 2, "b": 1}, "new": {"a": null}});
        assert_eq!(
            repeated(before, after, json!({"ratio": 2, "unset": 1, "inner": {"a": 1, "unknown": 1}, "unknown": 1})),
            json!({"ratio": 2, "set": 1, "inner": {"a": 2, "unknown": 1}, "new": {}, "unknown": 1})
        );
    }

    #[test]
    fn an_item_keeps_its_unknown_fields_wherever_it_goes() {
        let before = json!([{"name": "a", "v": 1}, {"name": "b", "v": 1}]);
        let stored = json!([{"name": "a", "v": 1, "of": "a"}, {"name": "b", "v": 1, "of": "b"}]);
        for (after, expected) in [
            (json!([{"name": "b", "v": 1}]), json!([stored[1]])),
            (json!([{"name": "b", "v": 2}, before[0]]), json!([{"name": "b", "v": 2, "of": "b"}, stored[0]])),
            (json!([{"name": "c"}, before[0], before[1]]), json!([{"name": "c"}, stored[0], stored[1]])),
            (json!([{"name": "c", "v": 1}, before[1]]), json!([{"name": "c", "v": 1, "of": "a"}, stored[1]])),
            (json!([{"name": "c"}]), json!([{"name": "c"}])),
        ] {
            assert_eq!(repeated(before.clone(), after, stored.clone()), expected);
        }
    }

    #[test]
    fn items_that_look_alike_to_the_type_are_told_apart_by_their_place() {
        let stored = json!([{"v": 1, "of": "a"}, {"v": 1, "of": "b"}]);
        assert_eq!(
            repeated(json!([{"v": 1}, {"v": 1}]), json!([{"v": 2}, {"v": 1}, {"v": 3}]), stored),
            json!([{"v": 2, "of": "a"}, {"v": 1, "of": "b"}, {"v": 3}])
        );
    }

    #[test]
    fn a_set_or_a_default_list_is_written_as_it_was_left() {
        assert_eq!(repeated(json!(["a", "b"]), json!(["a"]), json!(["b", "a"])), json!(["a"]));
        let (a, b) = (json!({"name": "a"}), json!({"name": "b"}));
        assert_eq!(repeated(json!([a, b]), json!([a]), json!([b, a])), json!([a]));
        assert_eq!(repeated(json!([a]), json!([a, b]), Value::Null), json!([a, b]));
    }
}
