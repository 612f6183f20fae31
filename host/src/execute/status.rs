//! Writes a subject's status by read, modify and replace.

use super::writer::{ATTEMPTS, Writer};
use crate::{
    engine::Decision,
    model::{Fault, json::fingerprint, status::Report, text::rfc3339},
};

/// Fingerprints of the last status that was sent and of what the server made of it.
/// They differ where the schema has defaults.
#[derive(Default)]
pub struct StatusMemory(Option<(u64, u64)>);

pub async fn write(
    writer: &mut Writer<'_>,
    decision: &Decision,
    report: &Report,
    memory: &mut StatusMemory,
) -> Result<(), Fault> {
    let now = rfc3339(writer.api.now());
    for _ in 0..ATTEMPTS {
        let subject = writer.newest(&decision.subject);
        let stored = subject.status();
        let next = report.next_status(&subject, &decision.owner.manager, &now);
        if next == stored || memory.0 == Some((fingerprint(&next), fingerprint(&stored))) {
            return Ok(());
        }
        let reply = writer.replace_status(&decision.target, &next, &subject).await;
        // The unknown field may be in the cached spec, if the CRD has dropped it since.
        if reply.as_ref().is_err_and(|error| error.code == Some(400))
            && writer.refresh(&decision.target, &subject).await.is_ok()
            && writer.newest(&subject).json() != subject.json()
        {
            continue;
        }
        if let Some(written) = writer.settle(decision, reply, "update the status of").await? {
            memory.0 = Some((fingerprint(&next), fingerprint(&written.status())));
            return Ok(());
        }
    }
    Err(Fault::superseded())
}
