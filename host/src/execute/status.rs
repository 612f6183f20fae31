//! Writes a subject's status by read, modify and replace.

use super::writer::{ATTEMPTS, Writer};
use crate::{
    client::ApiError,
    engine::Decision,
    model::{
        Fault, Object, Outcome, crd, journal,
        json::{Members, fingerprint, without_paths},
        status::{Occasion, Report},
        text::rfc3339,
    },
};

#[derive(Default)]
pub struct StatusMemory {
    /// Fingerprints of the last status that was sent and of what the server made of it.
    /// They differ where the schema has defaults.
    last: Option<(u64, u64)>,
    /// The paths within it that the plugin's CRD has and the installed one lacks. An empty one is the whole status.
    pub unstored: Vec<String>,
}

pub async fn write(
    writer: &mut Writer<'_>,
    decision: &Decision,
    report: &Report,
    memory: &mut StatusMemory,
) -> Result<(), Fault> {
    let target = &decision.target;
    if !target.resource.has_status {
        memory.unstored = Vec::from_iter(decision.manifest().defines(target.kind()).then(String::new));
        return Ok(());
    }
    let now = rfc3339(writer.api.now());
    for _ in 0..ATTEMPTS {
        let subject = writer.newest(&decision.subject);
        let (stored, whole) = (subject.status(), next_status(decision, report, &subject, &now));
        let stands = |next: &Members| *next == stored || memory.last == Some((fingerprint(next), fingerprint(&stored)));
        let mut next = without_paths(&whole, &memory.unstored);
        if stands(&next) {
            return Ok(());
        }
        // The whole is offered each time, since the CRD may have been brought up to date.
        let mut reply = writer.replace_status(target, &whole, &subject).await;
        memory.unstored = reply.as_ref().err().map(|error| unstored(decision, error)).unwrap_or_default();
        next = without_paths(&whole, &memory.unstored);
        if !memory.unstored.is_empty() {
            if next == stored {
                return Ok(());
            }
            reply = writer.replace_status(target, &next, &subject).await;
        }
        // The unknown field may be in the cached spec, if the CRD has dropped it since.
        if reply.as_ref().is_err_and(|error| error.code == Some(400))
            && writer.refresh(target, &subject).await.is_ok()
            && writer.newest(&subject).json() != subject.json()
        {
            continue;
        }
        if let Some(written) = writer.settle(decision, reply, "update the status of").await? {
            memory.last = Some((fingerprint(&next), fingerprint(&written.status())));
            return Ok(());
        }
    }
    Err(Fault::superseded())
}

fn next_status(decision: &Decision, report: &Report, subject: &Object, now: &str) -> Members {
    let owner = &decision.owner;
    let mut next = report.next_status(subject, &owner.manager, now);
    if decision.manifest().defines(decision.target.kind()) {
        let is_released = report.occasion == Occasion::Release && decision.report.verdict == Ok(Outcome::Done);
        journal::set_copy(&mut next, owner, journal::text(subject, owner).filter(|_| !is_released).as_deref());
    }
    next
}

/// The fields that were refused only because the installed CRD is not the plugin's. A misspelt field is not among them.
fn unstored(decision: &Decision, refusal: &ApiError) -> Vec<String> {
    let mut paths = refusal.unknown_status_fields();
    let definitions = if paths.is_empty() { Vec::new() } else { decision.manifest().completed_crds() };
    let own = definitions.iter().flat_map(crd::versions).find(|(resource, _)| resource.kind == *decision.target.kind());
    paths.retain(|path| own.as_ref().is_some_and(|(_, schema)| crd::allows(&schema["properties"]["status"], path)));
    paths
}
