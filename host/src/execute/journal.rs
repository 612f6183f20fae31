//! Stores a journal during a call.

use std::sync::Arc;

use serde_json::{Value, json};

use super::writer::{Change, Writer};
use crate::{
    client::{Api, ApiError},
    engine::Permitted,
    model::{Fault, Object, Owner, Reason, Target, json::without},
};

/// More than other writes get, because losing a note can repeat a request.
const ATTEMPTS: usize = 10;

/// It lands unless the subject's uid, spec or journal is no longer that of `subject`. Returns the version that it made.
pub(crate) async fn write_journal(
    api: &dyn Api,
    owner: &Owner,
    target: &Permitted<Target>,
    subject: &Object,
    journal: Option<String>,
) -> Result<(Arc<Object>, Vec<Change>), Fault> {
    let failed = |error: ApiError| error.fault(format_args!("write the journal of {}", **target));
    let metadata = json!({"annotations": {&owner.holder: journal}});
    let mut writer = Writer::new(api, owner);
    let mut newer: Option<Arc<Object>> = None;
    for _ in 0..ATTEMPTS {
        match writer.edit_metadata(target, newer.as_deref().unwrap_or(subject), metadata.clone()).await {
            Ok(stored) => return Ok((stored, writer.changes)),
            Err(error) if error.is_conflict() || error.is_not_found() => {}
            Err(error) => return Err(failed(error)),
        }
        newer = writer.get(target).await.map_err(failed)?;
        if newer.as_ref().is_none_or(|newer| basis(newer, owner) != basis(subject, owner)) {
            return Err(Fault::superseded());
        }
    }
    let cause = format!("someone else changed it {ATTEMPTS} times in a row");
    Err(Reason::Unavailable.because(format!("cannot write the journal of {}: {cause}", **target)))
}

/// What a note rests on. The generation would not do: a deletion moves it, and so does a Deployment's annotation.
fn basis<'a>(subject: &'a Object, owner: &Owner) -> (&'a str, Value, Option<String>) {
    let spec = without(subject.value(), &json!({"metadata": null, "status": null}));
    (&subject.uid, spec, subject.metadata().annotations.remove(&owner.holder))
}
