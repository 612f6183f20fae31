//! The host's own entries in a subject's metadata: its finalizer and its journal.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    Change, Server,
    failure::Failure,
    writer::{ATTEMPTS, Writer},
};
use crate::{
    engine::{Decision, Permitted},
    model::{Fault, Object, Owner, Target},
};

pub async fn add(writer: &mut Writer<'_>, decision: &Decision) -> Result<(), Fault> {
    let holder = &decision.owner.holder;
    edit(writer, decision, "add a finalizer to", |subject| {
        let mut finalizers = subject.metadata().finalizers;
        if finalizers.contains(holder) {
            return Ok(None);
        }
        finalizers.push(holder.clone());
        if subject.terminating { Err(Fault::superseded()) } else { Ok(Some(json!({"finalizers": finalizers}))) }
    })
    .await
}

pub async fn lift(writer: &mut Writer<'_>, decision: &Decision) -> Result<(), Fault> {
    let holder = &decision.owner.holder;
    edit(writer, decision, "lift the finalizer of", |subject| {
        let metadata = subject.metadata();
        if !metadata.finalizers.contains(holder) && !metadata.annotations.contains_key(holder) {
            return Ok(None);
        }
        // A released subject that matches again needs its journal.
        if !decision.occasion_stands(subject) {
            return Err(Fault::superseded());
        }
        let others: Vec<&String> = metadata.finalizers.iter().filter(|name| *name != holder).collect();
        Ok(Some(json!({"finalizers": others, "annotations": {holder: null}})))
    })
    .await
}

/// The list of finalizers can only be replaced whole, so a conflict means working it out again.
async fn edit(
    writer: &mut Writer<'_>,
    decision: &Decision,
    attempt: &str,
    change: impl Fn(&Object) -> Result<Option<Value>, Fault>,
) -> Result<(), Fault> {
    let target = &decision.target;
    for _ in 0..ATTEMPTS {
        let subject = writer.newest(&decision.subject);
        let Some(metadata) = change(&subject)? else { return Ok(()) };
        let reply = writer.edit_metadata(target, &subject, metadata).await;
        if writer.settle(decision, reply, attempt).await?.is_some() {
            return Ok(());
        }
    }
    Err(Fault::superseded())
}

/// Stores a journal during a call, on exactly the version of the subject that the call has seen.
pub async fn store_journal(
    server: &dyn Server,
    owner: &Owner,
    target: &Permitted<Target>,
    subject: &Object,
    journal: Option<String>,
) -> Result<(Arc<Object>, Vec<Change>), Fault> {
    let mut writer = Writer::new(server, owner);
    let failed = |failure: Failure| match failure.is_conflict() || failure.is_not_found() {
        true => Fault::superseded(),
        false => failure.fault(format_args!("write the journal of {}", **target)),
    };
    let stored = writer
        .edit_metadata(target, subject, json!({"annotations": {&owner.holder: journal}}))
        .await
        .map_err(failed)?;
    Ok((stored, writer.changes))
}
