//! A controller's notes on a subject. They live in an annotation, which survives a restore that drops status.
//!
//! On the plugin's own kinds the status has a copy, which survives a `kubectl replace` that drops annotations.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;

use super::{
    Fault, Object, Owner, OwnerId, Reason,
    json::{self, Members, object_at},
    text::size,
};

const MAX_BYTES: usize = 32 << 10;
/// In a status: the copies, by the names of their annotations.
pub(crate) const COPIES: &str = "peapodJournals";

pub struct Journal {
    owner: OwnerId,
    notes: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct Stored {
    owner: String,
    notes: BTreeMap<String, String>,
}

impl Journal {
    /// A journal that was copied from another object counts as empty: acting on it would give two
    /// subjects one outside resource.
    pub fn of(subject: &Object, owner: &Owner) -> Self {
        let stored = text(subject, owner).and_then(|text| json::parse::<Stored>(&text).ok());
        let notes = stored.filter(|stored| stored.owner == *owner.id).map(|stored| stored.notes);
        Self { owner: owner.id.clone(), notes: notes.unwrap_or_default() }
    }

    pub fn get(&self, key: &str) -> Option<String> {
        self.notes.get(key).cloned()
    }

    pub fn into_notes(self) -> BTreeMap<String, String> {
        self.notes
    }

    /// Returns the annotation to store, or `None` if no note is left.
    pub fn put(&mut self, key: String, value: Option<String>) -> Result<Option<String>, Fault> {
        match value {
            Some(value) => self.notes.insert(key, value),
            None => self.notes.remove(&key),
        };
        let text = json!({"owner": *self.owner, "notes": self.notes}).to_string();
        if text.len() > MAX_BYTES {
            let message = format!("the plugin exceeded its journal limit of {}: erase old notes", size(MAX_BYTES));
            return Err(Reason::LimitExceeded.because(message));
        }
        Ok((!self.notes.is_empty()).then_some(text))
    }
}

/// The journal as it is stored. The copy counts only while the annotation is missing.
pub(crate) fn text(subject: &Object, owner: &Owner) -> Option<String> {
    annotation(subject, owner).or_else(|| copy(subject, owner))
}

pub(crate) fn annotation(subject: &Object, owner: &Owner) -> Option<String> {
    subject.metadata().annotations.remove(&owner.holder)
}

pub(crate) fn copy(subject: &Object, owner: &Owner) -> Option<String> {
    let copies = subject.json().contains(COPIES).then(|| subject.status().remove(COPIES))??;
    copies[&owner.holder].as_str().map(str::to_owned)
}

/// Sets or erases an owner's copy, and leaves those of other controllers.
pub(crate) fn set_copy(status: &mut Members, owner: &Owner, journal: Option<&str>) {
    let copies = object_at(status, COPIES);
    copies.remove(&owner.holder);
    copies.extend(journal.map(|journal| (owner.holder.clone(), journal.into())));
    if copies.is_empty() {
        status.remove(COPIES);
    }
}
