//! Adds and lifts a controller's finalizer. The journal goes with it.

use serde_json::{Value, json};

use super::writer::{ATTEMPTS, Writer};
use crate::{
    engine::Decision,
    model::{Fault, Object},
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
