//! An object's `managedFields` in full. The cache keeps only a summary, so these are read when fields must change hands.

use serde::{Deserialize, Serialize};

use serde_json::Value;

use super::field_set::FieldSet;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub(crate) struct ManagedFields(pub Vec<Entry>);

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Entry {
    pub manager: String,
    pub operation: String,
    pub api_version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub subresource: String,
    pub fields_type: String,
    #[serde(rename = "fieldsV1")]
    pub fields: FieldSet,
}

impl Entry {
    pub fn is_apply_of(&self, manager: &str) -> bool {
        self.manager == manager && self.operation == "Apply" && self.subresource.is_empty()
    }
}

impl ManagedFields {
    /// Those of an object, from its JSON.
    pub fn of(object: &str) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Object {
            metadata: Metadata,
        }
        #[derive(Deserialize)]
        struct Metadata {
            #[serde(default, rename = "managedFields")]
            fields: ManagedFields,
        }
        Ok(serde_json::from_str::<Object>(object)?.metadata.fields)
    }

    /// The server tracks none for an object whose list has been cleared.
    pub fn is_unknown(&self) -> bool {
        self.0.is_empty()
    }

    pub fn held_by(&self, chosen: impl Fn(&Entry) -> bool) -> FieldSet {
        self.0.iter().filter(|entry| chosen(entry)).fold(FieldSet::default(), |all, entry| all.union(&entry.fields))
    }

    /// Makes it as if `manager` alone had applied what `choose` picks from each other entry.
    /// Its next apply then removes those of the fields that it leaves out.
    pub fn take(&self, manager: &str, api_version: &str, choose: impl Fn(&Entry) -> FieldSet) -> Self {
        let (own, mut others): (Vec<_>, Vec<_>) = self.0.iter().cloned().partition(|entry| entry.is_apply_of(manager));
        let mut own = own.into_iter().next().unwrap_or_else(|| Entry {
            manager: manager.into(),
            operation: "Apply".into(),
            api_version: api_version.into(),
            fields_type: "FieldsV1".into(),
            ..Entry::default()
        });
        for entry in &mut others {
            let taken = choose(entry);
            entry.fields = entry.fields.difference(&taken);
            own.fields = own.fields.union(&taken);
        }
        Self([own].into_iter().chain(others).filter(|entry| !entry.fields.is_empty()).collect())
    }

    /// The same for these fields and all within them, even those that no one holds, such as defaults.
    pub fn take_under(&self, manager: &str, api_version: &str, roots: &FieldSet) -> Self {
        let mut all = self.clone();
        all.0.push(Entry { fields: roots.clone(), ..Entry::default() });
        all.take(manager, api_version, |entry| entry.fields.under(roots))
    }

    /// With the entries of some versions moved to that of `object`. Each keeps the fields that are there by the same name.
    /// `None` if there are no such entries.
    pub fn moved(&self, is_moved: impl Fn(&str) -> bool, api_version: &str, object: &Value) -> Option<Self> {
        let (moved, mut all): (Vec<_>, Vec<_>) = self.0.iter().cloned().partition(|entry| is_moved(&entry.api_version));
        if moved.is_empty() {
            return None;
        }
        for entry in moved {
            // The server drops an entry that holds nothing, and takes an empty list for no change.
            let fields = Some(entry.fields.present_in(object)).filter(|fields| !fields.is_empty());
            let fields = fields.unwrap_or_else(|| FieldSet::of(&["f:metadata", "f:name"]));
            let entry = Entry { api_version: api_version.into(), fields, ..entry };
            let identity =
                |it: &Entry| [&it.manager, &it.operation, &it.subresource, &it.api_version].map(String::clone);
            match all.iter_mut().find(|other| identity(other) == identity(&entry)) {
                Some(same) => same.fields = entry.fields.union(&same.fields),
                None => all.push(entry),
            }
        }
        Some(Self(all))
    }

    /// Whether each manager holds the same in both.
    pub fn is_like(&self, other: &Self) -> bool {
        self.0.len() == other.0.len() && self.0.iter().all(|entry| other.0.contains(entry))
    }
}
