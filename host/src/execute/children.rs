//! Brings one child in line with the plan.

use super::{
    drift::{Applied, Intended},
    refusals,
    writer::Writer,
};
use crate::{
    client::ApiError,
    engine::{Child, Decision, Part, Step, step},
    model::{Fault, Reason},
};

pub async fn ensure(
    writer: &mut Writer<'_>,
    decision: &Decision,
    child: &Child,
    memory: &mut Applied,
) -> Result<(), Fault> {
    let target = &child.target;
    let failed = |verb: &'static str| move |error: ApiError| error.fault(format_args!("{verb} {}", **target));
    let intended = Intended::new(target, &decision.owner.manager, Part::Main, &child.body);
    let mut live = child.live.clone();

    // A round that only learns of an object, prepares one or deletes one is followed by another.
    for _ in 0..4 {
        match step(child, live.take(), &decision.owner)? {
            Step::Nothing => {
                memory.skipped(&intended);
                return Ok(());
            }
            Step::Apply(live) if memory.stands(&intended, &live) => return Ok(()),
            Step::Apply(before) => {
                memory.admit(&intended)?;
                if child.owner_reference().is_some() && before.metadata().controller().is_none() {
                    confirm_subject(writer, decision).await?;
                }
                let error = match writer.apply(target, &child.body, &before).await {
                    Ok(after) => {
                        memory.wrote(&intended, Some(&before), &after);
                        return Ok(());
                    }
                    Err(error) => error,
                };
                let Some(patch) = refusals::emptying_patch(child, &before, &error) else {
                    return Err(refusals::explain_update(writer, child, &error).await);
                };
                live = Some(writer.edit(target, &before, patch).await.map_err(failed("update"))?);
            }
            Step::Create => {
                let refused = |error| refusals::explain_create(decision, child, &error);
                writer.api.check_namespace(target).map_err(refused)?;
                memory.admit(&intended)?;
                if memory.is_known() {
                    confirm_subject(writer, decision).await?;
                }
                match writer.create(target, &child.body).await {
                    Err(error) if error.is_conflict() => live = writer.get(target).await.map_err(failed("read"))?,
                    created => {
                        memory.wrote(&intended, None, &*created.map_err(refused)?);
                        return Ok(());
                    }
                }
            }
            Step::Link(before, metadata) => {
                confirm_subject(writer, decision).await?;
                live = Some(writer.edit_metadata(target, &before, metadata).await.map_err(failed("update"))?);
            }
            Step::Replace(before) => {
                memory.admit(&intended)?;
                writer.dry_run_create(target, &child.body).await.map_err(failed("replace"))?;
                writer.confirm_occasion(decision).await?;
                live = writer.delete(target, &before, None).await.map_err(failed("delete"))?;
            }
        }
    }
    Err(Reason::Unavailable.because(format!("{} kept changing while the host wrote it", **target)))
}

/// The garbage collector's work on a child can show before the deletion of its subject does.
/// Undoing that work would refill a deleted subject, or doom a child that was meant to be orphaned.
async fn confirm_subject(writer: &mut Writer<'_>, decision: &Decision) -> Result<(), Fault> {
    let subject = writer.reread_subject(decision).await?;
    if subject.terminating == decision.seen.terminating { Ok(()) } else { Err(Fault::superseded()) }
}
