//! A controller's notes on a subject. They live in an annotation, so a restore that drops status keeps them.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;

use super::{Fault, Object, Owner, OwnerId, Reason, json, text::size};

const MAX_BYTES: usize = 32 << 10;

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
        let stored =
            subject.metadata().annotations.get(&owner.holder).and_then(|text| json::parse::<Stored>(text).ok());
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
