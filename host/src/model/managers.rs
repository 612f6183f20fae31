//! An object's `managedFields`, cut down to what ownership and drift need.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    document::{Name, RawMembers, member},
    json, marks,
};

/// One entry of `managedFields`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Manager {
    pub name: Box<str>,
    /// Whether the fields were set by server-side apply rather than by an update.
    pub applied: bool,
    /// Changes whenever the manager gains or loses a field, or changes one in another second.
    pub fields: u64,
    /// Present for the status subresource; filled in only for the host's own managers.
    pub status: Option<Box<StatusFields>>,
}

/// The server keeps an object's status apart from the rest, and so a write is for one or the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Main,
    Status,
}

impl Part {
    pub fn of(manager: &Manager) -> Self {
        if manager.status.is_some() { Self::Status } else { Self::Main }
    }

    pub(crate) fn subresource(self) -> Option<&'static str> {
        (self == Self::Status).then_some("status")
    }
}

/// The parts of a status that a manager wrote.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StatusFields {
    pub keys: Vec<String>,
    pub conditions: Vec<String>,
}

#[derive(Deserialize)]
struct Entry<'a> {
    #[serde(default)]
    manager: String,
    #[serde(default)]
    operation: String,
    #[serde(default)]
    subresource: String,
    time: Option<String>,
    #[serde(borrow, rename = "fieldsV1")]
    fields: Option<&'a RawValue>,
}

pub(super) fn parse(managed_fields: &RawValue) -> serde_json::Result<Box<[Manager]>> {
    let entries: Vec<Entry<'_>> = serde_json::from_str(managed_fields.get())?;
    let summarise = |entry: Entry<'_>| {
        let fields = entry.fields.map_or("", RawValue::get);
        let status = (entry.subresource == "status").then(|| {
            Box::new(if marks::is_host_manager(&entry.manager) {
                status_fields(fields)
            } else {
                StatusFields::default()
            })
        });
        Manager {
            name: entry.manager.into(),
            applied: entry.operation == "Apply",
            fields: json::fingerprint(&(fields, entry.time)),
            status,
        }
    };
    Ok(entries.into_iter().map(summarise).collect())
}

fn status_fields(fields: &str) -> StatusFields {
    let fields: RawMembers<'_> = serde_json::from_str(fields).unwrap_or_default();
    let status: RawMembers<'_> = member(&fields, "f:status").unwrap_or_default();
    let conditions: RawMembers<'_> = member(&status, "f:conditions").unwrap_or_default();
    let added = |Name(key): &Name<'_>| {
        // Only whoever added a condition owns its type; editing another's does not make it ours.
        member::<RawMembers<'_>>(&conditions, key).ok()?.get("f:type")?;
        member(&serde_json::from_str(key.strip_prefix("k:")?).ok()?, "type").ok()?
    };
    StatusFields {
        keys: status.keys().filter_map(|Name(key)| key.strip_prefix("f:").map(str::to_owned)).collect(),
        conditions: conditions.keys().filter_map(added).collect(),
    }
}
