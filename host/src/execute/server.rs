//! The few requests that carrying out a decision needs.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use serde_json::{Value, json};

use super::Failure;
use crate::{
    engine::Part,
    model::{Kind, Metadata, Object, Target, json::Members},
};

pub type Reply<T = Arc<Object>> = Result<T, Failure>;

#[async_trait]
pub trait Server: Send + Sync {
    async fn get(&self, target: &Target) -> Reply<Option<Arc<Object>>>;
    async fn write(&self, target: &Target, request: Request<'_>, write: Write<'_>) -> Reply;
    /// Hears what a reply showed, in case there is a cache to keep in step.
    fn learn(&self, _kind: &Kind, _object: &Arc<Object>, _exists: bool) {}
    /// For how long a write that got no answer may still take effect.
    fn deadline(&self) -> Duration {
        Duration::ZERO
    }
    fn now(&self) -> jiff::Timestamp {
        jiff::Timestamp::now()
    }
}

#[derive(Clone, Copy)]
pub enum Request<'a> {
    Create(&'a Value),
    Apply {
        body: &'a Value,
        force: bool,
    },
    Merge(&'a Value),
    /// Unlike an apply to the status, this honours the object's uid and version.
    ReplaceStatus(&'a Object, &'a Members),
    /// The reply is the object, or a `Status`, which has no version.
    Delete {
        uid: &'a str,
        grace_seconds: Option<u32>,
    },
}

/// How a write is made.
#[derive(Clone, Copy)]
pub struct Write<'a> {
    pub manager: &'a str,
    pub dry_run: bool,
    pub part: Part,
}

impl<'a> Write<'a> {
    pub fn by(manager: &'a str) -> Self {
        Self { manager, dry_run: false, part: Part::Main }
    }

    pub fn dry(self) -> Self {
        Self { dry_run: true, ..self }
    }

    pub fn to(self, part: Part) -> Self {
        Self { part, ..self }
    }
}

/// Lists in `metadata` replace the stored ones, so the patch is for exactly the version `live`.
pub fn metadata_patch(live: &Object, mut metadata: Value) -> Value {
    metadata["uid"] = (*live.uid).into();
    metadata["resourceVersion"] = (*live.version.0).into();
    json!({"metadata": metadata})
}

/// Turns "not found" into `None`.
pub fn found<T>(reply: Reply<T>) -> Reply<Option<T>> {
    reply.map(Some).or_else(|failure| if failure.is_not_found() { Ok(None) } else { Err(failure) })
}

/// Whether a reply is the last state of an object that the write did away with.
pub fn is_gone(object: &Object) -> bool {
    let unheld =
        |metadata: Metadata| metadata.finalizers.is_empty() && metadata.deletion_grace_period_seconds == Some(0);
    // A Namespace is held by finalizers in its spec too.
    object.terminating && unheld(object.metadata()) && object.value()["spec"]["finalizers"].is_null()
}
