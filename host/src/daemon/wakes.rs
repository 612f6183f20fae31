//! Finds the subjects whose last call read what has just changed.

use std::{
    collections::{HashMap, HashSet},
    hash::Hash,
    sync::Arc,
};

use crate::{
    engine::Read,
    model::{Delta, Kind, Reference},
};

/// Where a change is looked up. Selections in one place share an entry, and are tested one by one.
#[derive(PartialEq, Eq, Hash)]
enum Place {
    Exact(Read),
    Namespace(Kind, Option<Arc<str>>),
}

pub struct Wakes<S> {
    readers: HashMap<Place, HashMap<Read, HashSet<S>>>,
    reads: HashMap<S, HashSet<Read>>,
}

impl<S> Default for Wakes<S> {
    fn default() -> Self {
        Self { readers: HashMap::new(), reads: HashMap::new() }
    }
}

impl<S: Clone + Eq + Hash> Wakes<S> {
    pub fn track(&mut self, subject: &S, read: &Read) {
        if self.reads.entry(subject.clone()).or_default().insert(read.clone()) {
            self.readers.entry(place(read)).or_default().entry(read.clone()).or_default().insert(subject.clone());
        }
    }

    /// Forgets what the subject read earlier and its last call did not.
    pub fn retain(&mut self, subject: &S, last_call: &HashSet<Read>) {
        let Some(reads) = self.reads.get_mut(subject) else { return };
        for read in reads.extract_if(|read| !last_call.contains(read)) {
            let place = place(&read);
            let Some(entry) = self.readers.get_mut(&place) else { continue };
            if entry.get_mut(&read).is_some_and(|subjects| subjects.remove(subject) && subjects.is_empty()) {
                entry.remove(&read);
            }
            if entry.is_empty() {
                self.readers.remove(&place);
            }
        }
        if reads.is_empty() {
            self.reads.remove(subject);
        }
    }

    /// An object counts both as it was and as it is, so that leaving a selection wakes too.
    pub fn readers_of(&self, kind: &Kind, delta: &Delta) -> HashSet<&S> {
        let mut woken = HashSet::new();
        for object in delta.objects() {
            let places = [
                Some(Place::Exact(Read::Object(Reference { kind: kind.clone(), key: object.key.clone() }))),
                object.owner_label().map(|owner| Place::Exact(Read::Children(owner.into()))),
                Some(Place::Namespace(kind.clone(), object.key.namespace.clone())),
                Some(Place::Namespace(kind.clone(), None)),
            ];
            for (read, subjects) in places.iter().flatten().filter_map(|place| self.readers.get(place)).flatten() {
                if !matches!(read, Read::Selection(query) if !query.selector.matches(&object.labels)) {
                    woken.extend(subjects);
                }
            }
        }
        woken
    }
}

fn place(read: &Read) -> Place {
    match read {
        Read::Selection(query) => Place::Namespace(query.kind.clone(), query.namespace.clone()),
        exact => Place::Exact(exact.clone()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        engine::Query,
        model::{Key, Object},
    };

    #[test]
    fn a_change_wakes_exactly_those_whose_last_call_could_see_it() {
        let pod = Kind::new("v1", "Pod");
        let get = |name| Read::Object(Reference { kind: pod.clone(), key: Key::new(Some("shop"), name) });
        let select = |namespace: Option<&str>, labels: &str| {
            Read::Selection(Query {
                kind: pod.clone(),
                namespace: namespace.map(Into::into),
                selector: labels.parse().unwrap(),
            })
        };
        let reads = [
            ("yes: by name", get("a")),
            ("yes: it left", select(Some("shop"), "tier=old")),
            ("yes: it joined", select(None, "tier=new")),
            ("yes: its child", Read::Children("1".into())),
            ("no: another name", get("b")),
            ("no: another namespace", select(Some("bank"), "")),
            ("no: never matched", select(Some("shop"), "tier=other")),
            ("no: no longer read", get("a")),
        ];
        let mut wakes = Wakes::default();
        reads.iter().for_each(|(subject, read)| wakes.track(subject, read));
        wakes.retain(&"no: no longer read", &HashSet::new());

        let version = |tier| {
            Some(Object::sample(
                json!({"metadata": {"name": "a", "namespace": "shop", "labels": {"tier": tier, "peapod.dev/owner": "1"}}}),
            ))
        };
        let woken = wakes.readers_of(&pod, &Delta { before: version("old"), after: version("new") });
        assert_eq!(
            woken,
            reads.iter().map(|(subject, _)| subject).filter(|subject| subject.starts_with("yes")).collect()
        );

        reads.iter().for_each(|(subject, _)| wakes.retain(subject, &HashSet::new()));
        assert!(wakes.readers.is_empty() && wakes.reads.is_empty());
    }
}
