//! Values and the rules about them. Nothing here does I/O.

pub mod accounts;
mod backoff;
mod built_in;
pub mod crd;
mod document;
mod fault;
pub(crate) mod field_set;
pub mod graph;
pub mod http;
pub mod journal;
pub mod json;
mod kind;
mod lock;
pub(crate) mod managed_fields;
pub(crate) mod managers;
mod manifest;
pub mod marks;
pub(crate) mod merge;
pub(crate) mod merge_schema;
mod object;
mod plan;
pub(crate) mod quantity;
pub mod rbac;
pub mod schema;
mod secrets;
mod selector;
mod settings;
pub mod status;
mod store;
pub mod structural;
pub mod text;
pub(crate) mod webhooks;
pub mod yaml;

pub use backoff::Backoff;
pub use fault::{Blame, Fault, Reason};
pub use kind::{Key, Kind, Reference, Resource, Target};
pub(crate) use lock::Lock;
pub use managers::Manager;
pub(crate) use managers::Part;
pub use manifest::{Controller, Grant, Manifest};
pub use marks::{Owner, OwnerId};
pub use object::{LAST_APPLIED, Labels, Metadata, Object, Version};
pub use plan::{
    AmendOptions, ChildOptions, Condition, Event, Intent, Outcome, Plan, Prune, RemoveOptions, Severity, Update,
};
pub use secrets::Secrets;
pub use selector::Selector;
pub use settings::Settings;
pub use store::{Delta, Stamp, Store};
