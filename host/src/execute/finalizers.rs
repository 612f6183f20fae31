//! Keeps the host's marks on a subject: its finalizers, and the journal that goes with them.

use serde_json::{Value, json};

use super::writer::{ATTEMPTS, Writer};
use crate::{
    engine::Decision,
    model::{Fault, Object, journal},
};

pub async fn add(writer: &mut Writer<'_>, decision: &Decision, name: &str) -> Result<(), Fault> {
    edit(writer, decision, "add a finalizer to", |subject| {
        let mut finalizers = subject.metadata().finalizers;
        if finalizers.iter().any(|held| held == name) {
            return Ok(None);
        }
        finalizers.push(name.into());
        if subject.terminating { Err(Fault::superseded()) } else { Ok(Some(json!({"finalizers": finalizers}))) }
    })
    .await
}

/// Holds a paused subject, or the garbage collector would take its children with it.
pub async fn hold_paused(writer: &mut Writer<'_>, decision: &Decision) -> Result<(), Fault> {
    let owner = &decision.owner;
    // A `kubectl replace` may have taken the controller's own away, and `finalize` must still run.
    let needs_own = owner.holds(&decision.subject) || decision.controller().finalizer;
    add(writer, decision, &if needs_own { owner.holder.clone() } else { owner.pause_finalizer() }).await
}

pub async fn lift_paused(writer: &mut Writer<'_>, decision: &Decision) -> Result<(), Fault> {
    let name = decision.owner.pause_finalizer();
    edit(writer, decision, "lift the finalizer of", |subject| {
        let (own, others): (Vec<_>, Vec<_>) = subject.metadata().finalizers.into_iter().partition(|held| *held == name);
        Ok((!own.is_empty() && !subject.is_paused()).then(|| json!({"finalizers": others})))
    })
    .await
}

/// Writes the journal's annotation again, if only its copy is left.
pub async fn restore_journal(writer: &mut Writer<'_>, decision: &Decision) -> Result<(), Fault> {
    let owner = &decision.owner;
    edit(writer, decision, "restore the journal of", |subject| {
        let copy = journal::copy(subject, owner).filter(|_| journal::annotation(subject, owner).is_none());
        Ok(copy.map(|copy| json!({"annotations": {&owner.holder: copy}})))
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
