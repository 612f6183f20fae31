//! Brings one child in line with the plan, without needless writes and without joining a fight.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use super::{failure::Failure, writer::Writer};
use crate::{
    engine::{Child, Decision, Step, step},
    model::{Backoff, Fault, Object, Reason, json::fingerprint},
};

/// Drift is undone at once this many times in a row. After that it is a fight.
const FREE_CORRECTIONS: u32 = 5;
const FIGHT: Backoff = Backoff { first: Duration::from_secs(2), longest: Duration::from_secs(300) };
/// A child left alone for this long, beyond any delay, starts with a clean slate.
const TRUCE: Duration = Duration::from_secs(60);

/// What the host last sent for a child, and what came of it.
#[derive(Default)]
pub struct ChildMemory {
    sent: Option<u64>,
    /// The uid and the fields that the host held. Whoever changes or removes a field takes it away.
    held: u64,
    fight: Option<Fight>,
}

struct Fight {
    corrections: u32,
    truce_ends: Instant,
    rivals: Vec<Box<str>>,
}

impl ChildMemory {
    /// When a correction that is being held back may be made.
    pub fn held_until(&self) -> Option<Instant> {
        self.fight.as_ref().map(|fight| fight.truce_ends).filter(|end| *end > Instant::now())
    }

    fn check_fight(&self, child: &Child) -> Result<(), Fault> {
        let Some(fight) = self.fight.as_ref().filter(|_| self.held_until().is_some()) else { return Ok(()) };
        let rival = match fight.rivals.as_slice() {
            [] => "something keeps deleting it or its fields".to_owned(),
            rivals => format!("the field manager {} keeps changing it", rivals.join(" and ")),
        };
        let advice = "stop the other writer, or have the plugin leave those fields out";
        Err(Reason::Contested
            .because(format!("corrections to {} are slowed down, because {rival}: {advice}", *child.target)))
    }

    fn corrected(&mut self, own: &str, before: Option<&Object>, after: &Object) {
        let recent = self.fight.take().filter(|fight| fight.truce_ends.elapsed() < TRUCE);
        let corrections = recent.map_or(0, |fight| fight.corrections).saturating_add(1);
        let delay = corrections.checked_sub(FREE_CORRECTIONS).map_or(Duration::ZERO, |excess| FIGHT.after(excess + 1));
        let managers = before.into_iter().flat_map(Object::writers);
        let lost_fields = managers.filter(|manager| *manager.name != *own && !after.managers.contains(manager));
        let rivals = lost_fields.map(|manager| manager.name.clone()).collect();
        self.fight = Some(Fight { corrections, truce_ends: Instant::now() + delay, rivals });
    }
}

pub async fn ensure(
    writer: &mut Writer<'_>,
    decision: &Decision,
    child: &Child,
    memory: &mut ChildMemory,
) -> Result<(), Fault> {
    let target = &child.target;
    let failed = |verb: &'static str| move |failure: Failure| failure.fault(format_args!("{verb} {}", **target));
    let sent = fingerprint(&child.body);
    let drifted = memory.sent == Some(sent);
    let mut live = child.live.clone();

    // A round that only learns of an object, or links one, is followed by another.
    for _ in 0..4 {
        let written = match step(child, live.take(), &decision.owner)? {
            Step::Nothing => {
                memory.sent = Some(sent);
                return Ok(());
            }
            Step::Apply(live) if drifted && memory.held == held(&live, decision) => return Ok(()),
            Step::Create => {
                if drifted {
                    memory.check_fight(child)?;
                }
                if memory.sent.is_some() {
                    confirm_subject(writer, decision).await?;
                }
                match writer.create(target, &child.body).await {
                    Err(failure) if failure.is_conflict() => {
                        live = writer.get(target).await.map_err(failed("read"))?;
                        continue;
                    }
                    created => (None, created.map_err(failed("create"))?),
                }
            }
            Step::Link(before, patch) => {
                confirm_subject(writer, decision).await?;
                live = Some(writer.merge(target, &patch, &before).await.map_err(failed("update"))?);
                continue;
            }
            Step::Apply(before) => {
                if drifted {
                    memory.check_fight(child)?;
                }
                if child.owner_reference().is_some() && before.metadata().controller().is_none() {
                    confirm_subject(writer, decision).await?;
                }
                let after = writer.apply(target, &child.body, &before).await.map_err(failed("update"))?;
                (Some(before), after)
            }
            Step::Replace(before) => {
                if drifted {
                    memory.check_fight(child)?;
                }
                writer.rehearse_create(target, &child.body).await.map_err(failed("replace"))?;
                live = writer.delete(target, &before).await.map_err(failed("delete"))?;
                continue;
            }
        };
        remember(memory, sent, decision, written);
        return Ok(());
    }
    Err(Reason::Unavailable.because(format!("{} kept changing while the host wrote it", **target)))
}

fn remember(
    memory: &mut ChildMemory,
    sent: u64,
    decision: &Decision,
    (before, after): (Option<Arc<Object>>, Arc<Object>),
) {
    let changed = before.as_ref().is_none_or(|before| !before.is_same_version(&after));
    if memory.sent == Some(sent) && changed {
        memory.corrected(&decision.owner.manager, before.as_deref(), &after);
    }
    memory.sent = Some(sent);
    memory.held = held(&after, decision);
}

fn held(object: &Object, decision: &Decision) -> u64 {
    let applied = object.writers().find(|manager| manager.applied && *manager.name == decision.owner.manager);
    fingerprint(&(&object.uid, applied.map(|manager| manager.fields)))
}

/// The garbage collector's work on a child can show before the deletion of its subject does.
/// Undoing that work would refill a deleted subject, or doom a child that was meant to be orphaned.
async fn confirm_subject(writer: &Writer<'_>, decision: &Decision) -> Result<(), Fault> {
    let target = &decision.target;
    match writer.get(target).await.map_err(|failure| failure.fault(format_args!("read {}", **target)))? {
        Some(live) if live.uid == decision.subject.uid && live.terminating == decision.subject.terminating => Ok(()),
        _ => Err(Reason::Superseded.because(format!("{} is being deleted", **target))),
    }
}
