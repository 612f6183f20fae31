//! Stores a journal during a call.

use std::sync::Arc;

use serde_json::{Value, json};

use super::writer::{Change, Writer};
use crate::{
    client::{Api, ApiError, ApiResult, ErrorKind},
    engine::Permitted,
    model::{Fault, Object, Owner, Reason, Target, journal, json::without},
};

/// More than other writes get, because losing a note can repeat a request.
const ATTEMPTS: usize = 10;

pub(crate) struct JournalWrite<'a> {
    pub owner: &'a Owner,
    pub target: &'a Permitted<Target>,
    /// `None` erases it.
    pub journal: Option<String>,
    /// Whether the kind is the plugin's own, and so has a place in its status for a copy.
    pub is_own_kind: bool,
}

impl JournalWrite<'_> {
    /// It lands unless the subject's uid, spec or journal is no longer that of `subject`. Returns the version that it made.
    pub async fn send(&self, api: &dyn Api, subject: &Object) -> Result<(Arc<Object>, Vec<Change>), Fault> {
        let target = self.target;
        let failed = |error: ApiError| error.fault(format_args!("write the journal of {}", **target));
        let mut writer = Writer::new(api, self.owner);
        let mut newer: Option<Arc<Object>> = None;
        for _ in 0..ATTEMPTS {
            match self.attempt(&mut writer, newer.as_deref().unwrap_or(subject)).await {
                Ok(stored) => return Ok((stored, writer.changes)),
                Err(error) if error.is_conflict() || error.is_not_found() => {}
                Err(error) => return Err(failed(error)),
            }
            newer = writer.get(target).await.map_err(failed)?;
            if newer.as_ref().is_none_or(|newer| !self.still_fits(subject, newer)) {
                return Err(Fault::superseded());
            }
        }
        let cause = format!("someone else changed it {ATTEMPTS} times in a row");
        Err(Reason::Unavailable.because(format!("cannot write the journal of {}: {cause}", **target)))
    }

    /// The copy goes first. Otherwise a `kubectl replace` could bring back an older journal than a call has acted on.
    async fn attempt(&self, writer: &mut Writer<'_>, subject: &Object) -> ApiResult {
        let copied = self.write_copy(writer, subject).await?;
        let metadata = json!({"annotations": {&self.owner.holder: self.journal}});
        writer.edit_metadata(self.target, copied.as_deref().unwrap_or(subject), metadata).await
    }

    async fn write_copy(&self, writer: &mut Writer<'_>, subject: &Object) -> ApiResult<Option<Arc<Object>>> {
        let copy = journal::copy(subject, self.owner);
        let has_place = copy.is_some() || (self.is_own_kind && self.target.resource.has_status);
        if !has_place || copy == self.journal {
            return Ok(None);
        }
        let mut status = subject.status();
        journal::set_copy(&mut status, self.owner, self.journal.as_deref());
        match writer.replace_status(self.target, &status, subject).await {
            // The installed CRD takes no copy, or no status without more in it.
            Err(error) if error.kind == ErrorKind::Invalid && copy.is_none() => Ok(None),
            written => written.map(Some),
        }
    }

    /// The generation would not do: a deletion moves it, and so does a Deployment's annotation.
    fn still_fits(&self, subject: &Object, newer: &Object) -> bool {
        let spec = |subject: &Object| -> Value { without(subject.value(), &json!({"metadata": null, "status": null})) };
        let stored = journal::text(newer, self.owner);
        let is_own = stored == journal::text(subject, self.owner) || stored == self.journal;
        newer.uid == subject.uid && is_own && spec(newer) == spec(subject)
    }
}
