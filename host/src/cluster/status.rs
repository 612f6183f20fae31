//! Writes a subject's status by read, modify and replace.

use std::sync::Arc;

use super::{failure::Failure, writer::Writer};
use crate::{
    engine::Decision,
    model::{Fault, Object, Reason, json::fingerprint, status::Report},
};

const ATTEMPTS: usize = 3;

/// Fingerprints of the last status that was sent and of what the server made of it.
/// They differ where the schema has defaults.
#[derive(Default)]
pub struct StatusMemory(Option<(u64, u64)>);

/// Stores `report`, and leaves the newest known version of the subject in `subject`.
pub async fn write(
    writer: &mut Writer<'_>,
    decision: &Decision,
    subject: &mut Arc<Object>,
    report: &Report,
    memory: &mut StatusMemory,
) -> Result<(), Fault> {
    let target = &decision.target;
    let failed = |failure: Failure| failure.fault(format_args!("update the status of {}", **target));
    let superseded = || Reason::Superseded.because(format!("{} changed while it was reconciled", **target));
    let now = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
    for _ in 0..ATTEMPTS {
        let (stored, next) = (subject.status(), report.next_status(subject, &decision.owner.manager, &now));
        if next == stored || memory.0 == Some((fingerprint(&next), fingerprint(&stored))) {
            return Ok(());
        }
        let object = subject.with_status(&next).map_err(|error| failed(Failure::unanswered(error)))?;
        match writer.replace_status(target, object, subject).await {
            Ok(written) => {
                memory.0 = Some((fingerprint(&next), fingerprint(&written.status())));
                *subject = written;
                return Ok(());
            }
            Err(failure) if failure.is_conflict() || failure.is_not_found() => {
                let live = writer.get(target).await.map_err(failed)?;
                *subject = live.filter(|live| live.uid == subject.uid).ok_or_else(superseded)?;
            }
            Err(failure) => return Err(failed(failure)),
        }
    }
    Err(superseded())
}
