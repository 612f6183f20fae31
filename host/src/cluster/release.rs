//! Lifts a plugin's finalizers wherever they are, without the plugin.

use std::sync::Arc;

use serde_json::json;

use super::search::Search;
use crate::{
    client::{Api, ApiError, ApiResult, Client, Request, Write, metadata_patch},
    execute::ATTEMPTS,
    model::{Fault, Object, Target, marks},
};

/// An object that the plugin held.
pub struct Released {
    pub target: Target,
    /// It was waiting to be deleted.
    pub terminating: bool,
}

/// Searches every kind, and tells of each object and each failure.
pub async fn release(
    client: &Client,
    plugin: &str,
    namespace: Option<&str>,
    dry_run: bool,
    mut tell: impl FnMut(Result<Released, Fault>),
) {
    let is_held = |_: &Target, object: &Object| {
        object.metadata().finalizers.iter().any(|name| marks::is_finalizer_of(plugin, name))
    };
    let findings = Search { client, namespace, selector: "" }.find(is_held).await;
    findings.faults.into_iter().for_each(|fault| tell(Err(fault)));
    for (target, object) in findings.objects {
        let terminating = object.terminating;
        match lift(client, plugin, &target, object, Write { dry_run, ..Write::by("peapod") }).await {
            Ok(false) => {}
            Ok(true) => tell(Ok(Released { target, terminating })),
            Err(error) => tell(Err(error.fault(format_args!("release {target}")))),
        }
    }
}

/// Whether the plugin held the object. Journals stay, in case the plugin comes back.
async fn lift(
    client: &Client,
    plugin: &str,
    target: &Target,
    mut object: Arc<Object>,
    write: Write<'_>,
) -> ApiResult<bool> {
    for _ in 0..ATTEMPTS {
        let (held, others): (Vec<_>, Vec<_>) =
            object.metadata().finalizers.into_iter().partition(|name| marks::is_finalizer_of(plugin, name));
        if held.is_empty() {
            return Ok(false);
        }
        let patch = metadata_patch(&object, json!({"finalizers": others}));
        match client.write(target, Request::Merge(&patch), write).await {
            Err(error) if error.is_conflict() || error.is_not_found() => match client.get(target).await? {
                Some(newer) => object = newer,
                None => return Ok(false),
            },
            reply => return reply.map(|_| true),
        }
    }
    Err(ApiError::unanswered("it keeps changing; run the command again"))
}
