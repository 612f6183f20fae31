//! One version of a `Plugin` object, parsed.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::status::Status;
use crate::{
    model::{Object, json::Members, marks},
    oci::Digest,
};

pub(super) struct PluginObject {
    pub object: Arc<Object>,
    pub controls: Controls,
    /// The rest of the spec, which says what is to run. It becomes `status.appliedSpec` when it has passed every check.
    pub wanted: Value,
    pub status: Status,
}

/// The fields of the spec that steer how a version comes into service, and are no part of it.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Controls {
    pub suspend: bool,
    upgrade: Option<String>,
    approved_digest: Option<String>,
    #[serde(flatten)]
    rest: Members,
}

impl PluginObject {
    pub fn new(object: Arc<Object>) -> Self {
        // The CRD's schema has checked the types.
        let mut controls: Controls = serde_json::from_value(object.value()["spec"].take()).unwrap_or_default();
        Self { wanted: std::mem::take(&mut controls.rest).into(), controls, status: Status::of(&object), object }
    }

    /// Whether a version has been applied, and the spec has moved on since.
    pub fn is_outdated(&self) -> bool {
        self.status.applied().is_some_and(|applied| applied.spec != self.wanted)
    }
}

impl Controls {
    pub fn previews(&self) -> bool {
        self.upgrade.as_deref() == Some("preview")
    }

    pub fn approves(&self, digest: &Digest) -> bool {
        self.approved_digest == Some(digest.to_string())
    }
}

/// By the finalizer of a Plugin that converts.
pub(super) fn is_held(plugin: &Object) -> bool {
    plugin.metadata().finalizers.iter().any(|finalizer| finalizer == marks::CONVERSION)
}
