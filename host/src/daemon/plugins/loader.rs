//! Remembers the result of a load, and paces retries.

use std::sync::Arc;

use super::{
    context::Context,
    not_ready::{NotReady, RetryBackoff},
    revision::{Revision, Wanted},
    spec::Spec,
};
use crate::{
    model::json::fingerprint,
    oci::{Credentials, Digest},
};

#[derive(Default)]
pub(super) struct Loader {
    pub loaded: Option<Arc<Revision>>,
    /// A fingerprint of what was last tried.
    tried: u64,
    backoff: RetryBackoff,
}

impl Loader {
    pub async fn load(&mut self, context: &Context, wanted: Wanted<'_>) -> Result<Arc<Revision>, NotReady> {
        if let Some(revision) = self.loaded.as_ref().filter(|revision| wanted.is(&revision.applied)) {
            return Ok(revision.clone());
        }
        let spec = Spec::parse(wanted.spec)?;
        let (credentials, no_credentials) = match context.informers.credentials(&spec).await {
            Ok(credentials) => (credentials, None),
            // What ran before may still be on disk, and then needs none.
            Err(not_ready) if wanted.is_known => (Credentials::Anonymous, Some(not_ready)),
            Err(not_ready) => return Err(not_ready),
        };
        let inputs = fingerprint(&(wanted.spec, wanted.digest.map(Digest::hex), &credentials));
        if std::mem::replace(&mut self.tried, inputs) != inputs {
            self.backoff = RetryBackoff::default();
        }
        self.backoff.check()?;
        match Revision::load(context, &wanted, spec, &credentials).await {
            Ok(revision) => Ok(self.loaded.insert(revision.into()).clone()),
            Err(failed) => {
                let retry_after = failed.retry_after;
                Err(self.backoff.note(NotReady { retry_after, ..no_credentials.unwrap_or(failed) }))
            }
        }
    }
}
