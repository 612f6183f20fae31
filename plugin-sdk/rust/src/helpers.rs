//! Small things that every operator needs.

use std::fmt::Write;

use serde::Serialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::host::to_json;

/// Sixteen hexadecimal digits that change when the value does, and never otherwise: not with the
/// order of a map's keys, nor with the version of this SDK.
///
/// Do not store the hash of a secret where its value may not be read: guesses can be tested against it.
#[track_caller]
pub fn hash(value: &(impl Serialize + ?Sized)) -> String {
    let mut sorted: Value = serde_json::from_str(&to_json(&value)).unwrap_or_default();
    sorted.sort_all_objects();
    Sha256::digest(sorted.to_string())[..8].iter().fold(String::new(), |mut hex, byte| {
        let _ = write!(hex, "{byte:02x}");
        hex
    })
}

/// `name`, if it is at most `max` lower-case letters, digits and inner hyphens. Otherwise as much
/// of it as fits, followed by a hash that keeps different names apart.
///
/// 63 suits every kind but CronJobs and StatefulSets, which need 52.
pub fn fit_name(name: &str, max: usize) -> String {
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let cleaned: String =
        name.chars().map(|c| c.to_ascii_lowercase()).map(|c| if plain(c) { c } else { '-' }).collect();
    let cleaned = cleaned.trim_matches('-');
    if cleaned == name && (1..=max).contains(&name.len()) {
        return name.to_owned();
    }
    let hash = &hash(name)[..max.min(10)];
    let stem = cleaned[..cleaned.len().min(max.saturating_sub(hash.len() + 1))].trim_end_matches('-');
    if stem.is_empty() { hash.to_owned() } else { format!("{stem}-{hash}") }
}

/// Lays a user's override over a default, much as `kubectl patch` does.
///
/// Objects are merged and `null` deletes a member. Lists of containers, variables, volumes, mounts
/// and ports are merged item by item; any other value is replaced. A null override changes nothing.
pub fn merge(mut base: Value, overrides: &Value) -> Value {
    match (&mut base, overrides) {
        (_, Value::Null) => {}
        (Value::Object(members), Value::Object(overrides)) => {
            for (name, value) in overrides {
                let old = members.remove(name).unwrap_or_default();
                members.extend((!value.is_null()).then(|| (name.clone(), merge(old, value))));
            }
        }
        (Value::Array(items), Value::Array(overrides)) if !overrides.is_empty() => {
            // A volume can be mounted twice, so a mount's path comes before its name.
            let identifies = |key: &&str| items.iter().chain(overrides).all(|item| !item[key].is_null());
            let Some(key) = ["mountPath", "containerPort", "name"].into_iter().find(identifies) else {
                return overrides.clone().into();
            };
            for item in overrides {
                match items.iter_mut().find(|old| old[key] == item[key]) {
                    Some(old) => *old = merge(old.take(), item),
                    None => items.push(item.clone()),
                }
            }
        }
        _ => return overrides.clone(),
    }
    base
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use serde_json::json;

    use super::*;

    #[test]
    fn the_hash_is_pinned() {
        // printf '{"a":1,"b":2}' | sha256sum | cut -c-16
        assert_eq!(hash(&HashMap::from([("b", 2), ("a", 1)])), "43258cff783fe703");
    }

    #[test]
    fn any_text_becomes_a_valid_name_of_its_own() {
        let mut rng = fastrand::Rng::with_seed(3);
        let mut seen = HashMap::new();
        for _ in 0..5000 {
            let text: String =
                (0..rng.usize(..30)).map(|_| rng.choice(['a', 'a', 'A', '1', '-', '.', 'é']).unwrap()).collect();
            let name = fit_name(&text, 20);
            let is_plain = name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
            assert!(is_plain && (1..=20).contains(&name.len()) && name.trim_matches('-') == name, "{text}: {name}");
            assert_eq!(*seen.entry(name).or_insert(text.clone()), text);
        }
        assert_eq!(fit_name("fits-already", 63), "fits-already");
    }

    #[test]
    fn an_override_edits_named_items_and_replaces_other_lists() {
        let base = json!({"gone": 1, "containers": [{"name": "app", "image": "a", "args": ["x"]}]});
        let overrides = json!({"gone": null, "containers": [{"name": "side"}, {"name": "app", "args": ["y"]}]});
        assert_eq!(
            merge(base.clone(), &overrides),
            json!({"containers": [{"name": "app", "image": "a", "args": ["y"]}, {"name": "side"}]})
        );
        assert_eq!(merge(base.clone(), &Value::Null), base);
    }
}
