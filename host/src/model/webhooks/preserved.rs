//! What a conversion would lose, kept in annotations until the object returns to the version that can hold it.
//!
//! Each value has an annotation of its own, because server-side apply removes a field by comparing which fields are
//! present. One annotation for all would bring a removed value back for as long as any other was kept.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::model::{
    json::{Members, agrees},
    schema::members,
    text::digest,
};

const PREFIX: &str = "peapod.dev/preserved-";
/// Of one version. More values than this share the last annotation.
const MOST_ANNOTATIONS: usize = 32;

/// One place in which an object differs from what converting it there and back gives.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Preserved {
    pub api_version: String,
    /// The way to that place in the object, and what is there.
    original: Value,
    /// The same after the round trip. An object that no longer has this there has been edited.
    converted: Value,
    #[serde(skip)]
    path: String,
}

impl Preserved {
    pub fn between(api_version: &str, original: &Members, converted: &Members) -> Vec<Self> {
        let mut all = Vec::new();
        for name in BTreeSet::from_iter(original.keys().chain(converted.keys())) {
            let under = |value: Option<&Value>| value.map_or_else(|| json!({}), |value| json!({name: value}));
            let (ours, theirs) = (original.get(name), converted.get(name));
            // Quoted if it could be taken for two steps.
            let step = if name.contains(['.', '"']) { json!(name).to_string() } else { name.clone() };
            let inner = match (ours, theirs) {
                _ if ours == theirs => continue,
                (Some(Value::Object(ours)), Some(Value::Object(theirs))) => Self::between(api_version, ours, theirs),
                (Some(Value::Object(ours)), None) => Self::between(api_version, ours, &Members::new()),
                _ => Vec::new(),
            };
            if inner.is_empty() {
                let (original, converted) = (under(ours), under(theirs));
                all.push(Self { api_version: api_version.into(), original, converted, path: step.clone() });
            }
            all.extend(inner.into_iter().map(|inner| Self {
                original: under(Some(&inner.original)),
                converted: under(theirs.and(Some(&inner.converted))),
                path: format!("{step}.{}", inner.path),
                ..inner
            }));
        }
        all
    }

    /// The paths of the values, outside the metadata, that a round trip has dropped or changed.
    pub fn losses(original: &Value, converted: &Value) -> Vec<String> {
        let body = |object| {
            Members::from_iter(
                members(object).filter(|(name, _)| *name != "metadata").map(|(name, it)| (name.clone(), it.clone())),
            )
        };
        let differences = Self::between("", &body(original), &body(converted)).into_iter();
        differences.filter(|it| !keeps(&it.original, &it.converted)).map(|lost| lost.path).collect()
    }

    /// Removes these annotations, and returns those that are well formed.
    pub fn take(annotations: &mut Members) -> Vec<(String, Self)> {
        let keys = Vec::from_iter(annotations.keys().filter(|key| key.starts_with(PREFIX)).cloned());
        let parsed = |key: String| Some((serde_json::from_str(annotations.remove(&key)?.as_str()?).ok()?, key));
        keys.into_iter().filter_map(parsed).map(|(preserved, key)| (key, preserved)).collect()
    }

    /// Each under the key of its annotation.
    pub fn keyed(all: Vec<Self>) -> impl Iterator<Item = (String, Self)> {
        Self::limited(all).into_iter().map(|preserved| {
            let place = digest(&format!("{} {}", preserved.api_version, preserved.path));
            (format!("{PREFIX}{}", &place[..16]), preserved)
        })
    }

    /// Joins those that are too many.
    pub fn limited(mut all: Vec<Self>) -> Vec<Self> {
        let rest = all.split_off(all.len().min(MOST_ANNOTATIONS));
        if let Some(last) = all.last_mut() {
            for Self { original, converted, .. } in rest {
                unite(&mut last.original, original);
                unite(&mut last.converted, converted);
            }
        }
        all
    }

    /// Puts the original back into an object that has returned, but for what has been edited meanwhile.
    pub fn restore(&self, object: &mut Members) {
        if let (Value::Object(converted), Value::Object(original)) = (&self.converted, &self.original) {
            merge_members(object, Some(converted), original);
        }
    }
}

/// An empty list or object is no value.
fn keeps(original: &Value, converted: &Value) -> bool {
    match original {
        Value::Null => true,
        Value::Object(members) => members.iter().all(|(name, value)| keeps(value, &converted[name])),
        Value::Array(items) => items.iter().enumerate().all(|(index, item)| keeps(item, &converted[index])),
        _ => original == converted,
    }
}

fn unite(value: &mut Value, other: Value) {
    match (value, other) {
        (Value::Object(members), Value::Object(others)) => {
            others.into_iter().for_each(|(name, other)| unite(members.entry(name).or_insert(Value::Null), other));
        }
        (value, other) => *value = other,
    }
}

/// A three-way merge: `base` has become `now` by a client's edit, which wins.
fn merge(now: Option<Value>, base: Option<&Value>, original: Option<&Value>) -> Option<Value> {
    match (now, base, original) {
        (now, ..) if base == original => now,
        (Some(Value::Object(mut now)), None | Some(Value::Object(_)), Some(Value::Object(original))) => {
            merge_members(&mut now, base.and_then(Value::as_object), original);
            Some(now.into())
        }
        (now, ..) if now.as_ref() == base => original.cloned(),
        (Some(Value::Array(now)), Some(Value::Array(base)), Some(Value::Array(original))) => {
            Some(merge_items(now, base, original).into())
        }
        (now, ..) => now,
    }
}

fn merge_members(now: &mut Members, base: Option<&Members>, original: &Members) {
    for name in BTreeSet::from_iter(original.keys().chain(base.into_iter().flat_map(Members::keys))) {
        let merged = merge(now.remove(name), base.and_then(|base| base.get(name)), original.get(name));
        now.extend(merged.map(|merged| (name.clone(), merged)));
    }
}

/// Each item gets back what it had lost, and the items that the client never saw follow.
fn merge_items(now: Vec<Value>, base: &[Value], original: &[Value]) -> Vec<Value> {
    let origins = origins(base, original);
    let restore = |(before, item): (Option<usize>, Value)| match before.and_then(|at| Some((at, origins.get(at)?))) {
        Some((at, origin)) => merge(Some(item), base.get(at), original.get(*origin)),
        None => Some(item),
    };
    let mut merged = Vec::from_iter(counterparts(&now, base).into_iter().zip(now).filter_map(restore));
    let (seen, present) = (HashSet::<_>::from_iter(&origins), HashSet::<_>::from_iter(&merged));
    let unseen = original.iter().enumerate().filter(|(at, item)| !seen.contains(at) && !present.contains(item));
    let unseen = Vec::from_iter(unseen.map(|(_, item)| item.clone()));
    merged.extend(unseen);
    merged
}

/// For each item of `base`, the index of the one in `original` that it was made from.
fn origins(base: &[Value], original: &[Value]) -> Vec<usize> {
    let mut rest = original.iter().enumerate();
    let in_order = base.iter().map(|item| Some(rest.find(|(_, other)| agrees(item, other))?.0)).collect::<Option<_>>();
    in_order.unwrap_or_else(|| (0..base.len().min(original.len())).collect())
}

/// For each item of `now`, the index that it had in `base`: by its content, or else its name, or else its place.
fn counterparts(now: &[Value], base: &[Value]) -> Vec<Option<usize>> {
    let (mut found, mut free) = (vec![None; now.len()], BTreeSet::from_iter(0..base.len()));
    let keys: [for<'a> fn(&'a Value) -> Option<&'a Value>; 2] = [|item| Some(item), |item| item.get("name")];
    for key in keys {
        let mut by_key: HashMap<_, VecDeque<_>> = HashMap::new();
        free.iter().for_each(|at| by_key.entry(key(&base[*at])).or_default().push_back(*at));
        for (found, item) in found.iter_mut().zip(now).filter(|(found, item)| found.is_none() && key(item).is_some()) {
            *found = by_key.get_mut(&key(item)).and_then(VecDeque::pop_front).filter(|at| free.remove(at));
        }
    }
    let stayed = |at: &usize| now.len() == base.len() && free.contains(at) && base[*at].get("name").is_none();
    found.into_iter().enumerate().map(|(at, found)| found.or(Some(at).filter(stayed))).collect()
}
