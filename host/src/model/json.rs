//! Operations on JSON documents.

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
};

use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::merge_schema::MergeSchema;

pub type Members = Map<String, Value>;

/// Parses a document, with the path of the offending field in the error.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    // Keeping track of the path copies every key, so only a failure does.
    if let Ok(value) = serde_json::from_str(text) {
        return Ok(value);
    }
    let mut reader = serde_json::Deserializer::from_str(text);
    let value = serde_path_to_error::deserialize(&mut reader).map_err(|error| error.to_string())?;
    reader.end().map_err(|error| error.to_string())?;
    Ok(value)
}

/// How much work a document is, found without building it.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Extent {
    pub depth: usize,
    /// An upper bound: an empty list or object counts twice.
    pub values: usize,
}

pub fn extent(text: &str) -> Extent {
    let mut extent = Extent { depth: 0, values: 1 };
    let (mut depth, mut quoted) = (0_usize, false);
    let mut bytes = text.bytes();
    while let Some(byte) = bytes.next() {
        match (quoted, byte) {
            (_, b'"') => quoted = !quoted,
            (true, b'\\') => drop(bytes.next()),
            (false, b'[' | b'{') => {
                depth += 1;
                extent.depth = extent.depth.max(depth);
                extent.values += 1;
            }
            (false, b']' | b'}') => depth = depth.saturating_sub(1),
            (false, b',') => extent.values += 1,
            _ => {}
        }
    }
    extent
}

/// Leaves out null members at every depth. Empty objects stay: `emptyDir: {}` means something.
pub fn drop_nulls(members: &mut Members) {
    fn descend(value: &mut Value) {
        match value {
            Value::Object(members) => drop_nulls(members),
            Value::Array(items) => items.iter_mut().for_each(descend),
            _ => {}
        }
    }
    members.retain(|_, value| !value.is_null());
    members.values_mut().for_each(descend);
}

/// The members that `head` names come first.
pub fn in_order<'a>(
    members: impl IntoIterator<Item = (&'a String, &'a Value)>,
    head: &[&str],
) -> Vec<(&'a String, &'a Value)> {
    let mut members = Vec::from_iter(members);
    members.sort_by_key(|(key, _)| head.iter().position(|head| head == key).unwrap_or(head.len()));
    members
}

/// Whether `live` holds all that `planned` says. It may hold more members, but no more list items.
pub fn agrees(planned: &Value, live: &Value) -> bool {
    match (planned, live) {
        (Value::Object(planned), Value::Object(live)) => {
            planned.iter().all(|(name, value)| live.get(name).is_some_and(|live| agrees(value, live)))
        }
        (Value::Array(planned), Value::Array(live)) => {
            planned.len() == live.len() && planned.iter().zip(live).all(|(planned, live)| agrees(planned, live))
        }
        _ => planned == live,
    }
}

/// What `live` has where it does not agree with `planned`. Objects that others have put into a list do not count.
pub fn departures<'a>(planned: &Value, live: &'a Value) -> Vec<&'a Value> {
    departures_by(MergeSchema::of_object(planned), planned, live)
}

fn departures_by<'a>(schema: MergeSchema<'_>, planned: &Value, live: &'a Value) -> Vec<&'a Value> {
    match (planned, live) {
        _ if planned == live => Vec::new(),
        (Value::Object(planned), _) => {
            planned.iter().flat_map(|(name, value)| departures_by(schema.member(name), value, &live[name])).collect()
        }
        (Value::Array(planned), Value::Array(items)) if let Some(keys) = schema.list_keys(items) => {
            let keyed: HashMap<_, _> = items.iter().enumerate().map(|(index, item)| (keys.of(item), index)).collect();
            let counterpart = |item| keyed.get(&keys.of(item)).map_or(&Value::Null, |index| &items[*index]);
            planned.iter().flat_map(|item| departures_by(schema.items(), item, counterpart(item))).collect()
        }
        (Value::Array(planned), Value::Array(_)) if planned.iter().any(Value::is_object) => {
            let pairs = planned.iter().enumerate();
            pairs.flat_map(|(index, item)| departures_by(schema.items(), item, &live[index])).collect()
        }
        _ => vec![live],
    }
}

/// `value` less the members that `fields` sets, and less the objects on the way to them that are then empty.
pub fn without(mut value: Value, fields: &Value) -> Value {
    let (Some(members), Some(fields)) = (value.as_object_mut(), fields.as_object()) else { return json!({}) };
    for (name, fields) in fields {
        let rest = members.remove(name).map(|member| without(member, fields));
        members.extend(rest.filter(|rest| *rest != json!({})).map(|rest| (name.clone(), rest)));
    }
    value
}

/// A copy without the members at paths such as `conditions[0].reason`.
pub(crate) fn without_paths(members: &Members, paths: &[String]) -> Members {
    let mut copy = Value::Object(members.clone());
    for path in paths {
        let pointer = format!("/{}", path.replace(['.', '['], "/").replace(']', ""));
        if let Some((parent, name)) = pointer.rsplit_once('/')
            && let Some(Value::Object(parent)) = copy.pointer_mut(parent)
        {
            parent.remove(name);
        }
    }
    if let Value::Object(members) = copy { members } else { Members::new() }
}

/// Changes `live` as a JSON merge patch does.
pub(crate) fn merge_patch(live: &mut Value, patch: &Value) {
    let Value::Object(changes) = patch else { return *live = patch.clone() };
    let mut members = if let Value::Object(members) = live.take() { members } else { Members::new() };
    for (name, change) in changes {
        match change {
            Value::Null => drop(members.remove(name)),
            _ => merge_patch(members.entry(name).or_insert(Value::Null), change),
        }
    }
    *live = members.into();
}

/// The JSON merge patch that leads from `before` to `after`.
pub(crate) fn patch_between(before: &Value, after: &Value) -> Value {
    let (Value::Object(old), Value::Object(new)) = (before, after) else { return after.clone() };
    let removed = old.keys().filter(|name| !new.contains_key(*name)).map(|name| (name, Value::Null));
    let changed = new.iter().filter(|(name, value)| old.get(*name) != Some(value));
    removed.chain(changed.map(|(name, value)| (name, patch_between(&before[name], value)))).collect()
}

/// Every string within a value.
pub fn texts(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(members) => members.values().flat_map(texts).collect(),
        _ => Vec::new(),
    }
}

/// The object under `name`, which replaces anything else that is there.
pub fn object_at<'a>(members: &'a mut Members, name: &str) -> &'a mut Members {
    let mut slot = members.entry(name).or_insert(Value::Null);
    loop {
        match slot {
            Value::Object(members) => return members,
            other => {
                *other = Value::Object(Members::new());
                slot = other;
            }
        }
    }
}

/// A quick hash for comparisons within this process. It is never stored.
pub fn fingerprint(value: &(impl Hash + ?Sized)) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// JSON that also reads the same as YAML, which is how the API server parses an apply.
/// YAML refuses some raw characters and folds others into spaces.
pub fn to_yaml_safe(value: &Value) -> String {
    let unsafe_in_yaml =
        |c: char| matches!(c, '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}');
    let text = value.to_string();
    if !text.contains(unsafe_in_yaml) {
        return text;
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if unsafe_in_yaml(c) { safe.push_str(&format!("\\u{:04x}", u32::from(c))) } else { safe.push(c) }
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    fn arbitrary(rng: &mut fastrand::Rng, depth: usize) -> Value {
        let text = |rng: &mut fastrand::Rng| -> String {
            (0..rng.usize(..6))
                .map(|_| rng.choice("a\"\\[{,\u{85}\u{fffe}😀".chars().collect::<Vec<_>>()).unwrap())
                .collect()
        };
        match rng.u8(..if depth == 0 { 2 } else { 4 }) {
            0 => json!(rng.u8(..)),
            1 => json!(text(rng)),
            2 => (0..rng.usize(1..4)).map(|_| arbitrary(rng, depth - 1)).collect(),
            _ => (0..rng.usize(1..4)).map(|_| (text(rng), arbitrary(rng, depth - 1))).collect(),
        }
    }

    fn walk(value: &Value) -> Extent {
        let inner: Vec<Extent> = match value {
            Value::Array(items) => items.iter().map(walk).collect(),
            Value::Object(members) => members.values().map(walk).collect(),
            _ => vec![],
        };
        Extent {
            depth: inner.iter().map(|extent| extent.depth + 1).max().unwrap_or(0),
            values: 1 + inner.iter().map(|extent| extent.values).sum::<usize>(),
        }
    }

    #[test]
    fn any_document_is_measured_as_a_parser_would_and_survives_escaping() {
        for seed in 0..500 {
            let value = arbitrary(&mut fastrand::Rng::with_seed(seed), 5);
            assert_eq!(extent(&value.to_string()), walk(&value), "seed {seed}");
            let safe = to_yaml_safe(&value);
            assert!(!safe.contains(['\u{85}', '\u{fffe}']), "seed {seed}");
            assert_eq!(parse::<Value>(&safe), Ok(value), "seed {seed}");
        }
    }

    #[test]
    fn the_patch_between_two_documents_leads_from_one_to_the_other() {
        for seed in 0..500 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (mut before, after) = (arbitrary(&mut rng, 4), arbitrary(&mut rng, 4));
            let patch = patch_between(&before, &after);
            merge_patch(&mut before, &patch);
            assert_eq!(before, after, "seed {seed}");
        }
    }

    #[test]
    fn the_items_of_others_are_no_departure_wherever_they_stand() {
        let planned = json!({"conditions": [{"type": "Ours", "message": "a"}]});
        let live =
            |ours: &str| json!({"conditions": [{"type": "Theirs", "message": "b"}, {"type": "Ours", "message": ours}]});
        assert!(departures(&planned, &live("a")).is_empty());
        assert_eq!(departures(&planned, &live("late")), ["late"]);
    }

    #[test]
    fn nulls_go_and_empty_objects_stay() {
        let mut members: Members = parse(r#"{"a": null, "b": [{"c": null}, null], "emptyDir": {}}"#).unwrap();
        drop_nulls(&mut members);
        assert_eq!(Value::Object(members), json!({"b": [{}, null], "emptyDir": {}}));
    }

    #[test]
    fn defaults_agree_but_missing_fields_and_extra_items_do_not() {
        let planned = json!({"ports": [{"port": 80}], "on": false});
        assert!(agrees(&planned, &json!({"ports": [{"port": 80, "protocol": "TCP"}], "on": false})));
        assert!(!agrees(&planned, &json!({"ports": [{"port": 80}]})));
        assert!(!agrees(&planned, &json!({"ports": [{"port": 80}, {"port": 81}], "on": false})));
    }
}
