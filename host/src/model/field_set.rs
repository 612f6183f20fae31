//! A set of an object's fields, as `fieldsV1` spells it: what one field manager holds.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::json::Members;

/// A step is `f:name` for a member, `k:{"name":"a"}` for an item of a keyed list, or `v:"a"` for a value in a set.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(from = "Value", into = "Value")]
pub(crate) struct FieldSet {
    /// Whether this place itself is held, and not only something within it.
    pub is_member: bool,
    /// None is empty.
    children: BTreeMap<String, FieldSet>,
}

static EMPTY: FieldSet = FieldSet { is_member: false, children: BTreeMap::new() };

impl FieldSet {
    /// The one field at the end of these steps.
    pub fn of(path: &[impl AsRef<str>]) -> Self {
        let field = Self { is_member: true, children: BTreeMap::new() };
        path.iter().rfold(field, |inner, step| Self::new(false, [(step.as_ref().to_owned(), inner)]))
    }

    fn new(is_member: bool, children: impl IntoIterator<Item = (String, Self)>) -> Self {
        Self { is_member, children: children.into_iter().filter(|(_, child)| !child.is_empty()).collect() }
    }

    pub fn is_empty(&self) -> bool {
        !self.is_member && self.children.is_empty()
    }

    pub fn len(&self) -> usize {
        usize::from(self.is_member) + self.children.values().map(Self::len).sum::<usize>()
    }

    pub fn child(&self, step: &str) -> &Self {
        self.children.get(step).unwrap_or(&EMPTY)
    }

    pub fn steps(&self) -> impl Iterator<Item = &str> {
        self.children.keys().map(String::as_str)
    }

    pub fn union(mut self, other: &Self) -> Self {
        self.is_member |= other.is_member;
        for (step, theirs) in &other.children {
            let own = self.children.remove(step).unwrap_or_default();
            self.children.insert(step.clone(), own.union(theirs));
        }
        self
    }

    pub fn intersection(&self, other: &Self) -> Self {
        Self::new(self.is_member && other.is_member, self.each(|step, own| own.intersection(other.child(step))))
    }

    pub fn difference(&self, other: &Self) -> Self {
        Self::new(self.is_member && !other.is_member, self.each(|step, own| own.difference(other.child(step))))
    }

    /// Without the objects and items that only lead to other fields.
    pub fn leaves(&self) -> Self {
        Self::new(self.is_member && self.children.is_empty(), self.each(|_, own| own.leaves()))
    }

    /// The fields that are one of `roots`, or lie within one.
    pub fn under(&self, roots: &Self) -> Self {
        if roots.is_member {
            self.clone()
        } else {
            Self::new(false, self.each(|step, own| own.under(roots.child(step))))
        }
    }

    /// The fields that `value` has. An item that leaves a key to its default has any value there.
    pub fn present_in(&self, value: &Value) -> Self {
        let places = Places::of(value, self);
        let present = |step: &str, own: &Self| places.find(step).map(|value| own.present_in(value)).unwrap_or_default();
        Self::new(self.is_member, self.each(present))
    }

    /// A copy of just these fields of `value`, with the keys of each item.
    pub fn copy_from(&self, value: &Value) -> Value {
        let places = Places::of(value, self);
        let found = self.children.iter().filter_map(|(step, own)| Some((step, own.copy_from(places.find(step)?))));
        match value {
            _ if self.children.is_empty() => value.clone(),
            Value::Array(_) => found.map(|(step, item)| with_key(item, step)).collect(),
            _ => found.filter_map(|(step, member)| Some((step.strip_prefix("f:")?, member))).collect(),
        }
    }

    /// For a list: the names of its items' keys, which a set of values has none of. `None` if it is held only whole.
    pub fn list_keys(&self) -> Option<Vec<String>> {
        self.steps().find(|step| step.starts_with("k:") || step.starts_with("v:"))?;
        let names = BTreeSet::from_iter(self.steps().filter_map(key_of).flatten().map(|(name, _)| name));
        Some(names.into_iter().collect())
    }

    fn each<'a>(&'a self, map: impl Fn(&str, &Self) -> Self + 'a) -> impl Iterator<Item = (String, Self)> + 'a {
        self.children.iter().map(move |(step, own)| (step.clone(), map(step, own)))
    }
}

/// The step that leads to an item of a list with these keys.
pub(crate) fn item_step(item: &Value, keys: &[String]) -> String {
    if keys.is_empty() {
        return format!("v:{item}");
    }
    let key: BTreeMap<_, _> = keys.iter().filter_map(|name| Some((name, item.get(name)?))).collect();
    format!("k:{}", Value::from_iter(key.into_iter().map(|(name, value)| (name, value.clone()))))
}

fn key_of(step: &str) -> Option<Members> {
    serde_json::from_str(step.strip_prefix("k:")?).ok()
}

fn with_key(mut item: Value, step: &str) -> Value {
    if let Some(members) = item.as_object_mut() {
        members.extend(key_of(step).into_iter().flatten());
    }
    item
}

/// Finds what a step leads to, in constant time.
struct Places<'a> {
    value: &'a Value,
    keys: Vec<String>,
    items: HashMap<String, &'a Value>,
}

impl<'a> Places<'a> {
    fn of(value: &'a Value, fields: &FieldSet) -> Self {
        let keys = fields.list_keys().unwrap_or_default();
        let items = value.as_array().into_iter().flatten().map(|item| (item_step(item, &keys), item)).collect();
        Self { value, keys, items }
    }

    fn find(&self, step: &str) -> Option<&'a Value> {
        if let Some(name) = step.strip_prefix("f:") {
            return self.value.get(name);
        }
        let key = key_of(step).map(Value::from).unwrap_or_default();
        let without = |name: &String| Vec::from_iter(self.keys.iter().filter(|other| *other != name).cloned());
        let mut shorter = self.keys.iter().map(|name| item_step(&key, &without(name)));
        self.items.get(step).or_else(|| shorter.find_map(|step| self.items.get(&step))).copied()
    }
}

impl From<Value> for FieldSet {
    fn from(fields: Value) -> Self {
        fn read(fields: &Value) -> FieldSet {
            let steps = fields.as_object().into_iter().flatten().filter(|(step, _)| *step != ".");
            let children = Vec::from_iter(steps.map(|(step, inner)| (respelt(step), read(inner))));
            FieldSet::new(children.is_empty() || fields.get(".").is_some(), children)
        }
        Self { is_member: false, ..read(&fields) }
    }
}

/// JSON has several spellings of one key, and steps are compared as text.
fn respelt(step: &str) -> String {
    match (key_of(step), step.strip_prefix("v:").and_then(|value| value.parse::<Value>().ok())) {
        (Some(key), _) => item_step(&key.clone().into(), &Vec::from_iter(key.keys().cloned())),
        (_, Some(value)) => item_step(&value, &[]),
        _ => step.into(),
    }
}

impl From<FieldSet> for Value {
    fn from(FieldSet { is_member, children }: FieldSet) -> Self {
        let itself = (is_member && !children.is_empty()).then(|| (".".to_owned(), Members::new().into()));
        itself.into_iter().chain(children.into_iter().map(|(step, child)| (step, Value::from(child)))).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn arbitrary(rng: &mut fastrand::Rng) -> BTreeSet<Vec<&'static str>> {
        let steps = ["f:a", "f:b", r#"k:{"port":1}"#, r#"v:"x""#];
        (0..rng.usize(..8)).map(|_| (0..rng.usize(1..4)).map(|_| rng.choice(steps).unwrap()).collect()).collect()
    }

    fn set<'a>(paths: impl IntoIterator<Item = &'a Vec<&'static str>>) -> FieldSet {
        paths.into_iter().fold(FieldSet::default(), |set, path| set.union(&FieldSet::of(path)))
    }

    #[test]
    fn it_behaves_as_a_set_of_paths_and_survives_being_written() {
        for seed in 0..500 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (a, b) = (arbitrary(&mut rng), arbitrary(&mut rng));
            assert_eq!(set(&a).len(), a.len(), "seed {seed}");
            assert_eq!(set(&a).intersection(&set(&b)), set(a.intersection(&b)), "seed {seed}");
            assert_eq!(set(&a).difference(&set(&b)), set(a.difference(&b)), "seed {seed}");
            let under = a.iter().filter(|path| b.iter().any(|root| path.starts_with(root)));
            assert_eq!(set(&a).under(&set(&b)), set(under), "seed {seed}");
            assert_eq!(FieldSet::from(Value::from(set(&a))), set(&a), "seed {seed}");
        }
    }

    #[test]
    fn an_item_is_found_although_it_leaves_a_key_to_its_default() {
        let port = |number: u16| format!(r#"k:{{"protocol": "TCP", "port": {number}}}"#);
        let held = FieldSet::from(json!({"f:ports": {port(80): {"f:name": {}}, port(81): {"f:name": {}}}}));
        let planned = json!({"ports": [{"port": 80, "name": "http", "nodePort": 1}]});
        assert_eq!(held.present_in(&planned), FieldSet::from(json!({"f:ports": {port(80): {"f:name": {}}}})));
        assert_eq!(held.copy_from(&planned), json!({"ports": [{"port": 80, "protocol": "TCP", "name": "http"}]}));
    }
}
