//! Remembers which namespaces are being deleted, so that their thousand subjects do not each find that out.
//!
//! The host may have no right to read Namespaces, so it learns this from the server's refusals.

use std::{collections::HashMap, sync::Arc, time::Duration};

use tokio::time::Instant;

use super::{
    api::Request,
    error::{ApiError, ApiResult, ErrorKind},
};
use crate::model::{Lock, Target};

/// After this long one request goes through, in case the name now belongs to a new namespace.
const PROBE_AFTER: Duration = Duration::from_secs(2);
const FORGOTTEN_AFTER: Duration = Duration::from_secs(10);

/// Each with the time of its last refusal or probe.
#[derive(Default)]
pub(super) struct TerminatingNamespaces(Lock<HashMap<Arc<str>, Instant>>);

impl TerminatingNamespaces {
    pub fn check(&self, target: &Target) -> ApiResult<()> {
        let mut namespaces = self.0.lock();
        let Some(namespace) = &target.key.namespace else { return Ok(()) };
        match namespaces.get_mut(namespace) {
            Some(asked) if asked.elapsed() < PROBE_AFTER => return Err(terminating(namespace)),
            Some(asked) if asked.elapsed() < FORGOTTEN_AFTER => *asked = Instant::now(),
            _ => {}
        }
        Ok(())
    }

    pub fn note(&self, target: &Target, request: Request<'_>, result: &ApiResult) {
        let Some(namespace) = &target.key.namespace else { return };
        let mut namespaces = self.0.lock();
        match result {
            Err(error) if error.kind == ErrorKind::NamespaceTerminating => {
                namespaces.retain(|_, asked| asked.elapsed() < FORGOTTEN_AFTER);
                namespaces.insert(namespace.clone(), Instant::now());
            }
            // Updates and deletions go on in a terminating namespace, so only a create that got past admission counts.
            Ok(_) | Err(ApiError { kind: ErrorKind::Conflict, .. }) if request.only_creates() => {
                namespaces.remove(namespace);
            }
            _ => {}
        }
    }
}

fn terminating(namespace: &str) -> ApiError {
    let refusal = ApiError::refused(403, format!("the namespace {namespace} is being deleted"));
    ApiError { kind: ErrorKind::NamespaceTerminating, ..refusal }
}
